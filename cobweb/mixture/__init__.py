"""The probability model behind the groups, fitted by EM. It knows no words, SQL or files.

sample      the leaves that the model is fitted to
features    what it needs to know of the columns; with bounds and sections
evidence    each thing that the columns say, counted once; with indicators and dependence
codes       the numbers that it must not take for amounts
model       its parameters, and the E step
walls       the questions that confine each group, if the groups are aimed at a target
m_step      the M step; with factors, for correlations, and censoring, for cells such as <0.5
em          the two steps in turn
projection  the sample on its principal axes
starts      where EM starts from
search      the best of those starts
selection   the number of groups
topics      the search where rows have vectors; with dendrogram, which clusters those
novelty     the vectors that lie on no known topic, and the new topics among them
separation  whether groups are distinct, or slices of one cloud
stability   whether they come back when the rows are resampled
"""

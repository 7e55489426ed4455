"""The compiled engine. It sees only arrays and integers, and trusts them.

storage  layout, counts, moments, concepts, summaries
scoring  probe, utility, likelihood
search   learn, balance, fold, refine, classify, mixture, groups
"""

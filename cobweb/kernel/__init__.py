"""COBWEB, compiled by numba. It sees only arrays and integers, and trusts them.

Read `cobweb/reference.py` first, and then these, in order:

cobweb            the algorithm: the descent, and the four operators
category_utility  the scores that it compares
layout            the arrays that hold a tree

The rest can be read as it is met.

a concept      concepts, counts, moments, summaries
placing a row  items, sparse_counts, workspace, staleness, customs
other changes  balance, compress, refine, forget, graft
classifying    likelihood, classify, surprise
predicting     metric, neighbours, kriging, boosting, inner_products
flat groups    mixture, kmeans
speed          prefetch, simd_loops, and jit/, which has all that touches numba

With NUMBA_DISABLE_JIT=1 it runs as Python, where numpy keeps narrow integers narrow. That is what
the calls to int() are for.
"""

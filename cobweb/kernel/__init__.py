"""The compiled engine. It sees only arrays and integers, and trusts them.

storage    layout, dense, counts, moments, concepts, summaries, room, warming
scoring    vectors, probe, purity, utility, likelihood
learning   operators, learn, balance, fold, refine, forget, watching
asking     classify, surprise, groups, centroids; ruler, nearest, polling, kriging
compiling  compiler/

With NUMBA_DISABLE_JIT=1 it runs as Python, where numpy keeps narrow integers narrow. That is what
the calls to int() are for.
"""

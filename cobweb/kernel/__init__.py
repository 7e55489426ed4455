"""The compiled engine. It sees only arrays and integers, and trusts them.

storage    layout, counts, moments, concepts, summaries, room, warming
scoring    probe, utility, likelihood
search     operators, learn, balance, fold, refine, classify, mixture, groups
compiling  jit, pipeline, references, intrinsics
"""

"""Everything that touches numba itself.

decorators  how kernel functions are compiled
cache       where compiled code is kept
shortcut    a quicker compile, and the only use of numba's internals
intrinsics  instructions that numba lacks
pinning     passing many arrays at the cost of one
"""

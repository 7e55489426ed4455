"""Everything that touches numba itself.

decorators  how kernel functions are compiled
cache       where compiled code is kept
shortcut    a quicker compile, and the only use of numba's internals
intrinsics  instructions that numba lacks
lanes       arithmetic on eight numbers at once
addresses   passing a named tuple of arrays as one word
pinning     unpacking such tuples once, for many calls
"""

"""Everything that touches numba itself, in the order to read it.

decorators    how kernel functions are compiled
cache         where compiled code is kept
support       the error for a numba that does not work, and its limit on threads
structs       passing a named tuple of arrays as one word, and unpacking it once for many calls
simd          arithmetic on eight numbers at once
intrinsics    instructions that numba lacks
fast_compile  a quicker compile

All but `support` use parts of numba that it does not promise to keep. Only `fast_compile` has a
fallback. If any other fails, on import or when compiling, `UnsupportedNumbaError` is raised.
"""

from cobweb.kernel.jit.support import reporting_unsupported_numba

with reporting_unsupported_numba():
    from cobweb.kernel.jit import cache, decorators, intrinsics, simd, structs

__all__ = ["cache", "decorators", "intrinsics", "simd", "structs"]

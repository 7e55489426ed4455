"""A quicker compile, and quicker code, for the functions that only the kernel calls.

This reaches deeper into numba's internals than the other files here, so it is used only once
`try_out` has passed. Otherwise `decorators` falls back on numba's public interface.
"""

import copy
import functools
import operator
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.core import codegen, compiler, ir, typed_passes, types
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.registry import cpu_target
from numba.core.typing import templates
from numba.extending import lower_builtin

# Passes for what the kernel never does, such as closures and `with`.
_UNNEEDED_PASSES = {
    "DeadBranchPrune",
    "FindLiterallyCalls",
    "InlineClosureLikes",
    "InlineInlinables",
    "LiteralUnroll",
    "LiteralPropagationSubPipelinePass",
    "MakeFunctionToJitFunction",
    "NopythonRewrites",
    "RewriteDynamicRaises",
    "RewriteSemanticConstants",
    "WithLifting",
}


@register_pass(mutates_CFG=False, analysis_only=False)
class _UnsignedIndexes(FunctionPass):  # type: ignore[misc]
    """Drops the test for counting from the end, which makes learning up to a tenth slower."""

    _name = "cobweb_unsigned_indexes"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for node, signature in list(state.calltypes.items()):
            indexing = isinstance(node, ir.SetItem) or getattr(node, "op", None) == "getitem"
            if indexing and isinstance(signature.args[0], types.Array):
                array, index, *value = signature.args
                del state.calltypes[node]
                state.calltypes[node] = signature.replace(args=(array, _unsigned(index), *value))
        return True


def _unsigned(index: Any) -> Any:
    if isinstance(index, types.BaseTuple):
        return types.Tuple([_unsigned(part) for part in index])
    return types.uintp if isinstance(index, types.Integer) else index


class _Pipeline(compiler.CompilerBase):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        passes = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.add_pass_after(_UnsignedIndexes, typed_passes.NoPythonSupportedFeatureValidation)
        passes.passes = [each for each in passes.passes if each[0].__name__ not in _UNNEEDED_PASSES]
        passes.finalize()
        return [passes]


class _LinkOnlyLibrary(codegen.JITCodeLibrary):  # type: ignore[misc]
    """Code that only gets linked into its callers.

    With `njit`, every function is optimised and assembled again for each level of callers above
    it, which takes half of the compile time. Here the entry point does that once.
    """

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


@functools.cache
def _typing_context() -> Any:
    """A copy of numba's typing context that caches the slow typing of indexing."""
    typing_context = copy.copy(cpu_target.typing_context)
    resolve = typing_context.resolve_function_type
    resolve_indexing = functools.cache(lambda function, args: resolve(function, args, {}))

    def resolve_with_cache(function: Any, args: Any, keywords: Any) -> Any:
        if getattr(function, "typing_key", None) is operator.getitem:
            return resolve_indexing(function, tuple(args))
        return resolve(function, args, keywords)

    typing_context.resolve_function_type = resolve_with_cache
    return typing_context


def register(function: Callable[..., Any], options: dict[str, Any]) -> None:
    """Let compiled code call a function, which stays plain Python for everyone else."""

    @functools.cache
    def compiled(args: tuple[Any, ...]) -> Any:
        flags = compiler.Flags()
        for name, value in (options | {"nrt": False}).items():
            setattr(flags, name, value)
        flags.no_compile = True
        flags.no_cpython_wrapper = True
        flags.no_cfunc_wrapper = True
        typing_context = _typing_context()
        target = cpu_target.target_context
        library = _LinkOnlyLibrary(target.codegen(), function.__name__)
        return compiler.compile_extra(
            typing_context, target, function, args, None, flags, {}, library, _Pipeline
        )

    class Signature(templates.AbstractTemplate):  # type: ignore[misc]
        key = function

        def generic(self, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
            # Or else each constant and each width of integer would be compiled for separately.
            widened = (types.int64 if isinstance(arg, types.Integer) else arg for arg in args)
            return compiled(tuple(map(types.unliteral, widened))).signature

    def call(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        result = compiled(signature.args)
        context.add_linking_libs([result.library])
        return context.call_internal(builder, result.fndesc, signature, args)

    templates.infer_global(function, types.Function(Signature))
    lower_builtin(function, types.VarArg(types.Any))(call)


def try_out(options: dict[str, Any]) -> None:
    """Compile and run two nested calls in this way. Raises if this numba does not allow it."""

    def inner(cells: Any, place: int) -> Any:
        return cells[place]

    def outer(cells: Any) -> Any:
        return inner(cells, 1) + 1

    register(inner, options | {"forceinline": True})
    register(outer, options)
    trial = numba.njit(_nrt=False)(lambda cells: outer(cells))
    if trial(np.array([3, 5])) != 6:
        raise ArithmeticError("the trial gave a wrong answer")

"""Gives compiled code the processor's AES round and its 128-bit product, which numba lacks."""

from typing import Any

from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.core.registry import cpu_target
from numba.extending import intrinsic

CELL = types.UniTuple(types.uint64, 2)  # type: ignore[no-untyped-call]
WORD, DOUBLE_WORD, INDEX = ir.IntType(64), ir.IntType(128), ir.IntType(32)
VECTOR = ir.VectorType(WORD, 2)


def _has_aes() -> bool:
    """Tell whether numba compiles for an x86 processor that has the AES instructions."""
    triple, _, features = cpu_target.target_context.codegen().magic_tuple()
    return triple.startswith("x86_64") and "+aes" in features.split(",")


HAS_AES = _has_aes()


def _aesenc(typing: Any, cell: Any, key: Any) -> Any:
    """Return a cell after one AES round. Where `HAS_AES` is False, it returns the cell as it is."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if not HAS_AES:
            return arguments[0]
        vectors = [_as_vector(builder, argument) for argument in arguments]
        kind = ir.FunctionType(VECTOR, [VECTOR, VECTOR])
        function = builder.module.declare_intrinsic("llvm.x86.aesni.aesenc", fnty=kind)
        result = builder.call(function, vectors)
        halves = [builder.extract_element(result, INDEX(half)) for half in range(2)]
        return context.make_tuple(builder, CELL, halves)

    return CELL(CELL, CELL), emit


def _product(typing: Any, x: Any, y: Any) -> Any:
    """Return the 128-bit product of two words, with the upper word first."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        whole = builder.mul(*(builder.zext(argument, DOUBLE_WORD) for argument in arguments))
        upper = builder.lshr(whole, DOUBLE_WORD(64))
        halves = [builder.trunc(half, WORD) for half in (upper, whole)]
        return context.make_tuple(builder, CELL, halves)

    return CELL(types.uint64, types.uint64), emit


def _as_vector(builder: Any, cell: Any) -> Any:
    vector = VECTOR(ir.Undefined)
    for half in range(2):
        vector = builder.insert_element(vector, builder.extract_value(cell, half), INDEX(half))
    return vector


aesenc: Any = intrinsic(_aesenc)
product: Any = intrinsic(_product)

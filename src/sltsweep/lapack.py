"""BLAS and LAPACK for kernels: on row-major arrays, in place, and without the GIL.

SciPy's own wrappers hold the GIL and NumPy's lack the triangular routines.

SciPy may be built for integers of 32 or 64 bits. Ours have 64, which serves both: numba runs on
little-endian machines, where the first half of a small integer is that integer.
"""

from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import get_cython_function_address, intrinsic

from sltsweep.compiled import Array, kernel, kernel_in_place


def _routine(library: str, name: str) -> Any:
    """A Fortran routine as a function of one tuple, whose items are all passed by reference."""
    symbol = f"sltsweep_{name}"
    binding.add_symbol(symbol, get_cython_function_address(f"scipy.linalg.cython_{library}", name))

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointers = []
        values = cgutils.unpack_tuple(builder, arguments[0])
        for kind, value in zip(signature.args[0], values, strict=True):
            if isinstance(kind, types.Array):
                pointer = context.make_array(kind)(context, builder, value).data
            else:
                passed = types.float64 if isinstance(kind, types.Float) else types.int64
                value = context.cast(builder, value, kind, passed)
                pointer = cgutils.alloca_once_value(builder, value)
            pointers.append(builder.bitcast(pointer, cgutils.voidptr_t))
        prototype = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t] * len(pointers))
        builder.call(cgutils.get_or_insert_function(builder.module, prototype, symbol), pointers)

    return intrinsic(lambda typing, items: (types.void(items), generate))


_dgemm, _dsyrk, _dtrmm, _dtrsm = (
    _routine("blas", name) for name in ("dgemm", "dsyrk", "dtrmm", "dtrsm")
)
_dpotrf, _dtrtri, _dlauum, _dgeqrt, _dgesdd = (
    _routine("lapack", name) for name in ("dpotrf", "dtrtri", "dlauum", "dgeqrt", "dgesdd")
)
_N, _T, _U, _L, _R, _S = b"NTULRS"  # a row-major lower triangle is Fortran's upper one
# Rows at a time. OpenBLAS's threaded dsyrk crashes at 20,000 on some CPUs, and its dpotrf and
# dlauum call that: https://github.com/numpy/numpy/issues/19685
_BLOCK = 2048


@kernel_in_place
def multiply(
    out: Array, keep: float, A: Array, transpose_A: bool, B: Array, transpose_B: bool
) -> None:
    """out = keep·out + A B. Rows must be contiguous, but may be slices of longer ones."""
    inner = A.shape[0] if transpose_A else A.shape[1]
    lead_A, lead_B = max(A.strides[0] // 8, A.shape[1]), max(B.strides[0] // 8, B.shape[1])
    (rows, columns), lead = out.shape, max(out.strides[0] // 8, out.shape[1])
    op_A, op_B = _T if transpose_A else _N, _T if transpose_B else _N
    _dgemm((op_B, op_A, columns, rows, inner, 1.0, B, lead_B, A, lead_A, keep, out, lead))


@kernel_in_place
def add_gram(lower: Array, A: Array) -> None:
    """Add A Aᵀ to a lower triangle."""
    rows, columns = A.shape
    for i in range(0, rows, _BLOCK):
        size, part = min(_BLOCK, rows - i), A[i:]
        _dsyrk((_U, _T, size, columns, 1.0, part, columns, 1.0, lower[i:, i:], rows))
        if i:
            _dgemm((_T, _N, i, size, columns, 1.0, A, columns, part, columns, 1.0, lower[i:], rows))


@kernel
def cholesky(lower: Array) -> bool:
    """Replace J by L with L Lᵀ = J; False if rounding left J indefinite."""
    rows, info = len(lower), np.zeros(1, np.int64)
    for i in range(0, rows, _BLOCK):
        size, left, diagonal = min(_BLOCK, rows - i), lower[i:], lower[i:, i:]
        if i:
            _dtrsm((_L, _U, _T, _N, i, size, 1.0, lower, rows, left, rows))
            _dsyrk((_U, _T, size, i, -1.0, left, rows, 1.0, diagonal, rows))
        _dpotrf((_U, size, diagonal, rows, info))
        if info[0]:
            return False
    return True


@kernel_in_place
def invert(lower: Array) -> float:
    """Replace L by L⁻¹, and give log det(L Lᵀ)."""
    log_det = 0.0
    for i in range(len(lower)):
        log_det += 2 * np.log(abs(lower[i, i]))
    _dtrtri((_U, _N, len(lower), lower, len(lower), 0))
    return log_det


@kernel
def square(lower: Array) -> Array:
    """The whole symmetric matrix VᵀV of a lower triangle V."""
    out, rows = lower.copy(), len(lower)
    for i in range(0, rows, _BLOCK):
        size, left, diagonal = min(_BLOCK, rows - i), out[i:], out[i:, i:]
        if i:
            _dtrmm((_R, _U, _T, _N, i, size, 1.0, diagonal, rows, left, rows))
        _dlauum((_U, size, diagonal, rows, 0))
        if i + size < rows:
            rest, below, under = rows - i - size, out[i + size :], out[i + size :, i:]
            _dgemm((_N, _T, i, size, rest, 1.0, below, rows, under, rows, 1.0, left, rows))
            _dsyrk((_U, _N, size, rest, 1.0, under, rows, 1.0, diagonal, rows))
    for i in range(rows):
        for j in range(i):
            out[j, i] = out[i, j]
    return out


@kernel_in_place
def apply(lower: Array, transpose: bool, A: Array) -> None:
    """A = V A, or Vᵀ A, for a lower triangle V."""
    rows, columns = A.shape
    _dtrmm((_R, _U, _T if transpose else _N, _N, columns, rows, 1.0, lower, rows, A, columns))


@kernel
def orthonormalise(A: Array) -> tuple[Array, Array]:
    """L and Q with L Lᵀ = A Aᵀ + I and Q = L⁻¹A, by QR of A beside I, never forming A Aᵀ."""
    rows, columns = A.shape
    width = columns + rows
    stacked, lower, Q = np.zeros((rows, width)), np.zeros((rows, rows)), np.empty_like(A)
    for i in range(rows):
        for k in range(columns):
            stacked[i, k] = A[i, k]
        stacked[i, columns + i] = 1.0
    # The reflectors as I − V T Vᵀ, all in level-3 BLAS. Their first columns are I − V (T V₁ᵀ).
    T, work = np.zeros((rows, rows)), np.empty((rows, rows))
    _dgeqrt((width, rows, rows, stacked, width, T, rows, work, 0))
    for i in range(rows):
        for j in range(i + 1):
            lower[i, j], stacked[i, j] = stacked[i, j], 1.0 if i == j else 0.0
    _dtrmm((_R, _L, _T, _U, rows, rows, 1.0, stacked, width, T, rows))
    _dtrmm((_R, _U, _N, _N, columns, rows, -1.0, T, rows, stacked, width))
    for i in range(rows):
        for k in range(columns):
            Q[i, k] = stacked[i, k]
        if i < columns:
            Q[i, i] += 1.0
    return lower, Q


@kernel
def svd(A: Array) -> tuple[Array, Array, Array]:
    """U, s and Vᵀ with A = U diag(s) Vᵀ, each with as many columns or rows as s has entries."""
    (rows, columns), copy = A.shape, A.copy()
    rank = min(rows, columns)
    left, s, right = np.empty((rows, rank)), np.empty(rank), np.empty((rank, columns))
    work, whole = np.empty(4 * rank**2 + 64 * (rows + columns)), np.empty(8 * rank, np.int64)
    size = work.size
    _dgesdd((_S, columns, rows, copy, columns, s, right, columns, left, rank, work, size, whole, 0))
    return left, s, right

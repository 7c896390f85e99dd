"""Choosing who factorizes a batch of matrices: our own kernels, NumPy, or cuSOLVER."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any, TypeAlias

import numpy as np
from numpy.linalg import LinAlgError

from .._core import capture, convert, execute, storage, transfer
from .._core.array import NDArray
from .._ir import dtypes
from .._ir.errors import UnsupportedError
from .._ir.layout import MEMO_SIZE, Layout, dense
from .._ir.shapes import broadcast_shapes
from .._planning.libraries import numpy_call
from .._planning.matrices import SMALL, Problem, matrices_call
from . import checks, on_host, solvers

Route: TypeAlias = Callable[..., Sequence[NDArray]]
MOST_COPIED_BYTES = 64 << 10  # A larger result of NumPy's is kept rather than copied into the pool.
_RECTANGULAR = ("qr", "reflectors", "svd", "svdvals")
_FAILURES = {
    **dict.fromkeys(("solve", "inv"), "Singular matrix"),
    "cholesky": "Matrix is not positive definite",
    **dict.fromkeys(("eigh", "eigvalsh"), "Eigenvalues did not converge"),
    **dict.fromkeys(("svd", "svdvals"), "SVD did not converge"),
    **dict.fromkeys(("eig", "eigvals"), "Array must not contain infs or NaNs"),
}


def result_dtype(name: str, *operands: NDArray | Layout) -> Any:
    for operand in operands:
        if dtypes.is_half(operand.dtype):
            raise UnsupportedError(
                f"linalg.{name} does not support {operand.dtype}: cast to float32 first"
            )
    return dtypes.promote(*(x.dtype if x.dtype.kind in "fc" else dtypes.FLOAT64 for x in operands))


def describe(name: str, option: bool, a: Layout, b: Layout | None = None) -> Problem:
    if len(a.shape) < 2:
        raise LinAlgError(f"linalg.{name} needs at least two dimensions, got shape {a.shape}")
    batch, (m, n) = a.shape[:-2], a.shape[-2:]
    if m != n and name not in _RECTANGULAR:
        raise LinAlgError(f"linalg.{name} needs square matrices, got shape {a.shape}")
    columns = {
        "inv": n,
        "qr": m if option else min(m, n),
        "svd": max(m, n) if option else min(m, n),
    }.get(name, 0)
    if b is not None:
        if b.shape[-2:][:1] != (n,):
            raise ValueError(f"solve: a right side of shape {b.shape} does not fit {a.shape}")
        batch, columns = broadcast_shapes(batch, b.shape[:-2]), math.prod(b.shape[1:][-1:])
    dtype = result_dtype(name, *((a,) if b is None else (a, b)))
    return Problem(name, batch, m, n, columns, dtype, a.device)


@lru_cache(MEMO_SIZE)
def route(name: str, option: bool, *inputs: Layout) -> Route:
    """A function from the operands to the results of a `Problem`.

    `option` asks for the upper triangle, or for whole unitary matrices.
    """
    problem, device = describe(name, option, *inputs), inputs[0].device
    function, is_built_in = _numpys(name, option), on_host.is_built_in(device)
    is_numpys = device.type == "cpu" and not problem.suits_our_kernels
    if len(inputs[-1].shape) == 1 and not (is_numpys and inputs[0].size):
        return lambda a, b: [
            route(name, option, a._layout, b[:, None]._layout)(a, b[:, None])[0][..., 0]
        ]
    if not all(x.size for x in inputs):
        return partial(_of_nothing, problem, function, inputs)
    if is_built_in and problem.suits_our_kernels:
        return _oriented(problem, option, partial(_by_our_kernel, _upright(problem)))
    if is_numpys:
        return _by_numpy(problem, function, inputs)
    cause = device._backend.library_problem(device, "cuSOLVER") if is_built_in else None
    if name in ("eig", "eigvals") and problem.matrices > 1 and problem.n <= SMALL:
        cause = "cuSOLVER would take these small matrices one at a time"
    if is_built_in and not cause:
        return _oriented(problem, option, partial(_by_cusolver, _upright(problem)))
    return lambda *arrays: on_host.call(f"linalg.{name}", function, arrays, {}, None, False, cause)


def _numpys(name: str, option: bool) -> Callable[..., Sequence[Any]]:
    options: dict[str, dict[str, Any]] = {
        "cholesky": {"upper": option},
        "qr": {"mode": "complete" if option else "reduced"},
        "reflectors": {"mode": "raw"},
        "svd": {"full_matrices": option},
        **{x: {"UPLO": "LU"[option]} for x in ("eigh", "eigvalsh")},
    }
    function = getattr(np.linalg, "qr" if name == "reflectors" else name)

    def results(*operands: np.ndarray) -> Sequence[Any]:
        found = function(*operands, **options.get(name, {}))
        parts = list(found) if isinstance(found, tuple) else [found]
        return (
            [x.astype(np.result_type(x, 1j)) for x in parts]
            if name in ("eig", "eigvals")
            else parts
        )

    return results


def _of_nothing(
    problem: Problem, function: Any, inputs: Sequence[Layout], *_: Any
) -> list[NDArray]:
    if not any(x.size for x in problem.results):
        return [*map(storage.empty, problem.results)]
    found = function(*(np.empty(x.shape, x.dtype) for x in inputs))  # Ones, and identity matrices.
    return [convert.asarray(x, device=problem.device) for x in found]


def eagerly(function: Callable[..., Sequence[Any]], *arrays: NDArray) -> list[NDArray]:
    """Call NumPy on the memory of CPU arrays, and keep that of its results."""
    found = function(*map(transfer.values_of, arrays))
    return [convert.asarray(x, device=arrays[0].device) for x in found]


def _by_numpy(problem: Problem, function: Any, inputs: Sequence[Layout]) -> Route:
    outputs = problem.results
    if len(inputs[-1].shape) == 1:  # Views to and from a column would cost as much as NumPy does.
        outputs = [dense(outputs[0].shape[:-1], problem.dtype, problem.device)]
    count, is_large = len(outputs), sum(x.nbytes for x in outputs) > MOST_COPIED_BYTES

    def compute(*operands: np.ndarray) -> None:
        for number, result in enumerate(function(*operands[count:])):
            operands[number][...] = result

    call = numpy_call(compute, outputs, inputs)

    def run(*arrays: NDArray) -> Sequence[NDArray]:
        if is_large and not capture.is_on():
            return eagerly(function, *arrays)
        found = execute.run(call, arrays)
        return found if count > 1 else (found,)

    return run


def _oriented(problem: Problem, option: bool, factorize: Callable[..., list[NDArray]]) -> Route:
    """The kernels take only lower triangles, and singular values only of tall matrices."""
    name, is_wide = problem.name, problem.m < problem.n
    if not (is_wide if name.startswith("svd") else option and name != "qr"):
        return factorize

    def transposed(a: NDArray) -> list[NDArray]:
        found = factorize(a.mT)
        if name == "svd":
            return [found[2].mT, found[1], found[0].mT]
        if name == "eigh" and a.dtype.kind == "c":
            return [found[0], found[1].conj()]
        return [found[0].mT] if name == "cholesky" else found

    return transposed


def _upright(problem: Problem) -> Problem:
    is_turned = problem.name.startswith("svd") and problem.m < problem.n
    return problem._replace(m=problem.n, n=problem.m) if is_turned else problem


_our_call = lru_cache(MEMO_SIZE)(matrices_call)


def _by_our_kernel(problem: Problem, *arrays: NDArray) -> list[NDArray]:
    operands = [x if x.dtype == problem.dtype else x.astype(problem.dtype) for x in arrays]
    *results, status = execute.run(_our_call(problem, *[x._layout for x in operands]), operands)
    if problem.name in _FAILURES:
        checks.require_below(status, 2, LinAlgError, _FAILURES[problem.name])
    return results


def _by_cusolver(problem: Problem, *arrays: NDArray) -> list[NDArray]:
    found, faults = solvers.FUNCTIONS[problem.name](problem, *arrays)
    results = [
        x.astype(wanted.dtype, "C", copy=False)
        for x, wanted in zip(found, problem.results, strict=True)
    ]
    if faults is not None:
        checks.require_below(faults, 1, LinAlgError, _FAILURES[problem.name])
    return results

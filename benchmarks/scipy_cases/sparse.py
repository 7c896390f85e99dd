"""Products of sparse matrices, and conjugate gradients."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import numpy as np
import scipy.sparse

from .case import Case

# CuPy has only the classes that SciPy calls matrices.
SETUP = """
csr = getattr(sp.sparse, "csr_array", None) or sp.sparse.csr_matrix
A = csr((data, indices, indptr), shape=shape)
"""
ITERATIONS = 100


@cache
def laplacian(side: int) -> scipy.sparse.csr_array:
    """Of a cubic grid, with random weights on its edges. It is positive definite."""
    step = scipy.sparse.diags_array([-1.0, 1.0], offsets=[-1, 0], shape=(side + 1, side))
    same, rng = scipy.sparse.eye_array(side), np.random.default_rng(0)
    axes = [[step if i == axis else same for i in range(3)] for axis in range(3)]
    gradient = scipy.sparse.vstack(
        [scipy.sparse.kron(scipy.sparse.kron(a, b), c, format="csr") for a, b, c in axes]
    )
    weights = scipy.sparse.diags_array(rng.uniform(0.5, 1.5, gradient.shape[0]))
    return (gradient.T @ weights @ gradient).tocsr()


@cache
def graph(nodes: int, edges: int, exponent: float | None) -> scipy.sparse.csr_array:
    """Random edges. With `exponent`, both degrees follow a power law, in no order."""
    rng = np.random.default_rng(1)
    chances = np.arange(1, nodes + 1) ** (-1 / (exponent - 1) if exponent else 0.0)
    ends = [
        rng.permutation(
            np.repeat(rng.permutation(nodes), rng.multinomial(edges, chances / chances.sum()))
        )
        for _ in range(2)
    ]
    return scipy.sparse.csr_array((rng.random(edges), tuple(ends)), shape=(nodes, nodes))


def _inputs(make: Callable[[], Any], dtype: str = "float64", *columns: int) -> dict[str, Any]:
    matrix = make()
    matrix.sum_duplicates()
    x = np.random.default_rng(2).random((matrix.shape[1], *columns), dtype)
    indices, indptr = (a.astype(np.int32) for a in (matrix.indices, matrix.indptr))
    data = matrix.data.astype(dtype)
    return {"data": data, "indices": indices, "indptr": indptr, "shape": matrix.shape, "x": x}


def cases(is_gpu: bool) -> Iterator[Case]:
    large = {
        "3-D Laplacian": partial(laplacian, 115),
        "power-law graph": partial(graph, 10**6, 11 * 10**6, 2.2),
    }
    for name, make in large.items():
        for dtype, tolerance in ("float64", 1e-12), ("float32", 1e-4):
            inputs = partial(_inputs, make, dtype)
            yield Case(
                f"{name} by vector, {dtype}", "A @ x", inputs, (0.95, 1), SETUP, "x", tolerance
            )
        inputs = partial(_inputs, make, "float64", 32)
        yield Case(f"{name} by 32 columns", "A @ x", inputs, (0.9, 1.5), SETUP)
    squared = {
        "3-D Laplacian": partial(laplacian, 100),
        "uniform graph": partial(graph, 3 * 10**5, 24 * 10**5, None),
        "power-law graph": partial(graph, 2 * 10**5, 10**6, 2.5),
    }
    for name, make in squared.items():
        compared = "x @ x.diagonal() + x.sum(axis=1).ravel()"
        yield Case(
            f"{name} by itself", "A @ A", partial(_inputs, make), (0.5, 0.7), SETUP, compared
        )
    yield Case(
        f"cg, {ITERATIONS} iterations, 10^6 unknowns",
        f"sp.sparse.linalg.cg(A, x, rtol=0.0, maxiter={ITERATIONS})",
        partial(_inputs, partial(laplacian, 100)),
        (1.5, 1.3),
        SETUP,
        "x[0]",
    )

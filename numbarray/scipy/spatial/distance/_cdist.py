"""SciPy's rules for the arguments of `cdist`."""

from typing import Any

from ...._core import execute, recording, storage, views
from ...._core.array import NDArray
from ...._ir.dtypes import FLOAT64
from ...._ir.errors import UnsupportedError
from ...._ir.layout import Layout, dense
from ..._dense import built_in_arrays
from . import _metrics


def _function_of(metric: Any) -> Any:
    if callable(metric):
        raise UnsupportedError("a metric must be given by its name")
    if not isinstance(metric, str):
        raise TypeError(f"metric must be a name or a function, got {metric!r}")
    if (name := metric.lower()) in _metrics.LACKING:
        raise UnsupportedError(f"we lack the metric {metric!r}")
    if name not in _metrics.METRICS:
        raise ValueError(f"Unknown Distance Metric: {metric}")
    return _metrics.METRICS[name]


def _check_out(out: Any, points: NDArray, wanted: Layout) -> None:
    if not isinstance(out, NDArray):
        raise UnsupportedError("out must be one of our arrays")
    storage.check_out(out, points)
    if out.shape != wanted.shape or out.dtype != FLOAT64 or not out._layout.c_contiguous:
        raise ValueError(f"out must be a C-contiguous array of float64 with shape {wanted.shape}")


@recording.recorder
def _fused(function: Any, *arrays: NDArray, **options: Any) -> None:
    function(*arrays, **options)


def cdist(
    XA: Any, XB: Any, metric: Any = "euclidean", *, out: Any = None, **kwargs: Any
) -> NDArray:
    """The float64 distance from each row of `XA` to each row of `XB`.

    `metric` is "euclidean", "sqeuclidean", "seuclidean" (with the variances `V=`), "cityblock",
    "chebyshev", "minkowski" (with `p=`), "cosine", "correlation", "hamming", "jaccard", "canberra"
    or "braycurtis". All but "seuclidean" take weights, as `w=`.
    """
    function, (a, b) = _function_of(metric), built_in_arrays(XA, XB)
    if a.ndim != 2 or b.ndim != 2 or a.shape[1] != b.shape[1]:
        raise ValueError(
            f"XA and XB must be matrices with equally many columns, got {a.shape} and {b.shape}"
        )
    if "c" in (a.dtype.kind, b.dtype.kind):
        raise ValueError("points must have real coordinates")
    layout = dense((len(a), len(b)), FLOAT64, a.device)
    if out is not None:
        _check_out(out, a, layout)
    a, b = (x.astype(FLOAT64, copy=False) for x in (a, b))
    if kwargs.get("w") is not None:
        kwargs["w"] = _metrics.as_weights(kwargs["w"], a)
    is_direct = out is not None and not any(
        isinstance(x, NDArray) and views.may_overlap(out, x) for x in (a, b, *kwargs.values())
    )
    result = out if is_direct else storage.empty(layout)
    _fused(function, result, a, b, **kwargs)
    return result if out is None else execute.copy_into(out, result)

"""Our arrays as the chunks of `dask.array`."""

from typing import Any

import numpy as np
from dask.array import dispatch, register_chunk_type
from dask.tokenize import normalize_token

from .._api.creation.basic import asarray, asnumpy, empty
from .._core.array import NDArray

register_chunk_type(NDArray)
dispatch.empty_lookup.register(NDArray, empty)
dispatch.to_numpy_dispatch.register(NDArray, asnumpy)
# That for NumPy's arrays only calls `numpy.percentile`, which comes back to ours.
dispatch.percentile_lookup.register(NDArray, dispatch.percentile_lookup.dispatch(np.ndarray))


@dispatch.numel_lookup.register(NDArray)
def _counts_on_device(x: NDArray, **options: Any) -> NDArray:
    """What a mean divides by. Dask counts from the shape alone, but into a NumPy array."""
    return asarray(dispatch.numel_lookup.dispatch(np.ndarray)(x, **options), device=x.device)


@normalize_token.register(NDArray)
def _identity(x: NDArray) -> tuple[Any, ...]:
    """Dask would otherwise pickle and unpickle the array several times, on its device."""
    return "numbarray", str(x.device), x.dtype.name, x.shape, normalize_token(_bytes_of(x))


def _bytes_of(x: NDArray) -> np.ndarray:
    return asnumpy(x.ravel()).view(np.uint8)

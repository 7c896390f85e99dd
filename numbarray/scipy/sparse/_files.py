"""Sparse arrays in SciPy's .npz files."""

from typing import Any

import numpy as np

from ..._api.creation.basic import asarray
from ..._api.io import files
from ..._core import execute, views
from ..._core.array import NDArray
from ..._ir import dtypes
from ..._ir.errors import UnsupportedError
from ..._runtime.device import Device, DeviceLike
from . import _entering
from ._base import CLASSES, SparseBase, is_scipys, is_scipys_matrix
from ._building import from_diagonals
from ._formats import coo_array, device_for
from ._pattern import Extents, Rows
from ._positions import owners_of

_STRUCTURES = {
    **dict.fromkeys(("csr", "csc", "bsr"), ("indices", "indptr")),
    **{"coo": ("row", "col"), "dia": ("offsets",)},
}
_MEMBERS = {"format", "shape", "data", "coords"}.union(*_STRUCTURES.values())


def save_npz(file: files.File, matrix: Any, compressed: bool = True) -> None:
    """Write SciPy's kind of file. A path gets the suffix .npz, and is replaced atomically."""
    if not isinstance(matrix, SparseBase) and not is_scipys(matrix):
        raise TypeError(f"save_npz takes a sparse array, got {type(matrix).__name__}")
    format = matrix.format if matrix.format in _STRUCTURES else "csr"
    if isinstance(matrix, SparseBase):
        data, *arrays = matrix._arrays()
        structure = dict(
            zip(_STRUCTURES[format], arrays[0] if format == "coo" else arrays, strict=True)
        )
    else:
        names = ("coords",) if format == "coo" and matrix.ndim != 2 else _STRUCTURES[format]
        theirs = matrix.asformat(format)
        data, structure = theirs.data, {name: getattr(theirs, name) for name in names}
    members = {**structure, "format": format.encode(), "shape": matrix.shape, "data": data}
    if not is_scipys_matrix(matrix):
        members["_is_array"] = True
    (files.savez_compressed if compressed else files.savez)(file, **members)


def load_npz(file: files.File, *, device: DeviceLike | None = None) -> Any:
    """Read a file of `save_npz`, or of SciPy's. The formats DIA and BSR become CSR.

    The result is an array even if a matrix was saved. A damaged file raises ValueError.
    """
    target = device_for(None, device)
    try:
        archive = files.load(file, device="cpu")
    except EOFError as error:
        raise ValueError(str(error)) from None
    refusal = f"cannot load {str(getattr(file, 'name', None) if hasattr(file, 'read') else file)!r}"
    if not isinstance(archive, files.Archive):
        raise ValueError(f"{refusal}: it holds one dense array, which numbarray.load reads")
    with archive:
        members = {key: archive._on_host(key) for key in archive if key in _MEMBERS}
    try:
        return _assembled(members, target)
    except KeyError as error:
        raise ValueError(f"{refusal}: it holds no sparse array, since it lacks {error}") from None
    except (ValueError, UnsupportedError) as error:  # SciPy's function would check no index.
        raise ValueError(f"{refusal}: {error}") from None


def _assembled(members: dict[str, np.ndarray], device: Device) -> Any:
    text, extents = members["format"], members["shape"]
    format = text.item() if text.size == 1 and text.dtype.kind in "SU" else str(text)
    format = format.decode("latin-1") if isinstance(format, bytes) else format
    if format not in _STRUCTURES:
        raise ValueError(f"its format {format!r} is unknown")
    if extents.ndim != 1 or extents.dtype.kind not in "iu":
        raise ValueError(f"its shape is {extents}")
    shape, data = _entering.as_extents(extents), asarray(members["data"], device=device)
    if format == "coo" and "coords" in members:
        return coo_array((data, np.atleast_2d(members["coords"])), shape)
    structure = [members[name] for name in _STRUCTURES[format]]
    if format in CLASSES:
        return CLASSES[format]((data, *([structure] if format == "coo" else structure)), shape)
    _entering.check_dtype(data.dtype)
    read: Any = _from_blocks if format == "bsr" else _from_padded_diagonals
    return SparseBase._made("csr", read(shape, data, *structure))


def _from_padded_diagonals(shape: Extents, data: NDArray, offsets: np.ndarray) -> Rows:
    """In DIA, `data[k, j]` lies in column j, and the columns may stop short of the matrix's."""
    if data.ndim != 2 or offsets.shape != data.shape[:1] or offsets.dtype.kind not in "iu":
        raise ValueError(
            f"its {offsets.dtype} offsets {offsets.shape} do not fit data {data.shape}"
        )
    if np.unique(offsets).size < offsets.size:
        raise ValueError("its offsets are not distinct")
    height, width = shape[0], min(shape[1], data.shape[1])
    diagonals = {
        offset: data[k, max(offset, 0) : max(min(width, height + offset), 0)]
        for k, offset in enumerate(offsets.tolist())
    }
    pattern, values = from_diagonals((height, width), diagonals, data)
    return _entering.canonical(shape, pattern.rows, pattern.indices, values)


def _from_blocks(shape: Extents, data: NDArray, indices: np.ndarray, indptr: np.ndarray) -> Rows:
    """BSR is CSR whose entries are dense blocks."""
    block, device = data.shape[1:], data.device
    if data.ndim != 3 or not all(
        n and extent % n == 0 for n, extent in zip(block, shape, strict=True)
    ):
        raise ValueError(f"its data of shape {data.shape} are not blocks that tile {shape}")
    if indices.shape != data.shape[:1]:
        raise ValueError(f"it has indices of shape {indices.shape} for {len(data)} blocks")
    pointers = _entering.as_pointers(indptr, shape[0] // block[0], len(data), device)
    data = data[: int(pointers[-1])]
    lefts, _ = _entering.as_indices("indices", indices[: len(data)], shape[1] // block[1], device)
    down, across = (execute.iota(n, dtypes.INT64, device) for n in block)
    rows = owners_of(pointers, len(data))[:, None, None] * block[0] + down[:, None]
    columns = lefts.astype(dtypes.INT64)[:, None, None] * block[1] + across
    rows, columns = (views.broadcast_to(x, data.shape).ravel() for x in (rows, columns))
    return _entering.canonical(shape, rows, columns, data.ravel())

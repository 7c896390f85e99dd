"""Arrays in NumPy's .npy and .npz files."""

import os
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, nullcontext
from functools import partial
from typing import IO, Any, Literal, Self, TypeAlias

import numpy as np

from ..._core import convert, transfer
from ..._core.array import NDArray
from ..._exchange import npy
from ..._exchange.replacing import replacing
from ..._ir.errors import UnsupportedError
from ..._ops import downloads
from ..._runtime.device import Device, DeviceLike, as_device
from ..._runtime.interrupts import finalizer

__all__ = ["load", "save", "savez", "savez_compressed"]

File: TypeAlias = str | os.PathLike[str] | IO[bytes]
Reader: TypeAlias = Callable[[IO[bytes], int, str], np.ndarray]

_ZIP_MAGIC = b"PK\x03\x04", b"PK\x05\x06"  # The second begins an empty archive.
# zipfile gives RuntimeError for a password or an unknown compression, and OSError for bad offsets.
_ZIP_ERRORS = zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError, UnicodeError


def _destination(file: Any, suffix: str) -> AbstractContextManager[IO[bytes]]:
    if hasattr(file, "write"):
        return nullcontext(file)
    path = os.fsdecode(file)
    return replacing(path if path.endswith(suffix) else path + suffix)


def _storable(value: Any, allow_pickle: bool) -> NDArray | np.ndarray:
    """Host data stays on the host, whatever the default device."""
    try:
        return (
            value if isinstance(value, NDArray) else convert.asarray(value, None, as_device("cpu"))
        )
    except UnsupportedError:
        host = np.asarray(value)
    if host.dtype.hasobject and not allow_pickle:
        raise TypeError("an array of dtype object is saved as a pickle: pass allow_pickle=True")
    return host


def _on_host(array: NDArray | np.ndarray) -> np.ndarray:
    return transfer.to_numpy(array) if isinstance(array, NDArray) else array


def _loaded(host: np.ndarray, name: str, device: Device) -> Any:
    try:
        return convert.asarray(host, device=device)
    except UnsupportedError:
        downloads.warn(
            f"numbarray has no dtype '{host.dtype}', so {name} is loaded as NumPy's array"
        )
    return host


def save(file: File, arr: Any, allow_pickle: bool = False) -> None:
    """Write an array as a .npy file. A path gets that suffix, and is replaced atomically.

    Python objects are pickled, and only if `allow_pickle`.
    """
    array = _on_host(_storable(arr, allow_pickle))
    with _destination(file, ".npy") as stream:
        npy.write(stream, array)


def savez(file: File, *args: Any, allow_pickle: bool = False, **kwds: Any) -> None:
    """Write arrays as a .npz file, under their keywords or as `arr_0`, `arr_1` and so on."""
    _save_archive(file, args, kwds, allow_pickle, zipfile.ZIP_STORED)


def savez_compressed(file: File, *args: Any, allow_pickle: bool = False, **kwds: Any) -> None:
    """As `savez`, with compression."""
    _save_archive(file, args, kwds, allow_pickle, zipfile.ZIP_DEFLATED)


def _save_archive(
    file: File,
    unnamed: tuple[Any, ...],
    named: dict[str, Any],
    allow_pickle: bool,
    compression: int,
) -> None:
    numbered = {f"arr_{number}": value for number, value in enumerate(unnamed)}
    if clashes := sorted(numbered.keys() & named.keys()):
        raise ValueError(f"the keyword {clashes[0]} is also the name of a positional array")
    arrays = {name: _storable(value, allow_pickle) for name, value in (named | numbered).items()}
    with _destination(file, ".npz") as stream, zipfile.ZipFile(stream, "w", compression) as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                npy.write(member, _on_host(array))


class Archive(Mapping[str, NDArray]):
    """An open .npz file. Each look-up reads an array from it."""

    def __init__(
        self, file: IO[bytes], name: str, device: Device, cleanup: ExitStack, read: Reader
    ) -> None:
        self._read = read
        self._cleanup, self._name, self._device = ExitStack(), name, device
        try:
            self._zip = cleanup.enter_context(zipfile.ZipFile(file))
        except _ZIP_ERRORS as error:
            raise ValueError(
                f"cannot load {name}: the archive is truncated or damaged ({error})"
            ) from None
        members = self._zip.infolist()
        self._members = {m.filename[:-4]: m for m in members if m.filename.endswith(".npy")}
        if members and not self._members:
            raise ValueError(f"cannot load {name}: it is a zip file, but holds no .npy file")
        self._cleanup = cleanup.pop_all()
        self._finalizer = finalizer(self._cleanup.close)

    @property
    def files(self) -> list[str]:
        """The names of the arrays."""
        return list(self._members)

    def __getitem__(self, key: str) -> NDArray:
        return _loaded(self._on_host(key), f"{key!r} from {self._name}", self._device)

    def _on_host(self, key: str) -> np.ndarray:
        if key not in self._members:
            raise KeyError(f"{key!r} is not among the arrays of {self._name}: {self.files}")
        member, name = self._members[key], f"{key!r} from {self._name}"
        if self._zip.fp is None:
            raise ValueError(f"cannot load {name}: the archive is closed")
        if member.header_offset < 0:
            raise ValueError(f"cannot load {name}: the archive's directory is damaged")
        try:
            with self._zip.open(member) as file:
                array = self._read(file, member.file_size, name)
                while file.read(1 << 20):  # The checksum is compared at the end.
                    pass
        except _ZIP_ERRORS as error:
            raise ValueError(f"cannot load {name}: the archive is unreadable ({error})") from None
        return array

    def __contains__(self, key: object) -> bool:
        return key in self._members

    def __iter__(self) -> Iterator[str]:
        return iter(self._members)

    def __len__(self) -> int:
        return len(self._members)

    def __repr__(self) -> str:
        return f"<archive {self._name} of {', '.join(self._members) or 'no arrays'}>"

    def close(self) -> None:
        """Close the file, if `load` opened it. Arrays that were read stay valid."""
        self._cleanup.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def load(
    file: File,
    mmap_mode: Literal["r", "r+", "c"] | None = None,
    allow_pickle: bool = False,
    fix_imports: bool = True,
    encoding: str = "ASCII",
    *,
    device: DeviceLike | None = None,
) -> Any:
    """Read the array of a .npy file, or open a .npz file as a mapping from names to arrays.

    An array of Python objects is unpickled, with `fix_imports` and `encoding`, only if
    `allow_pickle`. `mmap_mode` maps a .npy file into the CPU's memory. A GPU gets a copy, so it
    cannot write to the file.
    """
    if encoding not in ("ASCII", "latin1", "bytes"):  # Any other would corrupt pickled numbers.
        raise ValueError(f"encoding must be 'ASCII', 'latin1' or 'bytes', got {encoding!r}")
    pickling = {"fix_imports": fix_imports, "encoding": encoding} if allow_pickle else None
    read = partial(npy.read, pickling=pickling)
    target = as_device(device)
    if mmap_mode not in (None, "r", "r+", "c"):
        raise ValueError(f"mmap_mode must be None, 'r', 'r+' or 'c', got {mmap_mode!r}")
    with ExitStack() as cleanup:
        stream: Any = file
        if not hasattr(file, "read"):
            stream = cleanup.enter_context(open(os.fspath(file), "rb"))
        name = repr(getattr(stream, "name", None) or stream)
        if not isinstance(stream.read(0), bytes):
            raise TypeError(f"cannot load {name}: it must be opened in binary mode")
        start = stream.tell()
        beginning, size = stream.read(4), stream.seek(0, os.SEEK_END) - start
        stream.seek(start)
        if not beginning:
            raise EOFError(f"cannot load {name}: it has no data left")
        if any(magic.startswith(beginning) for magic in _ZIP_MAGIC):
            return Archive(stream, name, target, cleanup, read)
        if mmap_mode is None:
            return _loaded(read(stream, size, name), name, target)
        if stream is file:
            raise ValueError(f"cannot map {name}: mmap_mode needs a path, not an open file")
        shape, is_fortran, dtype = npy.read_header(stream, size, name)
        order: Literal["C", "F"] = "F" if is_fortran else "C"
        mapped = np.memmap(stream.name, dtype, mmap_mode, stream.tell(), shape, order)
    if mmap_mode == "r+" and not (target.type == "cpu" and dtype.isnative and mapped.flags.aligned):
        raise ValueError(
            f"cannot map {name} for writing: {dtype} from there needs a copy to be on {target}"
        )
    return _loaded(mapped, name, target)

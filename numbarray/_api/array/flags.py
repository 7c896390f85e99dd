"""`NDArray.flags`."""

from ..._core.array import NDArray
from .memory import owns_data

_NAMES = {"C": "c_contiguous", "F": "f_contiguous", "W": "writeable", "A": "aligned"}
_NAMES |= {"O": "owndata", "X": "writebackifcopy"}
_COMBINED = {"B": "behaved", "CA": "carray", "FA": "farray"}


class Flags:
    """Facts about an array's memory, as attributes or under NumPy's keys."""

    __slots__ = ("_array",)

    def __init__(self, array: NDArray) -> None:
        self._array = array

    @property
    def c_contiguous(self) -> bool:
        """Whether the elements lie in C order without gaps."""
        return self._array._layout.c_contiguous

    @property
    def f_contiguous(self) -> bool:
        """Whether the elements lie in Fortran order without gaps."""
        return self._array._layout.f_contiguous

    contiguous, fortran = c_contiguous, f_contiguous

    @property
    def forc(self) -> bool:
        """Whether the array is contiguous in either order."""
        return self.f_contiguous or self.c_contiguous

    @property
    def fnc(self) -> bool:
        """Whether it is contiguous in Fortran order and not in C order."""
        return self.f_contiguous and not self.c_contiguous

    @property
    def aligned(self) -> bool:
        """Always true: memory that is not aligned is copied or refused on the way in."""
        return True

    @property
    def owndata(self) -> bool:
        """Whether the memory is the array's own, rather than another's that it views."""
        return owns_data(self._array)

    @property
    def writebackifcopy(self) -> bool:
        """Always false."""
        return False

    @property
    def behaved(self) -> bool:
        """Whether the array is aligned and writeable."""
        return self.writeable

    @property
    def carray(self) -> bool:
        """Whether it is behaved, and contiguous in C order."""
        return self.behaved and self.c_contiguous

    @property
    def farray(self) -> bool:
        """Whether it is behaved, and contiguous in Fortran order only."""
        return self.behaved and self.fnc

    @property
    def writeable(self) -> bool:
        """Whether the elements may be changed through this array. It can be set."""
        return self._array._writeable

    @writeable.setter
    def writeable(self, value: bool) -> None:
        array = self._array
        if value and not array._writeable:
            axes = zip(array.shape, array.strides, strict=True)
            repeats = any(extent > 1 and stride == 0 for extent, stride in axes)
            if repeats or not getattr(array._buffer, "writeable", True):
                raise ValueError("a broadcast view or read-only memory cannot be made writeable")
        array._writeable = bool(value)

    def __getitem__(self, key: str) -> bool:
        name = (_NAMES | _COMBINED).get(key, str(key).lower())
        if not isinstance(getattr(Flags, name, None), property):
            raise KeyError(f"unknown flag {key!r}")
        return getattr(self, name)

    def __setitem__(self, key: str, value: bool) -> None:
        if key not in ("W", "WRITEABLE"):
            raise KeyError(f"only the flag 'WRITEABLE' can be set, got {key!r}")
        self.writeable = value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Flags) and all(self[key] == other[key] for key in _NAMES)

    def __hash__(self) -> int:
        return hash(Flags)  # Flags can change, so equal objects can share nothing else.

    def __repr__(self) -> str:
        return "".join(f"  {name.upper()} : {getattr(self, name)}\n" for name in _NAMES.values())

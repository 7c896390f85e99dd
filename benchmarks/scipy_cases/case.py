"""What is timed."""

from collections.abc import Callable
from typing import Any, NamedTuple


class Case(NamedTuple):
    """The statements see the inputs, `xp` for the library's NumPy, and `sp` for its SciPy."""

    name: str
    statement: str
    inputs: Callable[[], dict[str, Any]]  # NumPy's arrays are uploaded, and the rest is shared.
    targets: tuple[float | None, float | None]  # On a GPU, and on one CPU thread.
    setup: str = ""  # It runs once for each library, and is not timed.
    compared: str = "x"  # The array that must agree with the peer's, of the result x.
    tolerance: float = 1e-9  # As a share of the peer's largest value.
    in_torch: str | None = None  # If given, PyTorch is the peer on a GPU, with this statement.

"""What selects a kernel that folds windows."""

from dataclasses import dataclass

from ..._ir.windows import WindowFunction
from .specs import Role, Spec

# Each has a kernel of its own. The smaller it is, the more blocks fit on a multiprocessor.
TILE_BYTES = 24 << 10, 48 << 10


def lanes_of(function: WindowFunction) -> int:
    """The results that a thread folds side by side. A network needs the registers."""
    return 1 if function.network else 4


@dataclass(frozen=True)
class WindowSpec(Spec):
    function: WindowFunction
    elements: int  # Of the staged buffer.
    wide: bool

    @property
    def roles(self) -> tuple[Role, ...]:
        return "array", "array", "array"

    @property
    def lanes(self) -> int:
        return lanes_of(self.function)

    @property
    def resident_blocks(self) -> int:
        return 2 if self.function.network else 4

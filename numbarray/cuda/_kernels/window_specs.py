"""What selects a kernel that folds windows."""

from dataclasses import dataclass

from ..._ir.windows import WindowFunction
from .specs import Role, Spec

TILE_BYTES, MOST_ROWS = 32 << 10, 512  # Of a staged buffer, in shared memory.


def lanes_of(function: WindowFunction) -> int:
    """The results that a thread folds side by side. A network needs the registers."""
    return 1 if function.network else 4


@dataclass(frozen=True)
class WindowSpec(Spec):
    function: WindowFunction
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

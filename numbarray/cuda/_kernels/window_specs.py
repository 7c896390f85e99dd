"""What selects a kernel that folds windows."""

from dataclasses import dataclass

from ..._ir.windows import WindowFunction
from .specs import Role, Spec

TILE_BYTES, MOST_ROWS = 32 << 10, 512  # Of a staged buffer, in shared memory.
DEPTH = 4  # Of every tile that has so many rows.


@dataclass(frozen=True)
class WindowSpec(Spec):
    function: WindowFunction
    wide: bool
    depth: int  # The rows that a thread stages at once.

    @property
    def roles(self) -> tuple[Role, ...]:
        return "array", "array", "array"

    @property
    def lanes(self) -> int:
        """The results that it folds side by side. A network needs the registers for one."""
        return 1 if self.function.network else self.depth

    @property
    def resident_blocks(self) -> int:
        return 3 if self.function.network else 4

"""What selects a kernel for distances."""

from dataclasses import dataclass

from ..._ir.metric import Metric
from .specs import Role, Spec

SIDE = 64  # Of a block's square of the result.


@dataclass(frozen=True)
class DistanceSpec(Spec):
    metric: Metric
    depth: int  # How many coordinates of each point are in shared memory at a time.

    @property
    def roles(self) -> tuple[Role, ...]:
        """The result, the two sets of points, the weights and the exponent."""
        return "array", "array", "array", "array", "scalar"

    @property
    def threads(self) -> int:
        return 2 * SIDE

    @property
    def resident_blocks(self) -> int:
        return 4

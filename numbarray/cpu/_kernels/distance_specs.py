"""What selects a kernel for distances."""

from ..._ir.metric import Metric
from .specs import Spec


class DistanceSpec(Spec):
    """A tile of `rows` points by `vectors` vectors of other points has its totals in registers."""

    metric: Metric
    vector_bytes: int
    streams: bool  # Whether the result is written past the caches.

    @property
    def rows(self) -> int:
        return 4

    @property
    def vectors(self) -> int:
        return 2

    @property
    def lanes(self) -> int:
        return self.vector_bytes // 8

    @property
    def columns(self) -> int:
        return self.vectors * self.lanes

"""The kernels of sparse matrices."""

from typing import Any

from ..sparse_specs import PanelProductSpec, RowLengthSpec, RowProductSpec, VectorProductSpec
from . import panels, rows, vector

BUILDERS: dict[Any, Any] = {
    VectorProductSpec: vector.build,
    PanelProductSpec: panels.build,
    RowLengthSpec: rows.build_lengths,
    RowProductSpec: rows.build,
}

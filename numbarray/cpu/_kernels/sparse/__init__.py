"""The kernels of sparse matrices."""

from typing import Any

from ..sparse_specs import PanelProductSpec, RowLengthSpec, RowProductSpec
from . import panels, rows

BUILDERS: dict[Any, Any] = {
    PanelProductSpec: panels.build,
    RowLengthSpec: rows.build_lengths,
    RowProductSpec: rows.build,
}

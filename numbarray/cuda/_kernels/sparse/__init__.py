"""The kernels of sparse matrices."""

from typing import Any

from ..sparse_specs import RowMergeSpec, VectorProductSpec
from . import merge, vector

BUILDERS: dict[Any, Any] = {VectorProductSpec: vector.build, RowMergeSpec: merge.build}

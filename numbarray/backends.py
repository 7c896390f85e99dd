"""The registry of backends, and what a new backend implements. See docs/architecture.md."""

from ._ir.expression import Expression, Step
from ._ir.plans import (
    ElementwisePlan,
    IndexPlan,
    Loop,
    MatmulPlan,
    NonzeroPlan,
    ReductionPlan,
    RowPlan,
    ScanPlan,
    SearchPlan,
    SortPlan,
)
from ._runtime.backend import Backend
from ._runtime.registry import available, get, register

__all__ = [
    "register",
    "get",
    "available",
    "Backend",
    "ElementwisePlan",
    "ReductionPlan",
    "MatmulPlan",
    "RowPlan",
    "IndexPlan",
    "ScanPlan",
    "NonzeroPlan",
    "SortPlan",
    "SearchPlan",
    "Loop",
    "Expression",
    "Step",
]

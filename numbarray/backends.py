"""The registry of backends, and what a new backend implements. See docs/architecture.md."""

from ._logic.expression import Expression, Step
from ._logic.plans import ElementwisePlan, Loop, MatmulPlan, ReductionPlan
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
    "Loop",
    "Expression",
    "Step",
]

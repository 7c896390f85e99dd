"""Planning the distances between two sets of points."""

from functools import lru_cache, partial

from .._ir.dense_plans import DistancePlan
from .._ir.dtypes import FLOAT64
from .._ir.layout import MEMO_SIZE, Layout, dense
from .._ir.metric import Metric
from .._runtime.launching import lower
from .call import Call
from .scalars import packer


@lru_cache(MEMO_SIZE)
def distances_call(metric: Metric, left: Layout, right: Layout) -> Call:
    """Inputs: the two sets, neither of which is empty, the weights and the exponent."""
    (rows, depth), columns = left.shape, right.shape[0]
    out = dense((rows, columns), FLOAT64, left.device)
    plan = DistancePlan(metric, rows, columns, depth, (left.strides, right.strides))
    commands = partial(lower, out.device, "distances", plan)
    return Call(out, commands, [None, None, None, packer(FLOAT64)])

"""Choosing how a matrix product runs."""

from functools import partial

from ..._logic import dtypes
from ..._logic.plans import MatmulPlan
from ..._runtime.backend import Launch
from ..._runtime.device import Device
from .._gpu import Gpu
from . import portable, tensor_cores
from .workspace import unless_memory_is_short

HOPPER, AMPERE, PORTABLE = 1, 2, 3  # The tiers.
# For tests and benchmarks: products that are planned while this is set use that tier whatever
# their size, if the card and the dtype allow it, and else the next that does.
forced_tier: int | None = None

FEWEST_TENSOR_PRODUCTS = 1 << 21  # Less takes no longer than the call.
FEWEST_SPLIT_PRODUCTS = 1 << 28  # Less takes no longer than the three extra launches.
LEAST_SPLIT_REUSE = 160  # Uses of each element that pay for writing and reading its parts.
LEAST_SPLIT_DEPTH = 128  # Less, and the tensor cores' truncation is above float32's own error.


def prepare(gpu: Gpu, device: Device, plan: MatmulPlan) -> Launch:
    if forced_tier is None and portable.suits_small_kernel(gpu, plan):
        return portable.small(gpu, plan)
    tier = _tier(gpu, plan)
    if tier == PORTABLE:
        return portable.tiled(gpu, device, plan)
    if tier == HOPPER:
        launch = tensor_cores.hopper(gpu, device, plan)
    else:
        has_tall_doubles = gpu.capability >= (9, 0) and forced_tier != AMPERE
        launch = tensor_cores.ampere(gpu, device, plan, has_tall_doubles)
    return unless_memory_is_short(launch, partial(portable.tiled, gpu, device, plan))


def _tier(gpu: Gpu, plan: MatmulPlan) -> int:
    dtype, is_forced = plan.dtypes[0], forced_tier is not None
    products = plan.batch.size * plan.rows * plan.depth * plan.columns
    if forced_tier == PORTABLE or gpu.capability < (8, 0):
        return PORTABLE
    if not is_forced and (products <= FEWEST_TENSOR_PRODUCTS or plan.depth < 16):
        return PORTABLE
    # The TMA's coordinates have 32 bits.
    is_addressable = max(plan.rows, plan.depth, plan.columns, 3 * plan.batch.size) < 2**31 - 2**10
    if gpu.capability == (9, 0) and forced_tier != AMPERE and is_addressable:
        if dtypes.is_half(dtype):
            return HOPPER
        if dtype == dtypes.FLOAT32 and (is_forced or _splitting_pays(gpu, plan, products)):
            return HOPPER
    return AMPERE if dtypes.is_half(dtype) or dtype == dtypes.FLOAT64 else PORTABLE


def _splitting_pays(gpu: Gpu, plan: MatmulPlan, products: int) -> bool:
    left, right = (tensor_cores.distinct_matrices(plan, factor) for factor in (1, 2))
    elements = plan.depth * (left * plan.rows + right * plan.columns)
    return (
        products >= max(FEWEST_SPLIT_PRODUCTS, LEAST_SPLIT_REUSE * elements)
        and plan.depth >= LEAST_SPLIT_DEPTH
        and min(plan.rows, plan.columns) >= 64
        # This card's tensor cores have under six times the rate of its float32 units.
        and "H20" not in gpu.name.replace("-", " ").split()
    )

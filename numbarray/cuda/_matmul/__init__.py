"""Choosing how a matrix product runs."""

from functools import partial

from ..._ir import dtypes
from ..._ir.commands import CommandList, Commands, EnoughMemory
from ..._ir.plans import MatmulPlan
from .._gpu import Gpu
from . import portable, tensor_cores, thin

HOPPER, AMPERE, PORTABLE = 1, 2, 3  # The tiers.

FEWEST_TENSOR_PRODUCTS = 1 << 21  # Less takes no longer than the call.
FEWEST_SPLIT_PRODUCTS = 1 << 28  # Less takes no longer than the three extra launches.
LEAST_SPLIT_REUSE = 160  # Uses of each element that pay for writing and reading its parts.
LEAST_SPLIT_DEPTH = 128  # Less, and the tensor cores' truncation is above float32's own error.


def lower(gpu: Gpu, plan: MatmulPlan, forced_tier: int | None = None) -> Commands:
    """A forced tier is used at any size if the card and the dtype allow it, and else the next."""
    if forced_tier is None and portable.suits_small_kernel(gpu, plan):
        return portable.small(gpu, plan)
    tier = _tier(gpu, plan, forced_tier)
    if tier == PORTABLE and forced_tier is None and thin.suits(plan):
        return thin.lower(gpu, plan)
    if tier == PORTABLE:
        return portable.tiled(gpu, plan)
    if tier == HOPPER:
        product = tensor_cores.hopper(gpu, plan)
    else:
        has_tall_doubles = gpu.capability >= (9, 0) and forced_tier != AMPERE
        product = tensor_cores.ampere(gpu, plan, has_tall_doubles)
    return CommandList((product,), (), EnoughMemory(), partial(portable.tiled, gpu, plan))


def _tier(gpu: Gpu, plan: MatmulPlan, forced_tier: int | None) -> int:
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

"""Print how time and peak memory grow from a usual size to ten times as many elements."""

import argparse
from typing import Any

import numbarray as na

from .case import Case, Input, case
from .everyday import everyday
from .libraries import numbarray_library
from .tables import Table, duration
from .timing import Stopwatch, median_seconds

# Beyond the caches, so that both sizes run from memory. On a GPU the larger needs 64-bit offsets.
SHAPES = {"cpu": [(4000, 4000), (10_000, 16_000)], "cuda": [(8000, 8000), (20_000, 32_000)]}
OPERATIONS = (
    *("add", "add row", "exp", "transposed copy", "sum all", "sum axis 0", "argmax axis 1"),
    *("variance axis 1", "cumulative sum axis 1", "gather rows", "boolean selection"),
)


def cases(shape: tuple[int, int]) -> list[Case]:
    chosen = [each for each in everyday(shape, "float32", None) if each.operation in OPERATIONS]
    return [
        *chosen,
        case("cumulative sum", "xp.cumsum(a)", shape),
        case("sort", "xp.sort(a, axis=None)", shape),
        case("fused softmax", "softmax(a)", shape),
    ]


def drawn(operand: Input, generator: Any) -> na.NDArray:
    """On the device, since the host would take longer to draw them than all the timing does."""
    if operand.below:
        return generator.integers(operand.below, size=operand.shape)
    values = generator.standard_normal(operand.shape, na.float32)
    return values > 0 if operand.dtype == "bool" else values


def seconds_and_peak(each: Case, device: str) -> tuple[float, int]:
    controls, generator = getattr(na, device), na.random.default_rng(0)
    scope = numbarray_library(device).names()
    scope |= zip("abc", [drawn(operand, generator) for operand in each.inputs], strict=False)
    controls.reset_peak_memory_stats()
    stopwatch = Stopwatch(each.statement, scope, controls.synchronize)
    return median_seconds({"": stopwatch}, device)[""], controls.max_memory_allocated()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scaling", description=__doc__)
    parser.add_argument("--device", choices=list(SHAPES), default="cpu")
    device = parser.parse_args().device
    na.set_default_device(device)
    na.set_num_threads(1)
    table = Table({"Case": 22, "Usual": 8, "Tenfold": 8, "Time": 6, "Peak memory": 6})
    for pair in zip(*map(cases, SHAPES[device]), strict=True):
        (seconds, peak), (more_seconds, more_peak) = (seconds_and_peak(x, device) for x in pair)
        ratios = (f"{ratio:.1f}x" for ratio in (more_seconds / seconds, more_peak / peak))
        table.print_row(pair[0].operation, duration(seconds), duration(more_seconds), *ratios)


if __name__ == "__main__":
    main()

"""Print how time and peak memory grow from a usual size to ten times as many elements."""

import argparse
import math
import re
from typing import Any

import numbarray as na
from numbarray.scipy import fft, ndimage, signal, sparse, special
from numbarray.scipy.sparse.linalg import cg
from numbarray.scipy.spatial.distance import cdist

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
NAMES = {"fft": fft, "ndimage": ndimage, "signal": signal, "special": special}
NAMES |= {"cg": cg, "cdist": cdist}
BAND = 8  # The entries in a row of the sparse matrix.


def cases(shape: tuple[int, int]) -> list[Case]:
    chosen = [each for each in everyday(shape, "float32", None) if each.operation in OPERATIONS]
    size = math.prod(shape)
    side, rows = math.isqrt(size // 16), size // BAND // 4
    return [
        *chosen,
        case("cumulative sum", "xp.cumsum(a)", shape),
        case("sort", "xp.sort(a, axis=None)", shape),
        case("fused softmax", "softmax(a)", shape),
        case("jit stencil", "stencil(a)", shape),
        case("top_k", "xp.top_k(a.ravel(), 10)", shape),
        case("median", "xp.median(a)", shape),
        case("gamma draws", "generator.gamma(2.5, size=a.shape)", shape),
        case("rfft2", "xp.fft.rfft2(a)", shape),
        case("dct", "fft.dct(a)", shape),
        case("small solves", "xp.linalg.solve(a, b)", (size // 16, 4, 4), (size // 16, 4, 1)),
        case("small eigh", "xp.linalg.eigh(a)", (size // 64, 3, 3)),
        case("one large solve", "xp.linalg.solve(a, b)", (side, side), (side,)),
        case("sparse by vector", "A @ b", (rows, BAND), (rows,)),
        case("sparse by sparse", "A @ A", (rows // 4, BAND)),
        case("cg", "cg(A, b, rtol=0, maxiter=5)", (rows, BAND), (rows,)),
        case("gaussian filter", "ndimage.gaussian_filter(a, 2)", shape),
        case("median filter", "ndimage.median_filter(a, 3)", shape),
        case("cubic shift", "ndimage.shift(a, 0.5)", shape),
        case("label", "ndimage.label(a)", Input(shape, "bool")),
        case("convolve2d", "signal.convolve2d(a, b, 'same')", shape, (5, 5)),
        case("gammaln", "special.gammaln(a)", shape),
        case("cdist", "cdist(a, b)", (shape[0], 3), (shape[1], 3)),
    ]


@na.jit
def stencil(a: na.NDArray) -> Any:
    return (a[:-2, 1:-1] + a[2:, 1:-1] + a[1:-1, :-2] + a[1:-1, 2:]) / 4


def banded(values: na.NDArray) -> sparse.csr_array:
    """Row i has its entries from column i on, but for the last rows, which would run over."""
    rows = len(values)
    columns = na.minimum(na.arange(rows), rows - BAND)[:, None] + na.arange(BAND)
    starts = na.arange(0, values.size + 1, BAND)
    return sparse.csr_array((values.ravel(), columns.ravel(), starts), shape=(rows, rows))


def drawn(operand: Input, generator: Any) -> na.NDArray:
    """On the device, since the host would take longer to draw them than all the timing does."""
    if operand.below:
        return generator.integers(operand.below, size=operand.shape)
    values = generator.standard_normal(operand.shape, na.float32)
    return values > 0 if operand.dtype == "bool" else values


def seconds_and_peak(each: Case, device: str) -> tuple[float, int]:
    controls, generator = getattr(na, device), na.random.default_rng(0)
    scope = numbarray_library(device).names() | NAMES | {"generator": generator, "stencil": stencil}
    scope |= zip("abc", [drawn(operand, generator) for operand in each.inputs], strict=False)
    if re.search(r"\bA\b", each.statement):
        scope["A"] = banded(scope["a"])
    controls.reset_peak_memory_stats()
    stopwatch = Stopwatch(each.statement, scope, controls.synchronize)
    return median_seconds({"": stopwatch}, device)[""], controls.max_memory_allocated()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scaling", description=__doc__)
    parser.add_argument("--device", choices=list(SHAPES), default="cpu")
    parser.add_argument("-k", dest="pattern", default="", help="a regular expression for the cases")
    args = parser.parse_args()
    device = args.device
    na.set_default_device(device)
    na.set_num_threads(1)
    table = Table({"Case": 22, "Usual": 8, "Tenfold": 8, "Time": 6, "Peak memory": 6})
    for pair in zip(*map(cases, SHAPES[device]), strict=True):
        if not re.search(args.pattern, pair[0].operation):
            continue
        (seconds, peak), (more_seconds, more_peak) = (seconds_and_peak(x, device) for x in pair)
        ratios = (f"{ratio:.1f}x" for ratio in (more_seconds / seconds, more_peak / peak))
        table.print_row(pair[0].operation, duration(seconds), duration(more_seconds), *ratios)


if __name__ == "__main__":
    main()

"""The table of cases. Each runs at a round size and an odd one; a new one is one `yield`."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from . import everyday, per_call
from .case import Case, Input, Shape, Target, Tolerance, case
from .programs import programs
from .summary import FORCED_TIERS, GPU_PEERS, PER_CALL

M = 2**20

FOUR_ULP = Tolerance(relative=4 * 2**-23)
# Wide enough for float32 sums in any order, and too narrow for TF32 or 16-bit products.
ACCUMULATED = Tolerance(typical=1e-4)
FORMULA = Tolerance(relative=2e-6, typical=2e-6)
RUNNING_SUM = Tolerance(typical=1e-3)  # NumPy adds one value after another.
PRODUCT_TOLERANCES = {
    "float32": ACCUMULATED,
    "float64": Tolerance(typical=1e-12),
    "float16": Tolerance(2**-11, ACCUMULATED.typical),
    "bfloat16": Tolerance(2**-8, ACCUMULATED.typical),
    "int32": None,
}

STREAMING = Target(0.95, GPU_PEERS, bandwidth=0.85)

TRANSPOSED_COPY = "xp.ascontiguousarray(a.T)"
CHANNELS_LAST_COPY = "xp.ascontiguousarray(xp.transpose(a, (0, 2, 3, 1)))"


def reductions(shape: Shape, sums: Target, extremes: Target) -> Iterator[Case]:
    for function, target, tolerance in [
        ("sum", sums, ACCUMULATED),
        ("max", extremes, None),
        ("argmax", extremes, None),
    ]:
        options = {"target": target, "tolerance": tolerance}
        yield case(f"{function} all", f"xp.{function}(a)", shape, **options)
        for axis in range(len(shape)):
            statement = f"xp.{function}(a, axis={axis})"
            yield case(f"{function} axis {axis}", statement, shape, **options)


def product(
    name: str,
    left: Shape,
    right: Shape,
    target: Target | None,
    dtype: str = "float32",
    statement: str = "a @ b",
    tier: int | None = None,
) -> Case:
    name = name if dtype == "float32" else f"{dtype} {name}"
    factors, tolerance = (Input(left, dtype), Input(right, dtype)), PRODUCT_TOLERANCES[dtype]
    return case(name, statement, *factors, target=target, tolerance=tolerance, tier=tier)


def square_matmul(
    n: int, target: Target | None, dtype: str = "float32", tier: int | None = None
) -> Case:
    statement = "matmul(a, b)" if tier else "a @ b"
    return product("matmul", (n, n), (n, n), target, dtype, statement, tier)


def transposed_matmuls(n: int, target: Target, dtype: str = "float32") -> Iterator[Case]:
    for statement in ["a.T @ b", "a @ b.T"]:
        yield product(f"matmul {statement}", (n, n), (n, n), target, dtype, statement)


def allocations() -> Iterator[Case]:
    """A cached block, taken and dropped."""
    for shape in [(1000,), (1023, 1025)]:
        statement, target = f"empty({shape})", Target(1, ("PyTorch",))
        yield case(
            "allocate", statement, shape, target=target, checked_as=f"xp.ones_like({statement})"
        )


def rearrangements(side: int, target_of: Callable[[str], Target]) -> Iterator[Case]:
    """Scans, gathers, sorts and random numbers, on `side` squared elements or one fewer."""
    for rows, columns in [(side, side), (side - 1, side + 1)]:
        size = rows * columns
        indices, mask = Input((rows,), "int64", below=rows), Input((size,), "bool")
        deviation = f"xp.round(100 * xp.std(normal({size})))"  # The libraries' streams differ.
        for name, statement, inputs, options in [
            ("cumulative sum", "xp.cumsum(a, 0)", [(size,)], {"tolerance": RUNNING_SUM}),
            ("gather rows", "a[b]", [(rows, columns), indices], {}),
            ("boolean selection", "a[b]", [(size,), mask], {}),
            ("sort", "xp.sort(a)", [(size,)], {}),
            ("normal numbers", f"normal({size})", [(size,)], {"checked_as": deviation}),
        ]:
            yield case(name, statement, *inputs, target=target_of(name), **options)


def fused_formulas(side: int, target_of: Callable[[str], Target | None]) -> Iterator[Case]:
    """Each library runs the same formulas; numbarray's are fused."""
    for shape in [(side, side), (side - 1, side + 1)]:
        for name, statement, rows in [
            ("GELU", "gelu(a)", 0),
            ("softmax", "softmax(a)", 0),
            ("layer norm", "layer_norm(a, b, c)", 2),
            ("RMS norm", "rms_norm(a, b)", 1),
        ]:
            inputs, target = (shape, *[shape[1:]] * rows), target_of(name)
            yield case(f"fused {name}", statement, *inputs, target=target, tolerance=FORMULA)


def small_gelu(target: Target) -> Case:
    return case("small fused GELU", "gelu(a)", (1024,), target=target, tolerance=FORMULA)


def layers(size: int, dtype: str) -> Iterator[Case]:
    """`nn` beside PyTorch's own kernels, on short rows and long ones."""
    tolerance = FORMULA if dtype == "float32" else Tolerance(2**-8, FORMULA.typical)
    for length in [10, 128, 768, 4096, 50257]:
        x, row = Input((size // length, length), dtype), Input((length,), dtype)
        yield case(f"{dtype} nn.softmax", "nn.softmax(a)", x, tolerance=tolerance)
        if length in (768, 4096):
            statement = "nn.layer_norm(a, b, c)"
            yield case(f"{dtype} nn.layer_norm", statement, x, row, row, tolerance=tolerance)
    yield case(f"{dtype} nn.gelu", "nn.gelu(a)", Input((size,), dtype), tolerance=tolerance)


def over_numpy(speedup: float) -> Target:
    return Target(speedup, ("NumPy",))


def cpu_streaming() -> Iterator[Case]:
    for shape in [(4096, 4096), (4095, 4097)]:
        yield case("add", "a + b", shape, shape, target=over_numpy(1.2))
        yield case("add row", "a + b", shape, shape[1:], target=over_numpy(1.2))
        for function in ["exp", "log", "tanh"]:
            a = Input(shape, positive=function == "log")
            yield case(function, f"xp.{function}(a)", a, target=over_numpy(2), tolerance=FOUR_ULP)
        yield case("transposed copy", TRANSPOSED_COPY, shape, target=over_numpy(2))


def cpu_reductions() -> Iterator[Case]:
    for shape in [(4096, 4096), (4095, 4097), (M, 16), (M + 1, 17)]:
        yield from reductions(shape, over_numpy(1.1), over_numpy(0.85))


def cpu_products() -> Iterator[Case]:
    over_blas = Target(0.9, ("NumPy",), threaded_speedup=0.75)
    for n in [256, 257, 1023, 1024, 2047, 2048]:
        yield square_matmul(n, over_blas)
    for n in [256, 1023]:
        yield square_matmul(n, over_blas, "float64")
    for n in [256, 501]:
        yield square_matmul(n, over_numpy(20), "int32")
        yield square_matmul(n, over_numpy(20), "float16")
    yield from transposed_matmuls(1023, over_numpy(0.8))
    for name, left, right in [
        ("batched matmul", (256, 128, 64), (256, 64, 128)),
        ("batched matmul", (4095, 17, 17), (4095, 17, 17)),
        ("skinny matmul", (4095, 4097), (4097, 8)),
        ("skinny matmul", (8, 4097), (4097, 4095)),
        ("matrix by vector", (4096, 4096), (4096,)),
        ("matrix by vector", (4095, 4097), (4097,)),
        ("vector by matrix", (4095,), (4095, 4097)),
    ]:
        yield product(name, left, right, over_numpy(0.8))


def cpu_fusion() -> Iterator[Case]:
    speedups = {"GELU": 4, "softmax": 2.5, "layer norm": 2.5}
    yield from fused_formulas(4096, lambda x: over_numpy(speedups[x]) if x in speedups else None)
    yield from layers(16 * M, "float32")


def cpu_small_calls() -> Iterator[Case]:
    yield small_gelu(Target(1, ("unfused",)))
    for n in [16, 17, 999, 1000]:
        yield case("small add", "a + b", (n,), (n,), target=over_numpy(1 / 3.5))
    yield from allocations()


def over_cublas(speedup: float) -> Target:
    return Target(speedup, ("PyTorch",))  # With TF32 off.


def cuda_products() -> Iterator[Case]:
    for n in [4096, 4097]:
        yield square_matmul(n, over_cublas(2))
        yield from transposed_matmuls(n, over_cublas(2))
        yield square_matmul(n, over_cublas(0.7), tier=3)
    for n, speedup in [(4095, 2), (8192, 2), (1023, 1), (1024, 1), (64, 1.2)]:
        yield square_matmul(n, over_cublas(speedup))
    for dtype in ["float16", "bfloat16"]:
        for n in [4096, 4097, 8192]:
            yield square_matmul(n, over_cublas(0.9), dtype)
            yield square_matmul(n, over_cublas(0.5), dtype, tier=2)
    yield from transposed_matmuls(4096, over_cublas(0.9), "float16")
    for n in [4096, 4097]:
        yield square_matmul(n, over_cublas(0.7), "float64")
    for name, left, right in [
        ("matrix by vector", (8192, 8192), (8192,)),
        ("matrix by vector", (8191, 8193), (8193,)),
        ("vector by matrix", (8192,), (8192, 8192)),
    ]:
        yield product(name, left, right, over_cublas(0.9))
    yield product("batched matmul", (256, 128, 64), (256, 64, 128), over_cublas(0.7))
    # These have no target, and show how the choice of kernel holds up elsewhere.
    for n in [256, 512, 2048]:
        yield square_matmul(n, None)
    yield square_matmul(1024, None, "float16")
    yield square_matmul(4096, None, "float64", tier=2)
    yield product("batched matmul", (65535, 17, 17), (65535, 17, 17), None)
    yield product("deep matmul", (64, M), (M, 64), None)
    yield product("skinny matmul", (16, 8192), (8192, 8192), None, "float16")


def cuda_streaming() -> Iterator[Case]:
    transposing = Target(2, GPU_PEERS, bandwidth=0.85)
    for shape in [(8192, 8192), (8191, 8193)]:
        rows, columns = shape
        yield case("add", "a + b", shape, shape, target=STREAMING)
        yield case("add row", "a + b", shape, (columns,), target=STREAMING)
        yield case("add column", "a + b", shape, (rows, 1), target=STREAMING)
        yield case("exp", "xp.exp(a)", shape, target=STREAMING, tolerance=FOUR_ULP)
        yield case("cast to float16", "xp.astype(a, xp.float16)", shape, target=STREAMING)
        yield case("transposed copy", TRANSPOSED_COPY, shape, target=transposing)
        even_rows = (rows + 1) // 2
        yield case(
            "set even rows",
            "a[::2] = b",
            shape,
            (even_rows, columns),
            target=STREAMING,
            updates="a",
            moved_bytes=2 * even_rows * columns * 4,
        )
    for shape in [(64, 64, 128, 128), (63, 65, 127, 129)]:
        yield case("NCHW to NHWC", CHANNELS_LAST_COPY, shape, target=STREAMING)


def cuda_reductions() -> Iterator[Case]:
    for shape in [(8192, 8192), (8191, 8193), (4 * M, 16), (4 * M + 1, 17)]:
        yield from reductions(shape, STREAMING, STREAMING)


def cuda_fusion() -> Iterator[Case]:
    yield from fused_formulas(8192, lambda name: Target(1, ("torch.compile",), bandwidth=0.85))
    for dtype in ["float32", "bfloat16"]:
        yield from layers(64 * M, dtype)


def cuda_small_calls() -> Iterator[Case]:
    yield small_gelu(Target(2, ("PyTorch",)))
    for n in [1023, 1024]:
        yield case("small add", "a + b", (n,), (n,), target=Target(1.1, ("PyTorch",)))
    yield from allocations()


def transfers() -> Iterator[Case]:
    target = Target(1, ("PyTorch",))
    for shape in [(64 * M,), (64 * M + 1,)]:
        yield case("upload", "upload(a)", Input(shape, on_host=True), target=target)
        checked_as = "upload(np.asarray(download(a)))"
        yield case("download", "download(a)", shape, target=target, checked_as=checked_as)


def by_name(groups: dict[str, Iterable[Case]]) -> dict[str, Case]:
    table: dict[str, Case] = {}
    for group, cases in groups.items():
        for item in cases:
            if item.name in table:
                raise ValueError(f"two cases are named {item.name!r}")
            table[item.name] = replace(item, group=FORCED_TIERS if item.tier else group)
    return table


CPU_PROGRAMS = (128, 256, 20_000, 256), (512, 1024, 500_000, 2048)
CUDA_PROGRAMS = (128, 256, 20_000, 256), (8192, 4096, 4_000_000, 8192)
CASES = {
    "cpu": by_name(
        {
            "Elementwise and copies": cpu_streaming(),
            "Reductions": cpu_reductions(),
            "Matrix products": cpu_products(),
            "Scans, gathers, sorts": rearrangements(4096, lambda name: over_numpy(0.9)),
            "Everyday, four dtypes": everyday.large((4000, 4000), over_numpy(0.85)),
            "Everyday, mid sizes": everyday.mid_sized(),
            "Small calls": cpu_small_calls(),
            PER_CALL: per_call.cases("cpu"),
            "Programs": programs(*CPU_PROGRAMS, fused=False),
            "Programs with fuse": programs(*CPU_PROGRAMS, fused=True),
            "Fused formulas and nn": cpu_fusion(),
        }
    ),
    "cuda": by_name(
        {
            "Elementwise and copies": cuda_streaming(),
            "Reductions": cuda_reductions(),
            "Matrix products": cuda_products(),
            "Scans, gathers, sorts": rearrangements(8192, lambda name: Target(0.95, GPU_PEERS)),
            "Everyday, four dtypes": everyday.large((8000, 8000), Target(0.95, GPU_PEERS)),
            "Everyday, mid sizes": everyday.mid_sized(),
            "Small calls": cuda_small_calls(),
            PER_CALL: per_call.cases("cuda"),
            "Programs": programs(*CUDA_PROGRAMS, fused=False),
            "Programs with fuse": programs(*CUDA_PROGRAMS, fused=True),
            "Fused formulas and nn": cuda_fusion(),
            "Transfers": transfers(),
        }
    ),
}

# The yardstick for bandwidth, run under the peers.
DEVICE_COPY = case("device copy", "a[...] = b", (64 * M,), (64 * M,), moved_bytes=2 * 64 * M * 4)

# First calls in one process, in this order. The first pays for starting the compiler or loader.
FIRST_KERNEL = case("add", "a + b", (1000,), (1000,))
NEW_KERNELS = [
    case("multiply", "a * b", (1000,), (1000,)),
    case("tanh", "xp.tanh(a)", (1000,)),
]
FUSED_KERNELS = {
    device: [*itertools.islice(fused_formulas(side, lambda name: None), 4)]
    for device, side in [("cpu", 4096), ("cuda", 8192)]
}
COMPILE_TARGET_SECONDS, FUSE_TARGET_SECONDS = 0.5, 1.5
LOAD_TARGET_SECONDS = 0.01

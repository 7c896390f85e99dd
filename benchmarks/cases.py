"""The table of cases. Each runs at a round size and an odd one; a new one is one `yield`."""

from collections.abc import Iterator

from .case import Case, Input, Shape, Target, Tolerance, case

M = 2**20

FOUR_ULP = Tolerance(relative=4 * 2**-23)
# Wide enough for float32 sums in any order, and too narrow for TF32 or 16-bit products.
ACCUMULATED = Tolerance(typical=1e-4)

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


def square_matmul(n: int, target: Target, dtype: str = "float32") -> Case:
    name, matrix = "matmul" if dtype == "float32" else f"{dtype} matmul", Input((n, n), dtype)
    tolerance = {"int32": None, "float16": Tolerance(2**-11, ACCUMULATED.typical)}
    return case(
        name, "a @ b", matrix, matrix, target=target, tolerance=tolerance.get(dtype, ACCUMULATED)
    )


def allocations() -> Iterator[Case]:
    """A cached block, taken and dropped."""
    for shape in [(1000,), (1023, 1025)]:
        statement, target = f"empty({shape})", Target(1, ("PyTorch",))
        yield case(
            "allocate", statement, shape, target=target, checked_as=f"xp.ones_like({statement})"
        )


def over_numpy(speedup: float) -> Target:
    return Target(speedup, ("NumPy",))


def cpu_cases() -> Iterator[Case]:
    sums, extremes = over_numpy(1.1), over_numpy(0.85)
    for shape in [(4096, 4096), (4095, 4097)]:
        yield case("add", "a + b", shape, shape, target=over_numpy(1.2))
        yield case("add row", "a + b", shape, shape[1:], target=over_numpy(1.2))
        for function in ["exp", "log", "tanh"]:
            a = Input(shape, positive=function == "log")
            yield case(function, f"xp.{function}(a)", a, target=over_numpy(2), tolerance=FOUR_ULP)
        yield case("transposed copy", TRANSPOSED_COPY, shape, target=over_numpy(2))
        yield from reductions(shape, sums, extremes)
    for shape in [(M, 16), (M + 1, 17)]:
        yield from reductions(shape, sums, extremes)
    for n in [256, 257, 1023, 1024, 2047, 2048]:
        yield square_matmul(n, over_numpy(0.9))
    for n in [256, 1023]:
        yield square_matmul(n, over_numpy(0.9), "float64")
    for n in [256, 501]:
        yield square_matmul(n, over_numpy(20), "int32")
        yield square_matmul(n, over_numpy(20), "float16")
    for name, statement, a, b in [
        ("matmul, left transposed", "a.T @ b", (1023, 1023), (1023, 1023)),
        ("matmul, right transposed", "a @ b.T", (1023, 1023), (1023, 1023)),
        ("batched matmul", "a @ b", (256, 128, 64), (256, 64, 128)),
        ("batched matmul", "a @ b", (4095, 17, 17), (4095, 17, 17)),
        ("skinny matmul", "a @ b", (4095, 4097), (4097, 8)),
        ("skinny matmul", "a @ b", (8, 4097), (4097, 4095)),
        ("matrix by vector", "a @ b", (4096, 4096), (4096,)),
        ("matrix by vector", "a @ b", (4095, 4097), (4097,)),
        ("vector by matrix", "a @ b", (4095,), (4095, 4097)),
    ]:
        yield case(name, statement, a, b, target=over_numpy(0.8), tolerance=ACCUMULATED)
    for n in [16, 17, 999, 1000]:
        yield case("small add", "a + b", (n,), (n,), target=over_numpy(1 / 3.5))
    yield from allocations()


def cuda_cases() -> Iterator[Case]:
    streaming = Target(0.95, ("PyTorch", "CuPy"), bandwidth=0.85)
    transposing = Target(2, ("PyTorch", "CuPy"), bandwidth=0.85)
    for shape in [(8192, 8192), (8191, 8193)]:
        rows, columns = shape
        yield case("add", "a + b", shape, shape, target=streaming)
        yield case("add row", "a + b", shape, (columns,), target=streaming)
        yield case("add column", "a + b", shape, (rows, 1), target=streaming)
        yield case("exp", "xp.exp(a)", shape, target=streaming, tolerance=FOUR_ULP)
        yield case("cast to float16", "xp.astype(a, xp.float16)", shape, target=streaming)
        yield case("transposed copy", TRANSPOSED_COPY, shape, target=transposing)
        yield from reductions(shape, streaming, streaming)
        even_rows = (rows + 1) // 2
        yield case(
            "set even rows",
            "a[::2] = b",
            shape,
            (even_rows, columns),
            target=streaming,
            updates="a",
            moved_bytes=2 * even_rows * columns * 4,
        )
    for shape in [(64, 64, 128, 128), (63, 65, 127, 129)]:
        yield case("NCHW to NHWC", CHANNELS_LAST_COPY, shape, target=streaming)
    for shape in [(4 * M, 16), (4 * M + 1, 17)]:
        yield from reductions(shape, streaming, streaming)
    for n in [4095, 4096, 4097]:
        yield square_matmul(n, Target(0.7, ("PyTorch",)))  # That is, cuBLAS with TF32 off.
    for n in [1023, 1024]:
        yield case("small add", "a + b", (n,), (n,), target=Target(1.1, ("PyTorch",)))
    yield from allocations()
    transfer = Target(1, ("PyTorch",))
    for shape in [(64 * M,), (64 * M + 1,)]:
        yield case("upload", "upload(a)", Input(shape, on_host=True), target=transfer)
        yield case(
            "download",
            "download(a)",
            shape,
            target=transfer,
            checked_as="upload(np.asarray(download(a)))",
        )


def by_name(cases: Iterator[Case]) -> dict[str, Case]:
    table: dict[str, Case] = {}
    for item in cases:
        if table.setdefault(item.name, item) is not item:
            raise ValueError(f"two cases are named {item.name!r}")
    return table


CASES = {"cpu": by_name(cpu_cases()), "cuda": by_name(cuda_cases())}

# The yardstick for bandwidth, run under the peers.
DEVICE_COPY = case("device copy", "a[...] = b", (64 * M,), (64 * M,), moved_bytes=2 * 64 * M * 4)

# First calls in one process, in this order. The first pays for starting the compiler or loader.
FIRST_KERNEL = case("add", "a + b", (1000,), (1000,))
NEW_KERNELS = [
    case("multiply", "a * b", (1000,), (1000,)),
    case("tanh", "xp.tanh(a)", (1000,)),
]
COMPILE_TARGET_SECONDS = 0.5
LOAD_TARGET_SECONDS = 0.01

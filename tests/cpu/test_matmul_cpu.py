"""The CPU's own ways through a matrix product: tiles, blocks, parts, threads and processors."""

import ctypes
import itertools
import mmap
import platform
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import numbarray as na
from numbarray._planning.matmul import matmul_call
from numbarray.cpu import _matmul_blocks as blocking
from numbarray.cpu._kernels import processor
from numbarray.cpu._matmul_kernels import tile_for

from ..api.math.test_matmul import check, operands
from ..helpers import (
    WRITEABLE_LAYOUTS,
    arrays,
    assert_matches,
    both,
    random_values,
    run_python,
    stored,
    whole_values,
    widen,
)

pytestmark = pytest.mark.usefixtures("on_the_cpu")


@pytest.fixture
def tune(monkeypatch):
    """Set constants of the blocking, so that small products take the paths of large ones."""

    def set_constants(**constants):
        for name, value in constants.items():
            monkeypatch.setattr(blocking, name, value)
        matmul_call.cache_clear()

    yield set_constants
    matmul_call.cache_clear()


SMALL_BLOCKS = {
    "LEVEL2_SHARE": 0.05,
    "STAGED_BYTES": 1 << 14,
    "UNPACKED_BYTES": 0,
    "UNPACKED_ALIGNED_BYTES": 0,
}
ALWAYS_THREADED = {"WORK_PER_THREAD": 1, "WORK_WORTH_WAKING": 0}
ALWAYS_SHARED = {"SHARED_BYTES": (0, 1 << 30), "FETCHING_ROWS": 0, **ALWAYS_THREADED}


def check_every_tile(dtype):
    """Each height and width, stored and added, and nothing written beside it."""
    tile = tile_for(np.dtype(dtype))
    lanes = tile.vector_bytes // np.dtype(dtype).itemsize
    widths = {n * lanes + d for n in range(1, tile.vectors + 2) for d in (-1, 0, 1)} - {0}
    for rows, columns, depth in itertools.product(range(37, 43), widths, (3, 401)):
        a, b, x, y = operands((rows, depth), (depth, columns), dtype)
        ours, theirs = both(whole_values((rows + 2, columns + 2), dtype))
        na.matmul(a, b, out=ours[1:-1, 1:-1])
        theirs[1:-1, 1:-1] = x @ y
        assert_matches(ours, theirs, signs=False)


@pytest.mark.parametrize("dtype", ["float32", "float64", "int16", "complex64"])
def test_every_size_of_tile(dtype):
    check_every_tile(dtype)


def check_dot_products(dtype):
    """Either side of a vector, a leaf and a group of rows."""
    depths = [n + d for n in (4, 8, 16, 32, 64, 128, 256) for d in (-1, 0, 1)]
    for rows, depth in itertools.product((4, 5, 7, 9), depths):
        check(*operands((rows, depth), (depth,), dtype))
    check(*operands((200,), (200, 9), dtype, "CF"))
    check(*operands((3, 9, 200), (3, 200, 1), dtype, ("padded", "C")))
    a, b, x, y = operands((2, 7, 200), (2, 7, 200), dtype, ("padded", "offset"))
    assert_matches(na.vecdot(a[:, ::-1], b), (x[:, ::-1] * y).sum(-1), signs=False)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_dot_products_of_dense_rows(dtype):
    check_dot_products(dtype)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_weighted_sums_of_dense_rows(dtype):
    for depth, columns in itertools.product((2, 7, 8, 9, 63, 64, 65, 150), (3, 17, 200, 8200)):
        check(*operands((depth,), (depth, columns), dtype, ("strided", "C")))
        check(*operands((columns, depth), (depth,), dtype, ("F", "negative")))


def test_long_dot_products_do_not_drift():
    a, b = na.full((64, 300_001), 0.1, "float32"), na.ones(300_001, "float32")
    expected = np.full(64, float(np.float32(0.1)) * 300_001)
    assert_matches(a @ b, expected, dtype="float32", ulps=2)
    assert_matches(b @ a.T.compact(), expected, dtype="float32", ulps=2)


def test_an_infinity_anywhere_in_a_dot_product_is_its_result():
    x, ones = np.ones((300, 300), "float32"), na.ones(300, "float32")
    np.fill_diagonal(x, np.inf)
    assert_matches(na.asarray(x) @ ones, np.full(300, np.inf, "float32"))
    assert_matches(ones @ na.asarray(x), np.full(300, np.inf, "float32"))
    for row in na.asarray(x[::13]):
        assert_matches(na.ones((5, 300), "float32") @ row, np.full(5, np.inf, "float32"))


@pytest.mark.skipif(sys.platform != "linux", reason="needs mprotect")
def test_edge_tiles_read_nothing_past_the_operands():
    run_python("from tests.cpu.test_matmul_cpu import check_at_page_ends as check; check()")


def check_at_page_ends():
    def before_a_locked_page(values):
        size = -(-values.nbytes // mmap.PAGESIZE) * mmap.PAGESIZE
        memory = np.frombuffer(mmap.mmap(-1, size + mmap.PAGESIZE), np.uint8)
        end = ctypes.c_void_p(memory.ctypes.data + size)
        assert ctypes.CDLL(None).mprotect(end, ctypes.c_size_t(mmap.PAGESIZE), 0) == 0
        view = memory[size - values.nbytes : size].view(values.dtype).reshape(values.shape)
        view[...] = values
        return na.from_dlpack(view)

    for rows, depth, columns in [
        (17, 17, 17),
        (7, 500, 131),
        (41, 401, 67),
        (65, 9, 3),
        (65, 2, 13),
    ]:
        x, y = whole_values((rows, depth)), whole_values((depth, columns))
        a, b, out = map(before_a_locked_page, (x, y, np.zeros((rows, columns), "float32")))
        assert_matches(na.matmul(a, b, out=out), x @ y, signs=False)
        assert_matches(a @ before_a_locked_page(x[0]), x @ x[0], signs=False)
        a, b = before_a_locked_page(x.T).T, before_a_locked_page(y.T).T
        assert_matches(a @ b, x @ y, signs=False)


@pytest.mark.parametrize("sharing", [ALWAYS_THREADED, ALWAYS_SHARED], ids=["private", "shared"])
@pytest.mark.parametrize(
    ("dtype", "layouts"),
    [
        *(("float32", pair) for pair in ("CC", "FF", ("strided", "negative"))),
        *itertools.product(["float16", "complex64"], ["CC", "FF"]),
        ("float64", "FF"),
    ],
)
def test_many_blocks_on_many_threads(tune, threads, sharing, dtype, layouts):
    tune(**SMALL_BLOCKS, **sharing)
    for count in (1, 3, 16):
        threads(count)
        check(*operands((113, 801), (801, 147), dtype, layouts))
        check(*operands((3, 55, 70), (3, 70, 147), dtype, layouts))


def check_symmetric(shape, dtype, layout="C"):
    a, x = arrays(shape, dtype, layout, values=whole_values)
    check(a, a.mT, x, x.mT)


@pytest.mark.parametrize("dtype", ["bool", "int16", "float16", "float32", "float64", "complex128"])
def test_a_matrix_times_its_transpose(dtype):
    for shape in [(16, 600), (63, 40), (64, 40), (65, 40), (131, 401), (3, 70, 50), (20, 30_001)]:
        for layout in ("C", "F", "negative", "broadcast"):
            check_symmetric(shape, dtype, layout)


@pytest.mark.parametrize("sharing", [ALWAYS_THREADED, ALWAYS_SHARED], ids=["private", "shared"])
@pytest.mark.parametrize("dtype", ["float16", "float32", "complex64"])
def test_a_symmetric_product_in_many_blocks_on_many_threads(tune, threads, sharing, dtype):
    tune(**SMALL_BLOCKS, **sharing)
    for count, layout in itertools.product((1, 3, 16), "CF"):
        threads(count)
        check_symmetric((213, 801), dtype, layout)


def test_factors_that_only_have_the_layouts_of_a_symmetric_product():
    a, x = arrays((2, 101, 90), values=whole_values)
    for left, right in [(np.s_[0, 1:], np.s_[0, 1:]), (np.s_[0, 1:], np.s_[0, :-1]), (0, 1)]:
        check(a[left], a[right].T, x[left], x[right].T)
    check(a, a[0].T, x, x[0].T)
    check(a[:, None], a.mT, x[:, None], x.mT)


def test_a_symmetric_product_into_any_output_with_special_values():
    x = whole_values((100, 100))
    x[3, 5], x[70, 9] = np.nan, np.inf
    a, expected = na.array(x), (x[:, None] * x).sum(2)
    for out in (*(arrays((100, 100), layout=layout)[0] for layout in WRITEABLE_LAYOUTS), a):
        assert_matches(na.matmul(a, a.T, out=out), expected, signs=False)


def test_a_symmetric_product_has_the_bits_of_the_general_one():
    a, _ = arrays((150, 500))
    assert_matches(a @ a.T, na.asnumpy(a @ a.copy().T))


PRODUCTS = {
    "square": ((301, 803), (803, 517)),
    "batched": ((5, 70, 400), (5, 400, 90)),
    "few rows": ((7, 1100), (1100, 2500)),
    "few columns": ((1100, 1500), (1500, 7)),
    "long depth": ((20, 50_001), (50_001, 30)),
    "batched long depth": ((3, 9, 30_001), (3, 30_001, 11)),
    "matrix by vector": ((1100, 2500), (2500,)),
    "vector by matrix": ((1100,), (1100, 2500)),
}


@pytest.mark.parametrize("name", PRODUCTS)
def test_neither_threads_nor_caches_change_a_bit(tune, threads, name):
    a, b, x, y = operands(*PRODUCTS[name], values=random_values)
    threads(1)
    first = a @ b
    bound = 4 * np.finfo("float32").eps * (abs(x) @ abs(y))
    assert_matches(first, x.astype("float64") @ y, dtype="float32", atol=bound)
    for count, share in [(2, 0.5), (5, 0.05), (16, 2)]:
        threads(count)
        tune(LEVEL2_SHARE=share)
        assert_matches(a @ b, na.asnumpy(first))


@pytest.mark.parametrize("dtype", ["bool", "int32", "float16", "float32", "complex64"])
def test_a_long_depth_is_summed_in_parts(tune, dtype):
    depths, part_depth = [], blocking.part_depth
    tune(part_depth=lambda plan: depths.append(part_depth(plan)) or depths[-1])
    a, b, x, y = operands((2, 9, 20_001), (2, 20_001, 10), dtype)
    if dtype == "bool":  # Otherwise every sum would be true.
        a[:, :5, :-1] = x[:, :5, :-1] = False
    for layout in ("C", "F", "strided"):
        base, view = stored((2, 9, 10), dtype, layout)
        ours, theirs = both(base)
        na.matmul(a, b, out=view(ours))
        view(theirs)[...] = widen(x) @ widen(y)
        assert_matches(ours, theirs, signs=False)
    assert max(depths) < 10_000


def test_any_byte_is_a_true_factor():
    x, y = np.full((9, 20), 2, np.uint8), np.full((20, 9), 4, np.uint8)
    a, b = na.asarray(x).view("bool"), na.asarray(y).view("bool")
    for product in (a @ b, b.T @ a.T):
        assert_matches(product.view("uint8"), np.ones((9, 9), np.uint8))


def test_concurrent_callers_pack_their_own_panels(tune, threads):
    def work(seed):
        x, y = whole_values((90, 500), seed=seed), whole_values((500, 200), seed=seed + 9)
        a, b, expected = na.asarray(x, device="cpu"), na.asarray(y, device="cpu"), x @ y
        return sum(np.array_equal(na.asnumpy(a @ b), expected) for _ in range(100))

    tune(**SMALL_BLOCKS, **ALWAYS_SHARED)
    threads(6)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(4))) == [100] * 4


@pytest.mark.parametrize("name", ["square", "long depth"])
def test_without_room_for_the_workspace_nothing_is_written(threads, name):
    threads(4)
    a, b, x, y = operands(*PRODUCTS[name])
    out, limit = na.full((x @ y).shape, 7, "float32"), na.cpu.memory_stats()["limit"]
    na.cpu.empty_cache()
    na.cpu.set_memory_limit(1)
    try:
        with pytest.raises(na.OutOfMemoryError):
            na.matmul(a, b, out=out)
    finally:
        na.cpu.set_memory_limit(limit)
    assert_matches(out, np.full(out.shape, 7, "float32"))


@pytest.mark.parametrize(
    ("triple", "features", "lanes", "vectors", "masked"),
    [
        ("x86_64-linux-gnu", "+avx2,+avx512f,+avx512bw", 16, 4, True),
        ("x86_64-linux-gnu", "+avx2,-avx512f", 8, 2, True),
        ("x86_64-linux-gnu", "", 4, 2, False),
        ("aarch64-linux-gnu", "+neon", 4, 4, False),
        ("arm64-apple-darwin", "", 4, 4, False),
    ],
)
def test_the_tile_follows_the_processor(monkeypatch, triple, features, lanes, vectors, masked):
    monkeypatch.setattr(processor, "identity", lambda: (triple, "generic", features))
    monkeypatch.setattr(processor, "vector_registers", processor.vector_registers.__wrapped__)
    tile = tile_for(np.dtype("float32"))
    assert (tile.lanes, tile.vectors, tile.masked) == (lanes, vectors, masked)
    # The sums, a row of the right panel and one left value all stay in registers.
    assert tile.rows * tile.vectors + tile.vectors + 1 <= tile.registers


def check_this_processor():
    for dtype in ("float32", "int16"):
        check_every_tile(dtype)
    check_dot_products("float32")
    for dtype, layouts in [("float32", "FF"), ("float16", "CC"), ("complex64", "CC")]:
        check(*operands((113, 801), (801, 147), dtype, layouts))
        check(*operands((99, 5, 4), (99, 4, 7), dtype, layouts))
    check_symmetric((113, 801), "float32")
    if sys.platform == "linux":
        check_at_page_ends()


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="needs x86")
@pytest.mark.parametrize(
    ("name", "features", "registers"),
    [
        ("haswell", "+avx2,+fma,+f16c", (32, 16)),
        ("generic", "", (16, 16)),
        ("generic", "", (16, 32)),  # NEON's tile, in instructions that run here.
    ],
    ids=["avx2", "generic", "neon tile"],
)
def test_the_kernels_of_other_processors(name, features, registers):
    if features and not processor.has("avx2"):
        pytest.skip("needs AVX2")
    run_python(
        f"""
        from numbarray.cpu._kernels import processor
        from tests.cpu.test_matmul_cpu import check_this_processor

        assert processor.vector_registers()[0] == {registers[0]}
        processor.vector_registers = lambda: {registers}
        check_this_processor()
        """,
        NUMBA_CPU_NAME=name,
        NUMBA_CPU_FEATURES=features,
    )

"""Each tier of the GPU's matrix product, forced in turn, and the choice between them."""

import itertools

import numpy as np
import pytest

import numbarray as na
from numbarray._ops.matmul import matmul
from numbarray.cuda._matmul import AMPERE, HOPPER, PORTABLE

from ..api.math.test_matmul import check, operands
from ..helpers import LAYOUTS, WRITEABLE_LAYOUTS, assert_matches, both, stored, widen
from .offline import specs_of

TIERS = [
    (HOPPER, "float64"),  # The second tier's kernel, with Hopper's taller instruction.
    *((HOPPER, dtype) for dtype in ("float16", "bfloat16", "float32")),
    *((AMPERE, dtype) for dtype in ("float16", "bfloat16", "float64")),
    *((PORTABLE, dtype) for dtype in ("float16", "float32", "float64")),
]
ORDERS = ["CC", "CF", "FC", "FF"]


each_tier = pytest.mark.parametrize(("tier", "dtype"), TIERS)


def split_product(a, b):
    return matmul(a, b, tier=HOPPER)


@pytest.mark.simulate
@pytest.mark.parametrize(
    ("tier", "left", "right", "dtype", "layouts"),
    [
        (HOPPER, (3, 24, 136), (136, 64), "float16", "CC"),
        (HOPPER, (65, 16), (16, 8), "float16", "CC"),
        (HOPPER, (17, 9), (9, 70), "bfloat16", "FF"),
        (HOPPER, (17, 70), (70, 9), "float32", "CF"),
        (AMPERE, (17, 70), (70, 32), "float16", "CC"),
        (AMPERE, (9, 20), (20, 35), "bfloat16", "FF"),
        (AMPERE, (16, 18), (18, 33), "float64", "CC"),
        (AMPERE, (9, 5), (5, 10), "float64", "FF"),
        (HOPPER, (8, 1030), (1030, 8), "float16", "CF"),
    ],
)
def test_each_kernel(device, tier, left, right, dtype, layouts):
    check(*operands(left, right, dtype, layouts), None if device == "cpu" else tier)


@pytest.mark.simulate
@pytest.mark.parametrize(
    ("left", "right", "dtype", "layouts"),
    [
        ((3, 530), (530, 130), "float32", "CC"),
        ((2, 129, 260), (260, 5), "int32", "CF"),
    ],
)
def test_a_few_rows_or_columns(device, left, right, dtype, layouts):
    check(*operands(left, right, dtype, layouts))


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", ["float32", "int8", "bool"])
def test_a_few_rows_in_any_layout(device, dtype):
    for layouts in zip(LAYOUTS, LAYOUTS[::-1], strict=True):
        check(*operands((7, 1100), (1100, 300), dtype, layouts))
        check(*operands((3, 200, 333), (3, 333, 13), dtype, layouts))


@pytest.mark.gpu
@pytest.mark.parametrize("layouts", ORDERS)
@each_tier
def test_edges_of_small_tiles(device, tier, dtype, layouts):
    for rows, depth, columns in [
        *itertools.product([9, 64, 129], [1, 63, 64, 65, 200], [8, 63, 136]),
        *((72, depth, 72) for depth in (15, 16, 17, 128, 192, 256, 320, 576, 1023)),
    ]:
        check(*operands((rows, depth), (depth, columns), dtype, layouts), tier)


@pytest.mark.gpu
@pytest.mark.parametrize("layouts", ORDERS)
@each_tier
def test_edges_of_large_tiles(device, tier, dtype, layouts):
    for rows, depth, columns in [
        (2048, 520, 2048),
        (2041, 333, 4087),
        (1400, 72, 1416),
        *((2, 1000, 9001), (33, 1000, 16_500), (64, 200, 33_000)),
    ]:
        a, b, x, y = operands((rows, depth), (depth, columns), dtype, layouts)
        assert_matches(
            matmul(a, b, tier=tier),
            x.astype(np.float32) @ y.astype(np.float32),
            dtype=dtype,
            signs=False,
        )


@pytest.mark.gpu
@each_tier
def test_layouts_of_factors(device, tier, dtype):
    for layouts in zip(LAYOUTS, LAYOUTS[::-1], strict=True):
        check(*operands((72, 40), (40, 136), dtype, layouts), tier)
        check(*operands((3, 24, 16), (3, 16, 16), dtype, layouts), tier)


@pytest.mark.gpu
@each_tier
def test_a_dense_factor_at_any_address(device, tier, dtype):
    a, b, x, y = operands((64 * 64 + 8,), (64, 64), dtype)
    for first in range(9):
        rows = slice(first, first + 64 * 64)
        check(a[rows].reshape(64, 64), b, x[rows].reshape(64, 64), y, tier)
        check(b, a[rows].reshape(64, 64), y, x[rows].reshape(64, 64), tier)


@pytest.mark.gpu
@each_tier
def test_batches(device, tier, dtype):
    for left, right in [
        ((300, 40, 72), (300, 72, 24)),
        ((40, 72), (5, 72, 33)),
        ((2, 1, 33, 17), (1, 3, 17, 40)),
        ((4, 1, 16, 24), (4, 3, 24, 16)),
    ]:
        check(*operands(left, right, dtype), tier)
    a, b, x, y = operands((6, 4, 16, 24), (6, 4, 24, 16), dtype)
    check(a[::2, 1:], b[3:, :3], x[::2, 1:], y[3:, :3], tier)


@pytest.mark.gpu
@each_tier
def test_a_long_inner_axis_is_summed_in_a_fixed_order(device, tier, dtype):
    for left, right in [((24, 20_001), (20_001, 40)), ((3, 130, 4096), (4096, 16))]:
        check(*operands(left, right, dtype), tier)
    a = na.asarray(np.random.default_rng(0).standard_normal((64, 50_000))).astype(dtype)
    assert len({na.asnumpy(matmul(a, a.T, tier=tier)).tobytes() for _ in range(5)}) == 1


@pytest.mark.gpu
@each_tier
def test_out_is_written_and_nothing_beside_it(device, tier, dtype):
    for depth, layout in itertools.product([40, 2048], WRITEABLE_LAYOUTS):
        a, b, x, y = operands((2, 48, depth), (depth, 64), dtype)
        base, view = stored((2, 48, 64), dtype, layout)
        ours, theirs = both(base)
        matmul(a, b, view(ours), tier)
        view(theirs)[...] = widen(x) @ widen(y)
        assert_matches(ours, theirs, signs=False)


@pytest.mark.gpu
@each_tier
def test_a_factor_of_another_dtype(device, tier, dtype):
    a, b, x, y = operands((72, 40), (40, 136), dtype)
    check(a, b.astype("int8"), x, y, tier)


@pytest.mark.gpu
@each_tier
def test_nan_and_infinity_reach_only_their_rows_and_columns(device, tier, dtype):
    x, y = np.ones((200, 70), np.float32), np.ones((70, 300), np.float32)
    x[199, 69], x[0, 0], y[69, 290], y[3, 4], y[69, 7] = np.inf, np.nan, -np.inf, np.inf, 0
    product = matmul(na.asarray(x).astype(dtype), na.asarray(y).astype(dtype), tier=tier)
    assert_matches(product, (x[:, :, None] * y).sum(axis=1), dtype=dtype)


@pytest.mark.gpu
@each_tier
def test_a_product_runs_when_its_workspace_does_not_fit(device, tier, dtype, memory):
    a, b, x, y = operands((201, 4097), (4097, 99), dtype)
    out = na.empty((201, 99), dtype)
    memory.empty_cache()
    memory.set_memory_limit(memory.memory_allocated())
    try:
        matmul(a, b, out, tier)
    finally:
        memory.set_memory_limit(None)
    assert_matches(out, x.astype(np.float32) @ y.astype(np.float32), dtype=dtype, signs=False)


def any_finite_floats(shape, exponents):
    rng = np.random.default_rng(0)
    sign, fraction = rng.integers(0, 2, shape) << 31, rng.integers(0, 2**23, shape)
    return (sign | rng.integers(*exponents, shape) << 23 | fraction).astype("u4").view("f4")


@pytest.mark.gpu
@pytest.mark.parametrize("exponents", [(0, 1), (0, 30), (30, 220), (220, 255), (0, 255)])
def test_the_identity_changes_no_bit_of_a_split_factor(device, exponents):
    x = any_finite_floats((300, 300), exponents)
    a, identity = na.asarray(x), na.eye(300, dtype="float32")
    assert_matches(split_product(a, identity), x, signs=False)
    assert_matches(split_product(identity, a), x, signs=False)


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("exponents", "scale"),
    [((0, 20), 2.0**100), ((40, 80), 2.0**-75), ((235, 255), 2.0**-100), ((180, 200), 2.0**65)],
    ids=["from subnormal", "to subnormal", "from huge", "to infinite"],
)
def test_split_products_underflow_and_overflow_as_float32_does(device, exponents, scale):
    x, y = any_finite_floats((300, 300), exponents), np.float32(scale) * np.eye(300, dtype="f4")
    assert_matches(split_product(na.asarray(x), na.asarray(y)), x * np.float32(scale), signs=False)


@pytest.mark.gpu
def test_split_sums_overflow_only_where_float32_does(device):
    largest = np.finfo(np.float32).max
    x = np.zeros((130, 130), np.float32)
    x[0, 0], x[1, :2], x[2, :2], x[129] = largest, largest, (largest, -largest), 2.0**95
    expected = np.repeat(x.sum(axis=1, keepdims=True), 130, axis=1)
    assert_matches(
        split_product(na.asarray(x), na.ones((130, 130), "float32")), expected, signs=False
    )


@pytest.mark.integration
@pytest.mark.gpu
@pytest.mark.parametrize("shape", [(1024, 1024, 1024), (2047, 128, 2049), (512, 9000, 512)])
@pytest.mark.parametrize("kind", ["normal", "positive", "scaled depth", "scaled lines"])
def test_float32_is_as_accurate_as_cublas(device, shape, kind):
    torch = pytest.importorskip("torch")
    torch.set_float32_matmul_precision("highest")
    (rows, depth, columns), rng = shape, np.random.default_rng(0)
    x, y = rng.standard_normal((rows, depth)), rng.standard_normal((depth, columns))
    if kind == "positive":
        x, y = abs(x), abs(y)
    elif kind == "scaled depth":
        scale = 2.0 ** rng.integers(-40, 40, depth)
        x, y = x * scale, y / scale[:, None]
    elif kind == "scaled lines":
        x, y = (
            x * 2.0 ** rng.integers(-40, 40, (rows, 1)),
            y * 2.0 ** rng.integers(-40, 40, columns),
        )
    a, b = (na.asarray(factor.astype(np.float32)) for factor in (x, y))
    ours, s, t = map(torch.from_dlpack, (a @ b, a, b))
    exact, bound = s.double() @ t.double(), s.double().abs() @ t.double().abs()
    our_error, their_error = (float(((c - exact).abs() / bound).max()) for c in (ours, s @ t))
    assert our_error <= their_error


def families(left, right, dtype, **card):
    specs = specs_of(lambda: na.empty(left, dtype) @ na.empty(right, dtype), **card)
    return [type(spec).__name__.removesuffix("Spec") for spec in specs]


SQUARE = (4096, 4096)


@pytest.mark.parametrize(
    ("left", "right", "dtype", "card", "expected"),
    [
        (SQUARE, SQUARE, "float16", "H100", ["HopperMatmul"]),
        ((4097, 4097), (4097, 4097), "bfloat16", "H100", ["Elementwise", "HopperMatmul"]),
        (SQUARE, SQUARE, "float32", "H100", ["Elementwise", "HopperMatmul", "Matmul"]),
        (SQUARE, SQUARE, "float64", "H100", ["AmpereMatmul"]),
        (SQUARE, SQUARE, "int32", "H100", ["Matmul"]),
        (SQUARE, SQUARE, "float32", "H20", ["Matmul"]),
        (SQUARE, SQUARE, "float16", "RTX 4090", ["AmpereMatmul"]),
        (SQUARE, SQUARE, "float32", "RTX 4090", ["Matmul"]),
        (SQUARE, SQUARE, "float16", "B200", ["AmpereMatmul"]),
        (SQUARE, SQUARE, "float16", "T4", ["Matmul"]),
        ((64, 64), (64, 64), "float16", "H100", ["Matmul"]),
        ((64, 10**6), (10**6, 64), "float32", "H100", ["Matmul", "Reduce"]),
        ((9999, 16, 16), (9999, 16, 16), "float32", "H100", ["SmallMatmul"]),
        (SQUARE, (4096,), "float32", "H100", ["Reduce"]),
    ],
)
def test_the_card_dtype_and_shape_choose_the_kernels(left, right, dtype, card, expected):
    assert families(left, right, dtype, card=card) == expected


@pytest.mark.parametrize(
    ("left", "right"),
    [(SQUARE, SQUARE), ((1024, 1024), (1024, 1024)), ((1024, 1024), (16, 1024, 1024))],
)
def test_the_parts_of_a_split_take_one_and_a_half_times_the_factors(left, right):
    def program():
        a, b = na.empty(left, "float32"), na.empty(right, "float32")
        with na.track_memory() as trace:
            product = a @ b
        taken = sum(allocation.nbytes for allocation in trace.allocations)
        assert taken - product.nbytes == 1.5 * (a.nbytes + b.nbytes)

    specs_of(program)

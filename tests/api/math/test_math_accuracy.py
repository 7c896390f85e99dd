"""The hard cases of the functions that the CPU computes by its own approximations."""

import numpy as np
import pytest

import numbarray as na

from ...helpers import INTEGERS, assert_matches, both, random_values, run_python

WIDTHS = ["float32", "float64"]
TRIGONOMETRIC = ["tan", "asin", "acos", "atan"]
HYPERBOLIC = ["sinh", "cosh", "asinh", "acosh", "atanh"]


def everywhere(dtype, seed=0):
    return random_values(20_000, f"uint{dtype[-2:]}", seed).view(dtype)


def check(name, *operands, ulps=4):
    expected = getattr(np, name)(*(x.astype(np.longdouble) for x in operands))
    result = getattr(na, name)(*map(na.asarray, operands))
    assert_matches(result, expected, dtype=operands[0].dtype, ulps=ulps, inputs=operands)


@pytest.mark.parametrize("name", [*TRIGONOMETRIC, *HYPERBOLIC, "log2", "log10"])
def test_float64_over_its_whole_range(device, name):
    spans = [np.linspace(-limit, limit, 20_001) for limit in (1, 3, 711)]
    check(name, np.concatenate([everywhere("float64"), *spans]))


@pytest.mark.parametrize("dtype", WIDTHS)
@pytest.mark.parametrize("name", ["sin", "cos", "tan"])
def test_angles_next_to_multiples_of_a_right_angle(device, name, dtype):
    counts = np.concatenate([np.arange(50_000), 1.001 ** np.arange(10_000, 30_000) // 1])
    check(name, (counts * (np.pi / 2)).astype(dtype))


@pytest.mark.parametrize("dtype", WIDTHS)
def test_a_huge_angle_does_not_change_its_neighbours(device, dtype):
    values = random_values(3000, dtype)
    alone, values[::700] = na.asnumpy(na.sin(na.asarray(values.copy()))), 1e30
    check("sin", values)
    a, is_small = na.asarray(values.copy()), values < 1e30
    fused = na.fuse(lambda x: na.sin(x * 1) + 0)(a)
    na.sin(a, out=a)
    assert_matches(a[is_small], alone[is_small])
    assert_matches(fused, na.asnumpy(a))


@pytest.mark.parametrize("dtype", WIDTHS)
@pytest.mark.parametrize("name", ["atan2", "hypot", "pow"])
def test_pairs_over_their_whole_range(device, name, dtype):
    x, y = everywhere(dtype), everywhere(dtype, seed=1)
    # Quiet NaNs, since C's functions may treat the others differently.
    x, y = (np.where(np.isnan(each), np.nan, each) for each in (x, y))
    check(name, x, y)
    check(name, x, x * random_values(x.size, dtype))
    check(name, random_values(x.size, dtype), np.rint(30 * random_values(x.size, dtype, seed=1)))


@pytest.mark.parametrize("dtype", WIDTHS)
def test_powers_near_the_ends_of_the_range(device, dtype):
    bases = np.exp(random_values(20_000, dtype) * np.geomspace(1e-6, 10, 20_000, dtype=dtype))
    reach = np.log(np.finfo(dtype).max) * np.linspace(-1.2, 1.1, 20_000, dtype=dtype)
    check("pow", bases, np.nan_to_num(reach / np.log(bases)))


@pytest.mark.parametrize("dtype", WIDTHS)
def test_large_powers_of_bases_near_the_root_of_two(device, dtype):
    """There the CPU's series for the logarithm is at its worst."""
    bases = np.linspace(1.3, 1.5, 200_000, dtype=dtype)
    reach = np.log(np.finfo(dtype).max) * np.resize(np.array([0.7, -0.95, 0.99], dtype), bases.size)
    for x in (bases, bases / 2):
        check("pow", x, reach / np.log(x))


def test_a_first_power_is_exact_on_the_cpu():
    every_fraction = np.arange(0x3F000000, 0x40000000, dtype="uint32").view("float32")
    for x in (every_fraction, everywhere("float32")):
        a = na.asarray(x, device="cpu")
        assert_matches(a ** na.ones_like(a), x)


@pytest.mark.parametrize("dtype", WIDTHS)
def test_results_that_people_expect_to_be_exact_on_the_cpu(dtype):
    def ours(name, *operands):
        return getattr(na, name)(*(na.asarray(x, dtype, device="cpu") for x in operands)).tolist()

    most = 2 ** (np.finfo(dtype).nmant + 1)
    pairs = [(x, y) for x in range(-99, 100) for y in range(54) if abs(x**y) <= most]
    assert ours("pow", *zip(*pairs, strict=True)) == [x**y for x, y in pairs]
    assert ours("pow", np.arange(999) ** 2, 0.5) == list(range(999))
    twos, tens = range(-149, 128), range(-37, 39)
    assert ours("exp2", twos) == [2.0**n for n in twos]
    assert ours("log2", [2.0**n for n in twos]) == list(twos)
    assert ours("log10", [float(f"1e{n}") for n in tens]) == list(tens)
    assert ours("hypot", [3, 5, 0], [4, 12, 0.1]) == [5, 13, np.dtype(dtype).type(0.1)]

    turns = np.arange(-8, 9) * (np.pi / 2)
    assert ours("cos", turns[::2]) == [1, -1] * 4 + [1]
    assert ours("sin", turns[1::2]) == [1, -1] * 4
    angles = np.array([1, 2, 4, 2, 3, 4], dtype) * np.dtype(dtype).type(np.pi / 4)
    found = ours("atan", [1]) + ours("asin", [1]) + ours("acos", [-1, 0])
    assert found + ours("atan2", [1, 0], [-1, -1]) == angles.tolist()


@pytest.mark.parametrize("dtype", WIDTHS)
def test_sines_stay_within_one_on_the_cpu(dtype):
    angles = na.linspace(-1e-3, 1e-3, 200_001, dtype=dtype, device="cpu")
    assert float(na.cos(angles).max()) == float(na.sin(angles + np.pi / 2).max()) == 1


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integer_division_next_to_whole_quotients(device, dtype):
    bits = 8 * np.dtype(dtype).itemsize
    shifts = np.sort(random_values(20_000, "uint8") % bits).astype(dtype)
    near = random_values(20_000, dtype) >> shifts
    b, y = both(random_values(20_000, dtype, seed=1) >> np.random.default_rng(0).permuted(shifts))
    for step in np.array([-1, 0, 1]).astype(dtype):
        a, x = both(near // y * y + step)
        assert_matches(a // b, x // y)
        assert_matches(a % b, x % y)


def test_a_processor_without_fused_products():
    code = """
        import numpy as np
        from tests.api.math.test_math_accuracy import check
        for x in (np.linspace(0.001, 30, 999, dtype=dtype) for dtype in "fd"):
            check("sin", x), check("asin", x / 30), check("log10", x), check("pow", x, x)
    """
    run_python(code, NUMBA_CPU_NAME="generic")


@pytest.mark.parametrize("dtype", WIDTHS)
@pytest.mark.parametrize("odd_base", [0, -2, 1e-40, np.inf, np.nan])
def test_an_odd_base_does_not_change_the_powers_beside_it(device, dtype, odd_base):
    bases, exponents = np.exp(random_values(3000, dtype)), 9 * random_values(3000, dtype, seed=1)
    alone = na.asnumpy(na.asarray(bases.copy()) ** na.asarray(exponents))
    bases[::300] = odd_base
    check("pow", bases, exponents)
    is_same = np.arange(3000) % 300 != 0
    assert_matches((na.asarray(bases) ** na.asarray(exponents))[is_same], alone[is_same])


@pytest.mark.parametrize("dtype", WIDTHS)
def test_powers_of_plain_bases_with_extreme_exponents(device, dtype):
    near_one = 1 + np.arange(-2, 3) * np.finfo(dtype).eps
    bases = np.array([2.0**-126, 0.5, *near_one, 3, np.finfo(dtype).max], dtype)
    sizes = np.array([0, np.finfo(dtype).smallest_subnormal, 1e9, np.finfo(dtype).max], dtype)
    check("pow", *(x.ravel() for x in np.meshgrid(bases, np.concatenate([sizes, -sizes]))))


@pytest.mark.parametrize("name", ["exp", "sin"])
@pytest.mark.parametrize("columns", [1, 63, 64, 65, 127, 128, 129, 577])
def test_a_result_does_not_depend_on_the_layout_on_the_cpu(name, columns):
    function = getattr(na, name)
    a = na.asarray(random_values((5, 2 * columns + 1), "float32"), device="cpu")
    dense = na.asnumpy(function(a))
    for key in np.s_[:, :columns], np.s_[:, 1::2], np.s_[:, ::-1], np.s_[0, ::3]:
        assert_matches(function(a[key]), dense[key])

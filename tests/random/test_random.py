"""The random streams are Philox's, and the distributions and their arguments are NumPy's."""

import copy
import math
import pickle
import re
import struct
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import numbarray as na
from numbarray._planning import random as plans
from numbarray.random import default_rng

from .. import numpy_backend
from ..helpers import assert_matches, fetch
from ..hosting import on_device, through_host

pytestmark = pytest.mark.usefixtures("device")

# The known answers of Random123, by Philox's authors: the counter, the key and the result.
PUBLISHED = [
    ("00000000 " * 4, "00000000 " * 2, "6627e8d5 e169c58d bc57ac4c 9b00dbd8"),
    ("ffffffff " * 4, "ffffffff " * 2, "408f276d 41c83b0e a20bc7c6 6d5451fd"),
    (
        "243f6a88 85a308d3 13198a2e 03707344",
        "a4093822 299f31d0",
        "d16cfe09 94fdcceb 5001e420 24126ea1",
    ),
]


def as_bytes(words):
    return b"".join(struct.pack("<I", int(word, 16)) for word in words.split())


def philox(counter, key):
    """The reference, on Python's integers."""
    x = [counter >> shift & 0xFFFFFFFF for shift in (0, 32, 64, 96)]
    for step in range(10):
        keys = (key + step * 0x9E3779B9) % 2**32, ((key >> 32) + step * 0xBB67AE85) % 2**32
        first, second = divmod(x[0] * 0xD2511F53, 2**32), divmod(x[2] * 0xCD9E8D57, 2**32)
        x = [second[0] ^ x[1] ^ keys[0], second[1], first[0] ^ x[3] ^ keys[1], first[1]]
    return sum(word << 32 * place for place, word in enumerate(x))


class Reference:
    """The first draw of a seed, as the manual describes it."""

    def __init__(self, seed, size, width):
        self.key, self.draw = np.random.SeedSequence(seed).generate_state(2, np.uint64).tolist()
        self.size, self.width, self.lanes = size, width, 128 // width
        self.run = -(-size // (32 * self.lanes)) * 32

    def bits(self, position, lane=0):
        return philox(self.draw << 64 | position, self.key) >> lane * self.width & 2**self.width - 1

    def words(self):
        return [self.bits(i % self.run, i // self.run) for i in range(self.lanes * self.run)]

    def below(self, span):
        for position, word in enumerate(self.words()[: self.size]):
            while word * span % 2**self.width < 2**self.width % span:
                position += 2**48
                word = self.bits(position)
            yield word * span >> self.width


def assert_equally_likely(labels, kinds):
    """Pearson's statistic is within five of its standard deviations."""
    counts = np.unique(np.asarray(labels), return_counts=True, axis=0)[1]
    assert len(counts) == kinds
    assert_frequencies(counts, np.full(kinds, 1 / kinds))


def assert_frequencies(counts, probabilities):
    expected, freedom = np.sum(counts) * np.asarray(probabilities), len(counts) - 1
    assert np.sum((counts - expected) ** 2 / expected) < freedom + 5 * math.sqrt(2 * freedom)


@pytest.mark.simulate
def test_philox_gives_the_published_vectors(device):
    for counter, key, answer in (map(as_bytes, vector) for vector in PUBLISHED):
        numbers = (int.from_bytes(part, "little") for part in (counter, key))
        assert philox(*numbers).to_bytes(16, "little") == answer
        out = na.empty((2, 32), na.uint64)
        (position,) = struct.unpack("<q", counter[:8])
        call = plans.runs_call(plans.words(out.dtype), out.ravel()._layout)
        call.launch(out, position, counter[8:], key)
        assert na.asnumpy(out)[:, 0].tobytes() == answer


@pytest.mark.parametrize("size", [1, 127, 128, 129, 9001])
@pytest.mark.parametrize(("dtype", "width", "digits"), [("float32", 32, 24), ("float64", 64, 53)])
def test_uniform_numbers_are_the_top_bits(size, dtype, width, digits):
    words = Reference(7, size, width).words()[:size]
    expected = np.array([(word >> width - digits) / 2**digits for word in words], dtype)
    assert_matches(default_rng(7).random(size, dtype), expected)


def test_scaling_rounds_twice_as_in_numpy():
    fractions = na.asnumpy(default_rng(1).random((50, 3)))
    assert_matches(default_rng(1).uniform(0.1, 7.3, (50, 3)), 0.1 + (7.3 - 0.1) * fractions)
    high = np.array([1.5, 7.3, 9])
    assert_matches(default_rng(1).uniform(0.1, high, (50, 3)), 0.1 + (high - 0.1) * fractions)
    assert_matches(na.random.RandomState(1).uniform(3, 0.1, (50, 3)), 3 + (0.1 - 3) * fractions)


@pytest.mark.parametrize(
    ("low", "span", "dtype"),
    [
        *((0, 1, "int64"), (-5, 1000, "int64"), (0, 2**31 + 1, "int64"), (9, 2**32, "int64")),
        *((0, 2**32 + 1, "int64"), (-(2**63), 2**63 + 1, "int64"), (-(2**63), 2**64, "int64")),
        *((5, 3 * 2**62, "uint64"), (-128, 256, "int8"), (0, 2, "bool")),
    ],
)
def test_integers_reject_what_would_bias_them(low, span, dtype):
    reference = Reference(3, 300, 32 if span <= 2**32 else 64)
    expected = np.array([low + step for step in reference.below(span)], dtype)
    assert_matches(default_rng(3).integers(low, low + span, 300, dtype), expected)
    assert_matches(default_rng(3).integers(low, low + span - 1, 300, dtype, True), expected)
    if span > 2**32:
        lows = na.full(300, low, dtype)
        assert_matches(default_rng(3).integers(lows, low + span, dtype=dtype), expected)


def box_muller(seed, size, width):
    reference = Reference(seed, size, width)
    words = np.array(reference.words(), np.uint64).reshape(-1, 2, reference.run)
    first, second = words[:, 0], words[:, 1]
    if width == 32:
        u = ((first + 0.5) / 2**32).astype(np.float32)
        angle = (second & 2**32 - 4 | 2).astype(np.int32) * (math.pi / 2**33)
    else:
        u, angle = 1 - (first >> 11) / 2**53, ((second >> 11) / 2**53 - 0.5) * (math.pi / 2)
    radius = np.sqrt(-2 * np.log(u.astype(float))) * np.where(second & 2, -1, 1)
    cosine, sine = np.cos(angle), np.sin(angle)
    pairs = np.where(second & 1, [sine, cosine], [cosine, sine]) * radius
    return pairs.swapaxes(0, 1).ravel()[:size], np.stack([u, u], 1).ravel()[:size]


def test_normal_numbers_are_box_and_mullers():
    expected, _ = box_muller(5, 5000, 64)
    assert_matches(default_rng(5).standard_normal(5000), expected, ulps=4)
    # The kernel rounds a word to float32 before it adds the half, and the reference afterwards.
    expected, u = box_muller(5, 5000, 32)
    actual = fetch(default_rng(5).standard_normal(5000, na.float32), (5000,), na.float32)
    from_u = np.spacing(u) / u / np.sqrt(-2 * np.log(u))
    assert np.all(abs(actual - expected) <= 4 * np.spacing(abs(actual)) + from_u)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_normal_numbers_have_the_right_shape_and_independent_runs(dtype):
    x = na.asnumpy(default_rng(0).standard_normal(1 << 20, dtype))
    edges = [-np.inf, *np.arange(-4, 4.1, 0.25), np.inf]
    probabilities = np.diff([math.erf(edge / math.sqrt(2)) / 2 for edge in edges])
    assert_frequencies(np.histogram(x, edges)[0], probabilities)
    quarters = x.reshape(4, -1)
    assert np.all(abs(np.corrcoef([*quarters, *quarters**2]) - np.eye(8)) < 5 / 2**9)


@pytest.mark.simulate
def test_small_draws_are_the_same_on_every_device(device):
    def draws(place):
        rng = default_rng(11)
        return (
            rng.random(5, na.float32, device=place),
            rng.uniform(0.1, 7.3, 3, device=place),
            rng.integers(3 * 2**30, size=9, device=place),
            rng.integers([1, 2], [[5], [2**62 + 1]], device=place),
            rng.standard_normal(70, na.float32, device=place),
        )

    *exact, normal = zip(draws(device), map(na.asnumpy, draws("cpu")), strict=True)
    for actual, expected in exact:
        assert actual.device == device
        assert_matches(actual, expected)
    assert_matches(*normal, ulps=4)


def test_the_stream_does_not_depend_on_the_threads(threads):
    results = []
    for count in (1, 3):
        threads(count)
        results.append(na.asnumpy(default_rng(2).random(3_000_001, na.float32, device="cpu")))
    assert_matches(default_rng(2).random(3_000_001, na.float32), results[0])
    assert results[0].tobytes() == results[1].tobytes()


def test_a_draw_of_floats_is_one_launch_and_stays_on_the_device():
    rng, before = default_rng(0), na.kernel_stats()["launched"]
    with on_device():
        drawn = rng.standard_normal((7, 11), na.float32), rng.normal(1, 2, 9), rng.random(())
    assert na.kernel_stats()["launched"] - before == 3
    assert all(x.flags.c_contiguous and x.flags.writeable for x in drawn)


@pytest.mark.parametrize("method", ["random", "standard_normal"])
@pytest.mark.parametrize("shape", [(), (0, 3), (5, 7), (16, 16)])
def test_out_gets_the_same_numbers_and_nothing_beside_it_changes(method, shape):
    expected, size = na.asnumpy(getattr(default_rng(4), method)(shape)), math.prod(shape)
    whole = na.full(size + 2, 9.0)
    out = whole[1:-1].reshape(shape)
    assert getattr(default_rng(4), method)(out=out) is out
    assert_matches(whole, np.concatenate([[9], expected.ravel(), [9]]))
    assert_matches(getattr(default_rng(4), method)(shape[::-1], out=out.T), expected.T)


def test_array_parameters_broadcast():
    loc, scale = np.array([[0], [100]]), [1.0, 0.0, 3.0]
    standard = na.asnumpy(default_rng(6).standard_normal((2, 3)))
    assert_matches(default_rng(6).normal(na.asarray(loc), scale), loc + scale * standard)
    low, high = np.array([[-3], [2]]), np.array([3, 4, 8])
    drawn = fetch(default_rng(6).integers(low, high, (3000, 2, 3), na.int8), (3000, 2, 3), na.int8)
    for (i, j), span in np.ndenumerate(high - low):
        assert drawn[:, i, j].min() == low[i, 0]
        assert drawn[:, i, j].max() == high[j] - 1
        if span > 1:
            assert_equally_likely(drawn[:, i, j], span)
    top = na.asarray([2**64 - 1], na.uint64)
    assert default_rng(6).integers(top, 2**64, dtype=na.uint64).tolist() == [2**64 - 1]
    assert_equally_likely(default_rng(6).integers(na.full(9000, 3 * 2**61)) % 3, 3)


CALLS = [
    "random()", "random(np.int8(3))", "random((2, 0))", "random(-1)", "random(2.0)",
    "random(2, 'float16')", "random(2, int)", "standard_normal([2, 3], 'f4')",
    "random(out=xp.empty(3, 'float32'))", "random(out=xp.empty(6)[::2])",
    "random(4, out=xp.empty(3))", "random(out=xp.broadcast_to(xp.empty(3), 3))",
    "uniform(2, 1)", "uniform(0, np.inf)", "uniform([0, np.nan])", "uniform([0, 1], 2, 3)",
    "uniform([[0], [1]], 2, 2)", "uniform(1j)", "uniform(np.float32(1), xp.asarray(2))",
    "normal(0, -1)", "normal(0, [1, -1])", "normal([0, 1], size=(3, 2))", "normal([])",
    "integers(0)", "integers(3, 3)", "integers(3, 3, endpoint=True)", "integers(0, size=0)",
    "integers(1e3, size=2)", "integers(257, dtype='uint8')", "integers(-1, 5, dtype='uint8')",
    "integers(3, dtype=bool)", "integers(5, dtype=float)", "integers([1, 5], 5)",
    "integers([1, 300], dtype='int8')", "integers([1, 2], size=(3, 2))", "integers(2**63 + 1)",
    "permutation(0)", "permutation(np.int8(4))", "permutation([1.5, 2])", "permutation(2.5)",
    "permutation(xp.ones((2, 3)), 2)", "shuffle(xp.ones(()))", "shuffle(xp.ones((0, 2)))",
    "shuffle(xp.broadcast_to(xp.ones(3), 3))", "shuffle((1, 2))", "shuffle([1, 2], 1)",
    "choice(5)", "choice(0)", "choice(0, 0)", "choice([], 1)", "choice(2.5)", "choice(3, 4, False)",
    "choice(3, 0, False)", "choice(xp.ones((2, 3)), (4, 5), axis=1)", "choice(xp.ones((2, 3)))",
    "choice(2, p=[0.5, 0.6])", "choice(2, p=[-1, 2])", "choice(2, p=[1])", "choice(1, p=[1])",
    "choice(2, p=[np.nan, 1])", "choice(2, 2, False, [1, 0])", "choice(2, 0, p=[1, 0])",
]  # fmt: skip


@pytest.mark.parametrize("call", CALLS)
def test_shapes_dtypes_and_errors_are_numpys(call):
    def run(xp):
        return eval(f"xp.random.default_rng(0).{call}", {"xp": xp, "np": np})

    try:
        expected = run(np)
    except Exception as error:
        with pytest.raises(type(error)):
            run(na)
        return
    if expected is None:
        assert run(na) is None
    else:
        actual = run(na)
        if type(expected) is float:
            assert type(actual) is float
        else:
            fetch(actual, np.shape(expected), np.asarray(expected).dtype)


def test_a_refused_call_does_not_advance_the_stream():
    rng = default_rng(8)
    for refused in (lambda: rng.normal(0, -1), lambda: rng.random((2**40, 2**40))):
        with pytest.raises(ValueError, match=r"scale|too big"):
            refused()
    assert_matches(rng.random(3), na.asnumpy(default_rng(8).random(3)))


@pytest.mark.parametrize("size", [0, 1, 2, 100, 5000])
def test_a_permutation_is_the_order_of_the_words(size):
    words = np.array(Reference(7, size, 64).words()[:size], np.uint64)
    assert_matches(default_rng(7).permutation(size), np.argsort(words, kind="stable"))


def test_every_permutation_is_equally_likely():
    rng = default_rng(0)
    assert_equally_likely([rng.permutation(3).tolist() for _ in range(300)], 6)
    order = fetch(rng.permutation(5000), (5000,), na.int64)
    assert np.array_equal(np.sort(order), np.arange(5000))
    assert abs(np.corrcoef(order, np.arange(5000))[0, 1]) < 0.07


def test_shuffle_and_permutation_move_whole_slices_in_one_order():
    values, order = np.arange(42).reshape(6, 7), na.asnumpy(default_rng(1).permutation(7))
    x, host, items = na.array(values), values.copy(), list("abcdefg")
    assert_matches(default_rng(1).permutation(x, axis=1), values[:, order])
    assert_matches(x, values)
    default_rng(1).shuffle(x.T)
    default_rng(1).shuffle(host, -1)
    default_rng(1).shuffle(items)
    assert_matches(x, values[:, order])
    assert np.array_equal(host, values[:, order])
    assert items == ["abcdefg"[i] for i in order] == list(default_rng(1).permutation([*"abcdefg"]))


def test_choice_follows_the_probabilities():
    rng, p = default_rng(0), np.array([0, 0.5, 0, 0.2, 0.3, 0])
    counts = np.bincount(fetch(rng.choice(6, 20000, p=p), (20000,), na.int64), minlength=6)
    assert not counts[p == 0].any()
    assert_frequencies(counts[p > 0], p[p > 0])
    assert_equally_likely(rng.choice(na.asarray([2.5, 4, 8]), 3000), 3)
    assert rng.choice(["heads", "tails"], p=[0, 1]) == "tails"

    pairs = [rng.choice(6, 2, False, p).tolist() for _ in range(400)]
    kinds, counts = np.unique(pairs, axis=0, return_counts=True)
    assert len(kinds) == 6
    assert_frequencies(counts, [p[i] * p[j] / (1 - p[i]) for i, j in kinds])


@pytest.mark.parametrize(("count", "wanted"), [(50, 50), (8001, 1000), (10**15, 1000)])
def test_a_sample_without_replacement_is_distinct_and_spread(count, wanted):
    sample = fetch(default_rng(0).choice(count, wanted, replace=False), (wanted,), na.int64)
    assert len(set(sample.tolist())) == wanted
    assert_equally_likely(sample * 5 // count, 5)
    assert abs(np.corrcoef(sample, np.arange(wanted))[0, 1]) < 5 / math.sqrt(wanted)


def test_seeds():
    def first(seed):
        return default_rng(seed).integers(2**63).item()

    assert first(5) == first(np.uint8(5)) == first(na.asarray(5)) == first([5])
    assert first(5) == first(na.random.SeedSequence(5))
    assert len({first(seed) for seed in (0, 1, 2**64, [0, 1], None, None)}) == 6
    rng = default_rng(5)
    assert default_rng(rng) is rng
    children = [*rng.spawn(2), *rng.spawn(1)]
    assert first(rng) == first(5)
    assert len({first(5), *map(first, children)}) == 4
    for seed, error in ((-1, ValueError), (1.5, TypeError), (object(), TypeError)):
        with pytest.raises(error, match="a seed is"):
            default_rng(seed)


def test_a_copy_goes_on_from_the_same_place():
    rng = default_rng(9)
    rng.random(3)
    copies = [pickle.loads(pickle.dumps(rng)), copy.deepcopy(rng), copy.copy(rng)]
    expected = na.asnumpy(rng.random(3))
    for other in copies:
        assert_matches(other.random(3), expected)
    assert b"numbarray.random\nGenerator" in pickle.dumps(rng, 0)


def test_threads_that_share_a_generator_share_out_its_draws():
    shared, alone = default_rng(0), default_rng(0)
    with ThreadPoolExecutor(4) as pool:
        drawn = pool.map(lambda _: shared.integers(2**63).item(), range(400))
    assert sorted(drawn) == sorted(alone.integers(2**63).item() for _ in range(400))


def test_the_older_functions_share_the_stream_of_a_seed():
    rng = default_rng(12)
    na.random.seed(12)
    assert_matches(na.random.rand(2, 3), na.asnumpy(rng.random((2, 3))))
    assert na.random.randn() == rng.standard_normal()
    state, expected = na.random.get_state(), na.asnumpy(rng.integers(3, 9, 20))
    assert_matches(na.random.randint(3, 9, 20), expected)
    na.random.set_state(state)
    assert_matches(na.random.randint(3, 9, 20), expected)
    assert_matches(na.random.choice(9, 4, False), na.asnumpy(rng.choice(9, 4, False)))
    with pytest.raises(TypeError, match="get_state"):
        na.random.set_state(np.random.get_state())


def test_an_outside_backend_gets_other_distributions_from_numpy():
    with na.default_device(numpy_backend.register()) as device, through_host(device):
        rng = default_rng(0)
        first, second = rng.poisson(na.asarray([1, 900]), (50, 2)), rng.poisson([1, 900], (50, 2))
        assert_matches(default_rng(0).poisson([1, 900], (50, 2)), na.asnumpy(first))
        assert na.random.exponential(size=3).device == first.device == device
    assert first.tolist() != second.tolist()
    assert 850 < first[:, 1].mean() < 950


@pytest.mark.parametrize("call", ["standard_normal(9999, 'f4')", "integers(2**40, size=9999)"])
def test_gpu_kernels_store_vectors_and_stay_in_registers(call):
    pytest.importorskip("numba_cuda")
    from ..cuda.offline import specs_of
    from ..cuda.test_compile import compiled

    spec = specs_of(lambda: eval(f"default_rng(0).{call}"))[-1]
    _, ptx, cubin = compiled(spec, (7, 5))
    assert "st.global.v" in ptx
    assert not re.search(r"\b(ld|st)\.local", ptx)
    assert cubin.startswith(b"\x7fELF")

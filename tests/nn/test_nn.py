"""`numbarray.nn` against float64 formulas."""

import math

import numpy as np
import pytest

import numbarray as na
from numbarray import nn
from numbarray.cpu._backend import CpuBackend

from ..helpers import FLOATS, arrays, assert_matches, both, counted, random_values, special_values

erf = np.vectorize(math.erf)


def logsumexp(x, axis=-1):
    top = x.max(axis, keepdims=True)
    return top + np.log(np.exp(x - top).sum(axis, keepdims=True))


def layer_norm(x, axis=-1):
    return (x - x.mean(axis, keepdims=True)) / np.sqrt(x.var(axis, keepdims=True) + 1e-5)


REFERENCES = {
    "softmax": lambda x, axis=-1: np.exp(x - logsumexp(x, axis)),
    "log_softmax": lambda x, axis=-1: x - logsumexp(x, axis),
    "logsumexp": lambda x, axis=-1: logsumexp(x, axis).squeeze(axis),
    "layer_norm": layer_norm,
    "relu": lambda x: np.maximum(x, 0),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "gelu": lambda x: 0.5 * x * (1 + erf(x / math.sqrt(2))),
}
ALONG_AXES = list(REFERENCES)[:4]


def assert_near(found, expected, dtype):
    is_half, eps = np.dtype(dtype).itemsize == 2, 2.0 ** (-52 if dtype == "float64" else -23)
    assert_matches(
        found, expected, dtype=dtype, ulps=1 if is_half else 8, atol=4 * eps, signs=False
    )


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", REFERENCES)
def test_each_is_one_kernel(device, name, dtype):
    a, x = both((3 * random_values((3, 5, 301))).astype(dtype))
    result, launches = counted(getattr(nn, name), a)
    assert launches == 1
    assert_near(result, REFERENCES[name](x.astype(float)), dtype)


@pytest.mark.parametrize("axis", [0, (1, 2), None])
@pytest.mark.parametrize("name", ALONG_AXES[:3:2])
def test_other_axes(device, name, axis):
    a, x = arrays((4, 5, 6))
    assert_near(getattr(nn, name)(a, axis), REFERENCES[name](x.astype(float), axis), "float32")


@pytest.mark.parametrize("name", ALONG_AXES[:3])
def test_large_and_masked_logits(device, name):
    x = np.array([[1e4, -1e4, 9999], [-1e4, -1e4, -9999], [2, -np.inf, 1]], np.float32)
    assert_near(getattr(nn, name)(na.asarray(x)), REFERENCES[name](x.astype(float)), "float32")


def test_logsumexp_at_the_infinities(device):
    x = na.asarray([[-np.inf, -np.inf], [np.inf, 1], [np.nan, 1]], "float32")
    assert_matches(nn.logsumexp(x, keepdims=True), np.float32([[-np.inf], [np.inf], [np.nan]]))
    assert nn.logsumexp(na.empty((2, 0))).tolist() == [-np.inf] * 2


def test_layer_norm_with_weight_and_bias_far_from_zero(device):
    (a, x), (w, weight), (b, bias) = (
        both(random_values((4, 64)) + 100),
        arrays(64),
        arrays(64, seed=1),
    )
    expected = layer_norm(x.astype(float)) * weight + bias
    assert_matches(nn.layer_norm(a, w, b), expected, dtype="float32", atol=1e-4)
    with pytest.raises(ValueError, match="weight of shape"):
        nn.layer_norm(a, na.ones((2, 4, 64)))
    with pytest.raises(TypeError, match="bias must be real"):
        nn.layer_norm(a, None, b * 1j)


def test_activations_over_their_whole_range(device):
    a, x = both(
        np.concatenate(
            [np.linspace(-110, 20, 9999, dtype="float32"), [np.inf, np.nan]], dtype="float32"
        )
    )
    assert_matches(nn.sigmoid(a), REFERENCES["sigmoid"](x.astype(float)), dtype="float32", ulps=4)
    assert_near(nn.gelu(a), REFERENCES["gelu"](x.astype(float)), "float32")
    inner = math.sqrt(2 / math.pi) * (x + 0.044715 * x.astype(float) ** 3)
    assert_near(nn.gelu(a, "tanh"), 0.5 * x * (1 + np.tanh(inner)), "float32")
    a, x = both(special_values("float32"))
    assert_matches(nn.relu(a), np.maximum(x, 0), signs=False)


@pytest.mark.parametrize("name", REFERENCES)
def test_lists_empty_arrays_and_complex_numbers(device, name):
    function = getattr(nn, name)
    expected = REFERENCES[name](np.array([1, -2]))
    assert_near(function([1, -2]), expected, expected.dtype.name)
    assert function(na.empty((0, 3))).shape[0] == 0
    with pytest.raises(TypeError, match="complex"):
        function(na.ones(2, "complex64"))


def test_an_unknown_approximation():
    with pytest.raises(ValueError, match="'tanh'"):
        nn.gelu([1.0], True)


def cross_entropy(x, labels, reduction="mean"):
    log_p, counts = x - logsumexp(x), labels != -100
    is_target = np.arange(x.shape[-1]) == labels[..., None]
    losses = np.where(counts, -np.where(is_target, log_p, 0).sum(-1), 0)
    scale = 1 / counts.sum() if reduction == "mean" else 1
    gradient = np.where(counts[..., None], np.exp(log_p) - is_target, 0) * scale
    return losses if reduction == "none" else losses.sum() * scale, gradient


def labels_for(shape):
    labels = np.asarray(np.random.default_rng(0).integers(shape[-1], size=shape[:-1]))
    labels.flat[1::3] = -100
    return labels


def check_cross_entropy(a, x, labels, reduction="mean"):
    loss, gradient = cross_entropy(x.astype(float), labels, reduction)
    wide, options = "float64" if x.dtype == float else "float32", {"reduction": reduction}
    assert_near(nn.softmax_cross_entropy(a, labels, **options), loss, wide)
    for out in (None, a):
        assert_matches(a, x)
        found = nn.softmax_cross_entropy_with_grad(a, na.asarray(labels), out=out, **options)
        assert_near(found[0], loss, wide)
        assert_near(found[1], gradient, x.dtype.name)
    assert found[1] is a


@pytest.mark.parametrize("classes", [2, 10, 1000, 50257, 256_000, 300_000])
def test_cross_entropy_from_few_classes_to_many(device, classes):
    check_cross_entropy(*arrays((5, classes)), labels_for((5, classes)))


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float64"])
def test_cross_entropy_in_other_dtypes(device, dtype):
    check_cross_entropy(*arrays((5, 20_001), dtype), labels_for((5, 20_001)), "sum")


@pytest.mark.parametrize(
    ("shape", "layout"), [((9,), "C"), ((2, 3, 4, 9), "C"), ((3, 4, 9), "padded"), ((3, 4, 9), "F")]
)
def test_cross_entropy_of_any_rank_and_layout(device, shape, layout):
    check_cross_entropy(*arrays(shape, layout=layout), labels_for(shape), "none")


def test_cross_entropy_is_stable(device):
    x = np.float32([[1e4, -1e4, 0], [1e4, -1e4, 9999], [1, -np.inf, 2], [-np.inf] * 3])
    check_cross_entropy(*both(x), np.array([1, 0, 0, -100]), "none")


def test_when_every_row_is_ignored(device):
    loss, gradient = nn.softmax_cross_entropy_with_grad(na.ones((2, 3)), [1, 1], ignore_index=1)
    assert math.isnan(loss)
    assert gradient.tolist() == [[0] * 3] * 2
    assert nn.softmax_cross_entropy(na.empty((0, 3)), [], reduction="sum") == 0


def test_an_out_that_overlaps_the_logits_in_part(device):
    (a, x), labels = arrays((6, 9)), labels_for((5, 9))
    nn.softmax_cross_entropy_with_grad(a[:-1], labels, out=a[1:])
    assert_near(a[1:], cross_entropy(x[:-1].astype(float), labels)[1], "float32")


@pytest.mark.parametrize("shape", [(64, 50257), (4, 16, 4000), (2, 300_000)])
def test_cross_entropy_allocates_under_a_hundredth_of_the_logits(memory, shape):
    logits, labels = na.ones(shape, "float32"), na.asarray(labels_for(shape))
    before = memory.memory_allocated()
    memory.reset_peak_memory_stats()
    nn.softmax_cross_entropy(logits, labels)
    nn.softmax_cross_entropy_with_grad(logits, labels, out=logits)
    assert memory.max_memory_allocated() - before < logits.nbytes / 100


def test_the_gradient_is_written_in_place_where_launches_are_dear():
    class Launching(CpuBackend):
        bytes_per_launch = 2**23  # A GPU's, at which the label's gather is worth fusing.

    na.backends.register("launching", Launching)
    with na.default_device("launching"):
        logits, labels = na.ones((64, 4000), "float32"), na.zeros(64, int)
        report = nn.softmax_cross_entropy_with_grad.explain(logits, labels, out=logits)
    assert "not fused" not in report


def test_cross_entropy_inside_a_fused_function(device):
    (a, x), labels = arrays((5, 9)), labels_for((5, 9))

    @na.fuse
    def step():
        logits = a * 2
        before = logits + 1
        return before, *nn.softmax_cross_entropy_with_grad(logits, labels, out=logits)

    for found, expected in zip(step(), (x * 2 + 1, *cross_entropy(x * 2.0, labels)), strict=True):
        assert_near(found, expected, "float32")


@pytest.mark.parametrize(
    ("changes", "error", "named"),
    [
        ({"labels": [0, 3]}, IndexError, r"label 3 at \(1,\) is out of range for 3 classes"),
        ({"labels": [-1, 0]}, IndexError, "label -1"),
        ({"labels": [0, 2**32]}, IndexError, "label 4294967296"),
        ({"labels": [0, -100], "ignore_index": 0}, IndexError, "label -100"),
        ({"labels": [0.0, 1.0]}, TypeError, "integers"),
        ({"labels": [0]}, ValueError, r"labels of shape \(2,\)"),
        ({"reduction": "max"}, ValueError, "'max'"),
        ({"out": lambda: na.ones(3)}, ValueError, "shape"),
        ({"out": lambda: na.ones((2, 3), "int32")}, TypeError, "int32"),
        ({"out": lambda: na.broadcast_to(na.ones(3), (2, 3))}, ValueError, "read-only"),
        ({"logits": [[1, 2, 3]] * 2}, TypeError, "floats"),
    ],
)
def test_bad_input_raises_before_anything_is_overwritten(device, changes, error, named):
    a, x = arrays((2, 3))
    arguments = {"logits": a, "labels": [0, 1], "out": a}
    arguments |= {key: value() if callable(value) else value for key, value in changes.items()}
    with pytest.raises(error, match=named):
        nn.softmax_cross_entropy_with_grad(**arguments)
    assert_matches(a, x)


def test_a_repeated_call_uses_its_own_arguments(device):
    """The second call with some layouts skips the formula, and launches what the first did."""
    host = na.asarray(2.0, na.float32, device="cpu")
    for seed in range(3):
        x, weight, bias = (
            arrays(shape, seed=seed + 9 * i)[0] for i, shape in enumerate([(5, 5), 5, 5])
        )
        host += 1
        for function, arguments, options in [
            (na.nn.layer_norm, (x, weight, bias if seed else weight), {}),
            (na.nn.layer_norm, (x, weight, weight), {}),
            (na.nn.layer_norm, (x,), {"bias": weight, "weight": bias}),
            (na.nn.layer_norm, (x,), {"weight": weight, "bias": bias}),
            (na.nn.layer_norm, (x, weight, bias, seed + 0.5), {}),
            (na.nn.layer_norm, (x, host, 2.0), {}),
            (na.nn.softmax, (x, seed % 2), {}),
            (na.nn.logsumexp, (x, 0, bool(seed)), {}),
            (na.nn.logsumexp, (x, None), {}),
            (na.nn.gelu, (x, "tanh" if seed else "none"), {}),
            (na.nn.sigmoid, (x[:0],), {}),
        ]:
            expected = na.fuse(function)(*arguments, **options)
            assert_matches(function(*arguments, **options), na.asnumpy(expected))
    with pytest.raises(TypeError):
        na.nn.softmax(x, 1.0)

"""Programmatic dependent launch, last-block reductions, and scalar readback."""

import ctypes
import struct
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import numbarray as na
from numbarray.cuda import _launcher
from numbarray.cuda._kernels.specs import Spec

from ..helpers import arrays, assert_matches, whole_values
from . import offline


@pytest.mark.parametrize("card", offline.CARDS)
def test_only_cards_whose_kernels_wait_get_dependent_launches(card, monkeypatch):
    attributes = []

    def launch_kernel(self, configuration, *rest):
        address, count = struct.unpack_from("QI", configuration._obj, 40)
        attributes.extend(struct.unpack("I4xI", ctypes.string_at(address, 12)) * count)

    monkeypatch.setattr(offline.RecordingDriver, "launch_kernel", launch_kernel)
    gpu = offline.load().gpus[list(offline.CARDS).index(card)]
    _launcher.bind(gpu, _launcher.command(Spec(), (1, 1), ()), None).function(*[0] * 6)
    assert attributes == ([6, 1] if card in ("H100", "H20", "B200", "RTX 5090") else [])


@pytest.mark.parametrize(
    ("shape", "program", "launches"),
    [
        ((1000, 1000), na.sum, 1),
        ((500, 300), lambda x: x.argmax(axis=0), 1),
        ((2**22, 16), lambda x: x.sum(axis=0), 2),
        ((500, 300), lambda x: x.cumsum(axis=1), 1),
        ((500, 300), na.cumsum, 2),
        ((500, 300), lambda x: na.stack([x] * 5), 3),
        ((5000, 3000), lambda x: na.stack([x] * 2), 2),
    ],
)
def test_number_of_launches(shape, program, launches):
    offline.specs_of(lambda: program(na.empty(shape, na.float32)))
    assert len(offline.launched) == launches


@pytest.mark.simulate
def test_a_last_block_reduction_leaves_its_counters_ready_for_the_next(device):
    a, x = arrays((17_000,), "int64", values=whole_values)
    for _ in range(2):
        assert_matches(a.sum(), x.sum())


@pytest.mark.gpu
@pytest.mark.parametrize("size", [1000, 2**18, 2**24])
def test_a_kernel_sees_all_that_the_one_before_wrote(device, size):
    """The first blocks of each read what the last blocks of the one before wrote."""
    a, b = na.arange(size, dtype=na.int32), na.empty(size, na.int32)
    for _ in range(500):
        na.add(a[::-1], 1, out=b)
        na.add(b[::-1], 1, out=a)
    assert_matches(a, np.arange(size, dtype=np.int32) + 1000)


@pytest.mark.integration
@pytest.mark.gpu
def test_kernels_wait_for_those_of_pytorch(device):
    torch = pytest.importorskip("torch")
    a = na.ones((2048, 2048), na.float16)
    theirs, out = torch.from_dlpack(a), na.empty_like(a)
    product, totals = torch.from_dlpack(out), []
    for value in range(1, 30):
        a[0] = value / 8
        torch.matmul(theirs, theirs.T, out=product)
        totals.append(out[-1, 0] + 0)
    assert na.stack(totals).tolist() == [256 * value for value in range(1, 30)]


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("shape", "axis"), [((3_000_001,), None), ((700, 333), 0), ((3, 500_000), 1)]
)
def test_sums_have_the_same_bits_in_every_thread_and_stream(device, shape, axis):
    def sums(seed):
        a, x = arrays(shape, seed=seed)
        a, found = a.to_device(device), []
        for _ in range(100):
            found += [a.sum(axis), (-a).sum(axis) * -1]
            with na.cuda.Stream(device):
                found.append(a.sum(axis))
        first, *others = na.asnumpy(na.stack(found))
        np.testing.assert_allclose(first, x.sum(axis, np.float64), rtol=1e-5, atol=1e-3)
        assert (others == first).all()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(sums, range(4)))


@pytest.mark.gpu
@pytest.mark.parametrize("products", [0, 1, 30])
def test_a_readback_is_waited_for_however_late_it_comes(device, products):
    a, x = na.ones((4096, 4096), na.float32), na.arange(9)
    for count in [0, 5, 0, 9]:
        for _ in range(products):
            a @ a
        assert len(x[x < count]) == count
    for _ in range(products):
        a @ a
    with pytest.raises(IndexError, match="index 9 "):
        x[x + 1]

"""Faults that other array libraries have shipped. Each test names a public report."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import numbarray as na

from ..helpers import assert_matches, run_python


def test_overlap(device):
    """cupy/cupy#2407"""
    a = na.arange(90000).reshape(300, 300)
    a += a.T
    assert_matches(a, na.asnumpy(a).T)
    assert int(a.sum()) == 8099910000


def test_write_through_a_broadcast(device):
    """cupy/cupy#2405"""
    base = na.zeros(1)
    b = na.broadcast_to(base, (4096,))
    writes = [
        lambda: b.__iadd__(1),
        lambda: b.fill(1),
        lambda: b[1:].__setitem__(0, 1),
        lambda: na.ones((2, 4096)).sum(0, out=b),
        lambda: na.matmul(na.ones(2), na.ones((2, 4096)), out=b),
    ]
    for write in writes:
        with pytest.raises(ValueError, match="read-only"):
            write()
    assert base.tolist() == [0]


def test_large_index(device, large):
    """cupy/cupy#8014"""
    a = na.zeros(2**31 + 8, na.int8)
    a[-3] = 1
    assert int(a.argmax()) == 2147483653
    assert a[5 :: 2**30].copy().tolist() == [0, 0, 1]
    assert a.reshape(2, -1).sum(axis=1).tolist() == [0, 1]
    a += 2
    assert a[-4:].tolist() == [2, 3, 2, 2]


def test_more_than_2_to_the_32_elements(device):
    row = na.zeros(2**16, na.int8)
    row[-1] = 1
    assert int(na.broadcast_to(row, (2**16 + 1, 2**16)).sum()) == 2**16 + 1


@pytest.mark.parametrize("shape", [(2**32, 2**32, 3), (2**63,), (2**32, 0, 2**32, 3)])
def test_size_overflow(memory, shape):
    """cupy/cupy#5737"""
    reserved = memory.memory_reserved()
    with pytest.raises(ValueError, match="too big"):
        na.empty(shape, na.uint8)
    assert memory.memory_reserved() == reserved


def test_inner_length_0_on_a_used_pool(device):
    """pytorch/pytorch#31421"""
    left, right = na.ones((2, 0)), na.ones((0, 3))
    na.full((2, 3), np.nan)
    assert_matches(left @ right, np.zeros((2, 3)))


def test_empty_reduction(device):
    """cupy/cupy#9365"""
    assert (float(na.empty(0).sum()), float(na.empty(0).prod())) == (0, 1)
    with pytest.raises(ValueError, match="no elements"):
        na.empty(0).max()


def test_nan_position(device):
    """ml-explore/mlx#4274"""
    a = na.asarray([2, na.nan, 9, na.nan])
    assert (int(a.argmax()), int(a.argmin())) == (1, 1)


def test_nan_order(device):
    """tinygrad/tinygrad#862"""
    for function in (na.maximum, na.minimum):
        assert_matches(function([4, na.nan], [na.nan, 4]), [np.nan, np.nan])


def test_drifting_sum(device):
    """numba/numba#2855"""
    total = na.full((10**6, 2), 0.1, na.float32).sum(axis=0)
    assert_matches(total, [1e5, 1e5], dtype="float32", atol=0.05)


def test_silent_low_precision(device):
    """jax-ml/jax#14022"""
    a = na.full((2048, 2048), 1 + 2**-16, na.float32)
    assert_matches(a @ na.eye(2048, dtype=na.float32), np.full(a.shape, 1 + 2**-16, np.float32))


def test_negative_step(device):
    """numba/numba#3705"""
    view = na.arange(7)[5::-2]
    assert (view.tolist(), view.strides) == ([5, 3, 1], (-16,))


def test_division_by_zero(device):
    """pydata/numexpr#107"""
    a = na.asarray([-3, 0, 8])
    assert (a % 0).tolist() == (a // 0).tolist() == [0, 0, 0]


@pytest.mark.parametrize("bits", [32, 64])
def test_smallest_integer(device, bits):
    """numba/numba#10845"""
    smallest = -(2 ** (bits - 1))
    a, b = na.asarray([smallest], f"int{bits}"), na.asarray([-1], f"int{bits}")
    assert ((a % b).item(), (a // b).item()) == (0, smallest)


def test_weak_scalars(device):
    """cupy/cupy#7630"""
    a, b = na.ones(2, na.float32), na.ones(2, na.int8)
    results = a / 10**6, a * np.float64(2), b + 1
    assert [result.dtype for result in results] == [np.float32, np.float64, np.int8]


def test_byte_order(device):
    """cupy/cupy#3652"""
    assert (na.asarray(np.array([1.5, -4, 8], ">f4")) * 2).tolist() == [3, -8, 16]


@pytest.mark.parametrize(("rows", "depth", "columns"), [(4, 8, 2), (8, 256, 8)])
def test_broadcast_batches(memory, rows, depth, columns):
    """cupy/cupy#8193"""
    left, right = na.ones((50, 1, rows, depth)), na.ones((1, 60, depth, columns))
    memory.reset_peak_memory_stats()
    product = left @ right
    assert memory.max_memory_allocated() - memory.memory_allocated() < 50 * right.nbytes
    assert_matches(product, np.full((50, 60, rows, columns), float(depth)))


def test_threads(device):
    """numba/numba#8563"""
    a = na.ones(10**6)
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: float((a + a).sum()), range(16))) == {2_000_000}


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_fork(device):
    """numba/numba#7872"""
    printed = run_python(
        f"""
        import os, signal
        import numbarray as na

        na.set_num_threads(2)
        a = na.ones(3_000_000, device="{device}")
        a.sum()
        if os.fork() == 0:
            signal.alarm(120)
            try:
                print(float(a.sum()), flush=True)
            except RuntimeError as error:
                print(error, flush=True)
            os._exit(0)
        assert os.wait()[1] == 0
        assert float(a.sum()) == 3_000_000
        """
    )
    assert printed == "3000000.0" if device == "cpu" else "spawn" in printed


def test_no_writable_cache_folder(device, tmp_path):
    """numba/numba#5566"""
    home = tmp_path / "home"
    home.touch()  # Not even root can make a folder inside a file.
    printed = run_python(
        f"import numbarray as na; print(na.ones(3, device='{device}').sum())",
        HOME=home,
        XDG_CACHE_HOME=None,
        NUMBARRAY_CACHE_DIR=None,
    )
    assert printed == "3.0"

"""Memory that we share with PyTorch, CuPy and Numba: who keeps it, and whose work comes first."""

import gc
import weakref
from contextlib import contextmanager

import numpy as np
import pytest

import numbarray as na

from .test_dlpack import torch  # noqa: F401 (a fixture)

pytestmark = pytest.mark.integration

SMALL, LARGE = 2**16, 2**25
ROUNDS = 100  # Passes over LARGE elements, which take far longer to run than to enqueue.


class PyTorch:
    def __init__(self, request, device):
        self.torch, self.device = request.getfixturevalue("torch"), device

    def share(self, a):
        return self.torch.from_dlpack(a)

    def values(self, tensor):
        return tensor.cpu().numpy().copy()

    def full(self, size, value):
        """Return an array of theirs, and a function that says whether they have freed it."""
        from torch.multiprocessing.reductions import StorageWeakRef

        tensor = self.torch.full((size,), value, dtype=self.torch.float32, device=self.device)
        return tensor, StorageWeakRef(tensor.untyped_storage()).expired

    def own_stream(self):
        return self.torch.cuda.stream(self.torch.cuda.Stream(self.device))


class CuPy:
    def __init__(self, request, device):
        self.cupy = pytest.importorskip("cupy")

    def share(self, a):
        return self.cupy.from_dlpack(a)

    def values(self, array):
        return array.get()

    def full(self, size, value):
        used_bytes = self.cupy.get_default_memory_pool().used_bytes
        before = used_bytes()
        return self.cupy.full(size, value, "float32"), lambda: used_bytes() <= before

    def increment(self, array):
        array += 1

    def own_stream(self):
        return self.cupy.cuda.Stream(non_blocking=True)


class CuPyByInterface(CuPy):
    def share(self, a):
        return self.cupy.asarray(a)


class NumbaCuda:
    def __init__(self, request, device):
        from numba import cuda

        # numba-cuda's first compile in a process reads this, and NumPy 2.5 has removed it.
        patch = request.getfixturevalue("monkeypatch")
        patch.setattr(np, "row_stack", lambda arrays: np.vstack(arrays), raising=False)

        @cuda.jit
        def increment(values):
            values[cuda.grid(1)] += 1

        self.cuda, self.kernel, self.stream = cuda, increment, 0

    def share(self, a):
        return self.cuda.as_cuda_array(a)

    def values(self, array):
        host = array.copy_to_host(stream=self.stream)
        self.cuda.synchronize()
        return host

    def full(self, size, value):
        array = self.cuda.to_device(np.full(size, value, np.float32), stream=self.stream)
        alive = weakref.ref(array)
        return array, lambda: alive() is None

    def increment(self, array):
        self.kernel[array.size // 256, 256, self.stream](array)

    @contextmanager
    def own_stream(self):
        self.stream = self.cuda.stream()
        yield


def with_partners(*kinds):
    cases = [
        pytest.param(kind, id=kind.__name__, marks=[] if kind is PyTorch else [pytest.mark.gpu])
        for kind in kinds
    ]
    return pytest.mark.parametrize("partner", cases, indirect=True)


@pytest.fixture
def partner(request, device):
    return request.param(request, device)


@with_partners(PyTorch, CuPy, CuPyByInterface, NumbaCuda)
@pytest.mark.parametrize("first", ["ours", "theirs"])
def test_our_memory_lasts_until_both_sides_have_let_go(memory, partner, first):
    start = memory.memory_allocated()
    sides = {"ours": na.full(SMALL, 7, na.float32)}
    sides["theirs"] = partner.share(sides["ours"])
    del sides[first]
    gc.collect()
    assert memory.memory_allocated() == start + 4 * SMALL
    na.zeros(SMALL, na.float32)  # It would get the block, if that were free.
    read = partner.values if first == "ours" else np.array
    assert (read(*sides.values()) == 7).all()
    sides.clear()
    gc.collect()
    assert memory.memory_allocated() == start


@with_partners(PyTorch, CuPy, NumbaCuda)
@pytest.mark.parametrize("first", ["ours", "theirs"])
def test_their_memory_lasts_until_both_sides_have_let_go(memory, partner, first):
    sides = {}
    sides["theirs"], is_freed = partner.full(SMALL, 7)
    sides["ours"] = na.asarray(sides["theirs"])[1:]
    sides["ours"] += 1
    del sides[first]
    memory.synchronize()  # Borrowed memory goes back only when our work is done.
    gc.collect()
    assert not is_freed()
    read = partner.values if first == "ours" else np.array
    assert (read(*sides.values())[1:] == 8).all()
    memory.synchronize()
    sides.clear()
    gc.collect()
    assert is_freed()


@with_partners(PyTorch, CuPy, CuPyByInterface, NumbaCuda)
def test_a_read_only_array_is_shared_too(memory, partner):
    a = na.zeros(4, na.float32)
    frozen = a[:]
    frozen.setflags(write=False)
    theirs = partner.share(frozen)
    a += 3
    memory.synchronize()
    assert partner.values(theirs).tolist() == [3] * 4
    assert not frozen.flags.writeable


def increment_on_a_stream_of_ours(a):
    with na.cuda.Stream():
        for _ in range(ROUNDS):
            a += 1


@pytest.mark.gpu
@with_partners(PyTorch, CuPy, CuPyByInterface, NumbaCuda)
def test_their_stream_waits_for_our_pending_work(partner):
    a = na.zeros(LARGE, na.float32)
    with partner.own_stream():
        partner.values(partner.share(a))  # A first use may wait for everything.
        increment_on_a_stream_of_ours(a)
        assert partner.values(partner.share(a)).min() == ROUNDS


@with_partners(CuPy, NumbaCuda)
def test_our_stream_waits_for_their_pending_work(partner):
    with partner.own_stream(), na.cuda.Stream():
        na.zeros(LARGE, na.float32).min().item()  # Loading a kernel would wait for everything.
        theirs, _ = partner.full(LARGE, 0)
        for _ in range(ROUNDS):
            partner.increment(theirs)
        assert na.asarray(theirs).min().item() == ROUNDS


@with_partners(NumbaCuda)
def test_a_numba_kernel_on_its_own_stream_waits_for_its_argument(partner):
    a = na.zeros(LARGE, na.float32)
    with partner.own_stream():
        partner.increment(a)  # Compiling would outlast our work.
        partner.stream.synchronize()
        increment_on_a_stream_of_ours(a)
        partner.increment(a)
        partner.stream.synchronize()
    assert a.min().item() == ROUNDS + 2


def test_numba_on_the_cpu_shares_through_numpy():
    from numba import njit
    from numba.core.errors import TypingError

    @njit
    def pass_on(values):
        values[0] = 5
        return values[1:], np.arange(3.0)

    with pytest.raises(TypingError, match="readonly"):
        pass_on(np.asarray(na.broadcast_to(na.ones(4, device="cpu"), 4)))
    gc.collect()
    start, a = na.cpu.memory_allocated(), na.ones(4, device="cpu")
    rest, made = (na.asarray(x, device="cpu", copy=False) for x in pass_on(np.asarray(a)))
    assert a.tolist() == [5, 1, 1, 1]
    assert na.shares_memory(rest, a)
    del a
    gc.collect()
    assert na.cpu.memory_allocated() > start
    assert (rest.tolist(), made.tolist()) == ([1, 1, 1], [0, 1, 2])
    del rest
    assert na.cpu.memory_allocated() == start

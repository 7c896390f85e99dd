"""The pool as a state machine, on a backend whose memory is only numbers."""

import itertools
import random
import threading

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

import numbarray as na
from numbarray._runtime.device import new_device
from numbarray._runtime.pool import block_size
from numbarray.cpu._backend import CpuBackend

MIB = 2**20


class Ledger(CpuBackend):
    def __init__(self, total, cache_share=1.0):
        self.total, self.cache_share = total, cache_share
        self.blocks = {}
        self.taken_by_others = 0
        self.on_allocate = lambda: None
        self._addresses = itertools.count(2**40, 2**40)

    def memory_info(self, device):
        return self.total - self.taken_by_others - sum(self.blocks.copy().values()), self.total

    def allocate(self, device, nbytes):
        self.on_allocate()
        if self.taken_by_others and nbytes > self.memory_info(device)[0]:
            raise MemoryError
        address = next(self._addresses)
        self.blocks[address] = nbytes
        return address

    def free(self, device, address):
        del self.blocks[address]


def new_pool(total, cache_share=1.0):
    ledger = Ledger(total, cache_share)
    return new_device("ledger", 0, ledger)._pool.start(), ledger


class PoolMachine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.pool, self.ledger = new_pool(64 * MIB, cache_share=0.5)
        self.live = []

    @rule(
        nbytes=st.sampled_from([0, 1, 257, MIB, 9 * MIB + 1, 30 * MIB]) | st.integers(0, 70 * MIB)
    )
    def allocate(self, nbytes):
        room = min(self.pool.limit, self.ledger.total - self.ledger.taken_by_others)
        fits = self.pool.allocated + block_size(nbytes) <= room
        try:
            self.live.append(self.pool.take(nbytes))
        except na.OutOfMemoryError:
            assert not fits
        else:
            assert self.pool.reserved <= self.pool.limit

    @precondition(lambda self: self.live)
    @rule(index=st.integers(0), handed_off=st.booleans())
    def drop(self, index, handed_off):
        buffer = self.live.pop(index % len(self.live))
        if handed_off:
            self.pool.hold_back(buffer)

    @rule(limit=st.integers(0, 64 * MIB))
    def set_limit(self, limit):
        self.pool.set_limit(limit, limit / self.pool.total)

    @rule(nbytes=st.sampled_from([0, 40 * MIB]))
    def share_the_device(self, nbytes):
        self.ledger.taken_by_others = nbytes

    @rule()
    def empty_cache(self):
        self.pool.release_cache()
        assert self.pool.reserved == self.pool.allocated

    @invariant()
    def the_books_balance(self):
        pool, blocks = self.pool, self.ledger.blocks
        assert len({buffer.address for buffer in self.live}) == len(self.live)
        assert all(blocks[buffer.address] == block_size(buffer.nbytes) for buffer in self.live)
        assert pool.allocated == sum(blocks[buffer.address] for buffer in self.live) <= pool.peak
        assert pool.reserved == sum(blocks.values()) <= pool.peak_reserved
        assert pool.reserved <= max(pool.limit, pool.allocated)
        assert pool.reserved - pool.allocated <= 32 * MIB


def test_pool_state_machine():
    machine = PoolMachine.TestCase
    machine.settings = settings(derandomize=True, deadline=None, max_examples=40)
    machine().runTest()


def test_rounding_wastes_at_most_an_eighth():
    rng = random.Random(0)
    edges = [2**power + step for power in range(20, 40) for step in (0, 1)]
    for nbytes in edges + [rng.randrange(MIB, 2**36) for _ in range(10000)]:
        assert nbytes <= block_size(nbytes) <= nbytes * 1.125


def test_random_sizes_never_fail_under_four_fifths_of_the_limit():
    pool, ledger = new_pool(80 * 2**30)
    limit, rng, live, wanted = 2**30, random.Random(1), [], 0
    pool.set_limit(limit, limit / pool.total)
    for _ in range(100_000):
        nbytes = int(2 ** rng.uniform(10, 28))
        while wanted + nbytes >= 0.8 * limit:
            wanted -= live.pop(rng.randrange(len(live))).nbytes
        live.append(pool.take(nbytes))
        wanted += nbytes
        assert pool.reserved <= limit
    live.clear()
    assert (pool.allocated, pool.failures) == (0, 0)
    assert pool.reserved == sum(ledger.blocks.values())


def test_a_small_buffer_does_not_pin_a_large_block():
    pool, _ = new_pool(2**30)
    pool.take(100 * MIB)
    small = pool.take(1000)
    pool.release_cache()
    assert pool.reserved == block_size(small.nbytes) == 1024


def test_a_finalizer_may_free_inside_the_pool():
    pool, ledger = new_pool(2**30, cache_share=2**-20)
    victims = [pool.take(MIB) for _ in range(5)]
    ledger.on_allocate = victims.clear
    kept = pool.take(3 * MIB)
    assert pool.allocated == pool.reserved == sum(ledger.blocks.values()) == kept.nbytes


def test_threads_free_each_others_buffers():
    pool, ledger = new_pool(2**40, cache_share=2**-24)
    shared, clashes = [None] * 8, []

    def churn(seed):
        rng = random.Random(seed)
        for _ in range(5000):
            buffer = pool.take(rng.choice([100, 5000, 70000]))
            if any(other and other.address == buffer.address for other in shared.copy()):
                clashes.append(buffer.address)
            shared[rng.randrange(8)] = buffer

    threads = [threading.Thread(target=churn, args=(seed,)) for seed in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    shared.clear()
    assert not clashes
    assert pool.allocated == 0
    assert pool.reserved == sum(ledger.blocks.values())

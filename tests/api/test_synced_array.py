"""`SyncedArray` against a model of its table of states."""

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

import numbarray as na
from numbarray import SyncedArray

SHAPE = (2, 3)
HEADS = {"cpu": SyncedArray.HEAD_AT_CPU, "gpu": SyncedArray.HEAD_AT_GPU}
sides, numbers = st.sampled_from(["cpu", "gpu"]), st.integers(1, 99)


class SyncedMachine(RuleBasedStateMachine):
    def __init__(self, device):
        super().__init__()
        self.array, self.device = SyncedArray(SHAPE, na.int32, device), device
        self.stream = None if device == "cpu" else na.cuda.Stream(device)
        self.values, self.head, self.copies = (
            np.zeros(SHAPE, np.int32),
            SyncedArray.UNINITIALIZED,
            0,
        )

    def expect_update(self, side):
        if self.head is SyncedArray.UNINITIALIZED:
            self.head = HEADS[side]
        elif self.head not in (HEADS[side], SyncedArray.SYNCED):
            self.head, self.copies = SyncedArray.SYNCED, self.copies + 1

    @rule(side=sides)
    def read(self, side):
        view = getattr(self.array, f"{side}_data")()
        self.expect_update(side)
        assert isinstance(view, np.ndarray if side == "cpu" else na.NDArray)
        assert not view.flags.writeable
        assert view.tolist() == self.values.tolist()

    @rule(side=sides, row=st.integers(0, 1), value=numbers)
    def change(self, side, row, value):
        getattr(self.array, f"mutable_{side}_data")()[row] = self.values[row] = value
        self.expect_update(side)
        self.head = HEADS[side]

    @rule(side=sides, value=numbers)
    def overwrite(self, side, value):
        getattr(self.array, f"mutable_{side}_data")(overwrite=True)[...] = self.values[...] = value
        self.head = HEADS[side]

    @rule(side=sides, value=numbers)
    def borrow(self, side, value):
        self.values[...] = value
        lent = self.values.copy() if side == "cpu" else na.array(self.values, device=self.device)
        getattr(self.array, f"set_{side}_data")(lent)
        self.head = HEADS[side]
        assert na.shares_memory(getattr(self.array, f"{side}_data")(), lent)

    @rule()
    def push(self):
        self.array.async_gpu_push(self.stream)
        self.expect_update("gpu")

    @invariant()
    def follows_the_table(self):
        assert (self.array.head, self.array.copies) == (self.head, self.copies)


@pytest.mark.simulate
def test_state_machine(device):
    examples = 6 if device == "simulated" else 60
    options = settings(
        derandomize=True, deadline=None, max_examples=examples, stateful_step_count=25
    )
    run_state_machine_as_test(lambda: SyncedMachine(device), settings=options)


def test_each_side_is_allocated_when_first_used(memory, device):
    before = memory.memory_allocated()
    array = SyncedArray(1024, na.float32, device)
    assert memory.memory_allocated() == before
    view = array.gpu_data()
    assert memory.memory_allocated() == before + 4096
    del array, view
    assert memory.memory_allocated() == before


def test_a_writable_view_counts_only_while_its_side_is_the_head(device):
    array = SyncedArray(2, na.int32, device)
    kept = array.mutable_cpu_data()
    kept[0] = 1
    array.gpu_data()
    kept[1] = 2
    assert array.gpu_data().tolist() == [1, 0]
    array.mutable_gpu_data()
    assert array.cpu_data().tolist() == kept.tolist() == [1, 0]


@pytest.mark.parametrize("shape", [(), (0, 3)])
def test_small_shapes(device, shape):
    array = SyncedArray(shape, na.bfloat16, device)
    array.mutable_cpu_data()[...] = 2
    array.async_gpu_push()
    assert array.gpu_data().tolist() == np.full(shape, 2.0).tolist()


@pytest.mark.parametrize(
    ("lent", "cause"),
    [
        (np.zeros((3, 2), np.int32), "shape"),
        (np.zeros(SHAPE), "float64"),
        (np.zeros((3, 2), np.int32).T, "contiguous"),
        (np.frombuffer(bytes(24), np.int32).reshape(SHAPE), "writeable"),
        ([[0] * 3] * 2, "copy"),
    ],
)
def test_a_buffer_that_cannot_be_borrowed_changes_nothing(device, lent, cause):
    array = SyncedArray(SHAPE, np.int32, device)
    with pytest.raises(ValueError, match=cause):
        array.set_cpu_data(lent)
    assert array.head is SyncedArray.UNINITIALIZED

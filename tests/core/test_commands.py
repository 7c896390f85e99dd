"""Launches are data, and one function runs them."""

import numpy as np
import pytest

import numbarray as na
from numbarray._core import execute
from numbarray._ir.commands import Command, CommandList, Scratch, Slot, on
from numbarray._ir.primitives import PRIMITIVES
from numbarray._planning.elementwise import copy_call, divmod_call, operation_call
from numbarray._planning.matmul import matmul_call
from numbarray._runtime.launching import link

from ..helpers import arrays, assert_matches, whole_values
from ..hosting import place  # noqa: F401

# ruff: noqa: F811 (the fixture `place` is imported)


def call_of(name, *inputs):
    layouts = tuple(x._layout for x in inputs)
    return operation_call(name, layouts, inputs[0].device, None, "same_kind", None)


def launches_in(commands):
    if isinstance(commands, Command):
        return [commands]
    return [launch for step in commands.steps for launch in launches_in(step)]


def test_a_command_says_what_it_reads_and_writes(place):
    a = na.empty(99, na.float32)
    (command,) = launches_in(call_of("add", a, a).commands)
    assert (command.roles, command.writes) == (("array",) * 3, (0,))


def test_the_commands_of_several_calls_can_be_joined_and_replayed(place):
    a, b = na.empty((40, 24), na.float32), na.empty((24, 40), na.float32)
    product = na.empty((40, 40), na.float32)
    steps = (
        on(matmul_call(a._layout, b._layout, None).commands, Slot(-1), Slot(1), Slot(2)),
        on(call_of("add", product, product.T).commands, Slot(0), Slot(-1), Slot(-1)),
    )
    replay = link(place, CommandList(steps, (Scratch(product.nbytes),)), 3)
    for seed in range(2):
        a, x = arrays(a.shape, seed=seed, values=whole_values)
        b, y = arrays(b.shape, seed=seed + 2, values=whole_values)
        replay(product, a, b)
        assert_matches(product, x @ y + (x @ y).T, signs=False)


def test_a_slot_may_have_an_offset(place):
    x = na.arange(8, dtype=na.int32)
    half = copy_call(x[:4]._layout, x[:4]._layout).commands
    link(place, on(half, Slot(0), Slot(0, offset=16)), 1)(x)
    assert x.tolist() == [4, 5, 6, 7] * 2


def test_a_call_may_have_several_outputs(place):
    a, x = arrays((5, 7), "int64")
    results = execute.run(divmod_call(a._layout), (a, 9))
    for ours, theirs in zip(results, np.divmod(x, 9), strict=True):
        assert_matches(ours, theirs)


@pytest.mark.parametrize("primitive", PRIMITIVES)
def test_every_primitive_is_in_the_protocol(primitive):
    assert callable(getattr(na.backends.Backend, primitive))


def test_an_outside_backend_may_hand_its_plans_to_one_of_ours(device):
    """It gets a function of bare addresses."""
    (a, x), out = arrays((3, 5), layout="offset"), na.empty((3, 5), na.float32)
    expression = call_of("negative", a).formula.expression
    loop = na.backends.Loop(a.shape, (out.strides, a.strides))
    plan = na.backends.ElementwisePlan(expression, ("array", "array"), loop)
    na.backends.get(a.device.type).elementwise(a.device, plan)(out._address, a._address)
    assert_matches(out, -x)

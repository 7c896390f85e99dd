"""Seeded random programs give the same under `jit`, as inputs, aliasing and globals change."""

import random

import numpy as np
import pytest

import numbarray as na

from .. import numpy_backend
from ..core.test_fusion_programs import COMPUTING, WRITING, inputs, random_program
from ..helpers import assert_matches
from .helpers import body_runs, no_warnings

pytestmark = no_warnings
WATCHED = ["{a} * STEP", "{a} + TABLE", "({a} * (scale * 2)).astype('int64')"]
INDEXING = ["{a}[{b} % 3]", "{a}[..., {b} % 2 - 2] + {n}", "{a}.cumsum(-1)", "xp.sort({a})"]
ALIASINGS = [
    lambda v: None,
    lambda v: v.__setitem__(1, v[0]),
    lambda v: v.__setitem__(1, v[0].T),
    lambda v: v.__setitem__(0, v[2][1]),
    lambda v: v.__setitem__(3, v[1][2]),
    lambda v: v.__setitem__(slice(2), [v[2].reshape(12, 4)[i : i + 4] for i in (1, 2)]),
    lambda v: v.__setitem__(slice(2), [v[2].reshape(12, 4)[i : i + 4] for i in (1, 3)]),
]


def check(seed, length, more=(), scatters=()):
    program, text = random_program(
        seed, length, [*COMPUTING, *WATCHED * 2, *more], ["{a} @ {b}"], [*WRITING, *scatters]
    )
    print(text)
    compiled, rng, scope = na.jit(program), random.Random(seed), program.__globals__
    settings = [
        (rng.choice(ALIASINGS[:1] * 3 + ALIASINGS), rng.choice([3, 3, 4])) for _ in range(3)
    ]
    for call, (alias, step) in enumerate(settings * 3):
        outcomes = []
        for function in (compiled, program):
            alias(given := inputs(na, seed + call))
            scope.update(STEP=step, TABLE=na.asarray(call))
            with body_runs(compiled) as runs:
                outcomes.append([*function(na, *given), *given])
            assert not (runs and call >= 3 and function is compiled)
        for found, expected in zip(*outcomes, strict=True):
            assert found.strides == expected.strides
            assert_matches(found, na.asnumpy(expected))
        for i, j in np.ndindex(len(outcomes[0]), len(outcomes[0])):
            found, expected = ((x[i] is x[j], na.may_share_memory(x[i], x[j])) for x in outcomes)
            assert found == expected


@pytest.mark.parametrize("seed", range(10))
def test_on_the_device(device, seed):
    check(seed, 10, INDEXING * 2, ["{a}[{b} % 2] = {n}"])


@pytest.mark.parametrize("backend", [numpy_backend.NumpyBackend, numpy_backend.RowFoldingBackend])
def test_many_more_on_a_backend_that_compiles_nothing(backend):
    with na.default_device(numpy_backend.register(backend.__name__.lower(), backend)):
        for seed in range(100):
            check(seed, 5 + seed % 30)

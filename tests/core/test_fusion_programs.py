"""Seeded random programs give the same with `fuse` as without, writes through views included.

They compute with integers, which wrap, so every order of summation gives the same bits.
"""

import random

import numpy as np
import pytest

import numbarray as na

from .. import numpy_backend
from ..helpers import assert_matches, counted

SHAPES = [(4, 4), (4, 4), (3, 4, 4), (4,), (4, 1), ()]
GLOBALS = {"STEP": 3, "TABLE": 0, "scale": 1.0}  # For `jit`'s programs.
COMPUTING = [
    *("{a} + {b}", "{a} - {b}", "{a} * {b}", "{n} - {a}", "{a} * {n}", "{a} ^ {b}", "-{a}"),
    *("xp.maximum({a}, {b})", "xp.where({a} > {b}, {a}, {n})", "{a}.copy()"),
    *("{a}.astype('int16').astype('int64')", "{a} + xp.arange(4)"),
    *("{a}.sum({axis}, keepdims=True)", "{a}.max(-1, keepdims=True)", "{a}.min({axis})"),
    *("{a}.sum(-1)[..., None]", "{a} - {a}.max(-1, keepdims=True)", "{a}.argmax(-1)"),
    *("xp.roll({a}, {n}, -1)", "xp.roll({a}, (1, -1), (0, -1))", "{a}[1:] - {a}[:-1]", "{a}[1]"),
]
VIEWING = ["{a}[None]", "{a}[..., None]", "{a}.T", "{a}[::-1]", "{a}.squeeze()", "{a}[1, ...]"]
VIEWING += ["{a}[1:]", "{a}[..., :-1]", "{a}[..., ::2]", "{a}.reshape(-1)", "{a}.reshape(2, -1)"]
VIEWING += ["xp.broadcast_to({a}, (3, 4, 4))", "{a}.diagonal()", "{a}.reshape(-1)[1:13:3]"]
STOPPING = ["{a} @ {b}", "{a} + int({b}.sum())", "{a} if ({b} > 0).any() else -{a}"]
WRITING = [
    *("{a} += {b}", "{a} *= {n}", "{a}[...] = {b}", "{a}[1:] += {a}[:-1]", "{a} -= {a}.T"),
    *("{a}[::-1] = {a} * {n}", "xp.add({a}, {b}, out={c})", "{a}[{a} > {b}.min()] = {n}"),
    *("{a}[..., 0] = {n}", "{a}.sum(-1, out={b})"),
    *("{a}[1:] = {b}[1:] + {c}[:-1]", "{a}[..., 1] = {a}[..., 2] * {b}", "{a}[0] = {b}.sum(0)"),
    *("{a} += {a} * {b}", "{a}[...] = xp.roll({a} + {b}, 1, 0)", "{a}[1] = {b}[2] = {c} - {n}"),
]


def inputs(xp, seed):
    rng = np.random.default_rng(seed)
    return [xp.asarray(np.asarray(rng.integers(-9, 9, shape))) for shape in SHAPES]


def random_program(seed, length, computing=COMPUTING, stopping=STOPPING, writing=WRITING):
    """A function, and its text. Each line is tried first, and dropped if it is not valid."""
    rng = random.Random(seed)
    scope = {f"v{i}": x for i, x in enumerate(inputs(na, seed))}
    lines = [f"def program(xp, {', '.join(scope)}):"]
    while len(lines) <= length:
        names = list(scope)
        blanks = {key: rng.choice(names[-4:] if rng.random() < 0.6 else names) for key in "abc"}
        blanks |= {"n": rng.randint(2, 5), "axis": rng.choice([0, -1, None, (0, -1)])}
        kind = rng.choices([computing, VIEWING, stopping, writing], [12, 4, 1, 4])[0]
        line = rng.choice(kind).format(**blanks)
        if kind is not writing:
            line = f"{rng.choice([f'v{len(names)}', rng.choice(names[-3:])])} = {line}"
        trial = dict(scope)
        try:
            exec(line, {"xp": na, **GLOBALS}, trial)
        except (ValueError, IndexError, TypeError):
            continue
        if all(x.size <= 1000 and x.ndim <= 5 for x in trial.values()):
            scope = trial
            lines.append(line)
    text = "\n    ".join([*lines, f"return {', '.join(rng.sample(list(scope), 3))}, {names[-1]}"])
    exec(text, scope := dict(GLOBALS))
    return scope["program"], text


def check(seed, length):
    with na.default_device(numpy_backend.register()):
        program, text = random_program(seed, length)
    print(text)
    outcomes = []
    for function in (na.fuse(program), program):
        given = inputs(na, seed)
        results, launches = counted(function, na, *given)
        outcomes.append(([*results, *given], launches))
    (fused, fused_launches), (plain, plain_launches) = outcomes
    for found, expected in zip(fused, plain, strict=True):
        assert found.strides == expected.strides
        assert_matches(found, na.asnumpy(expected))
    for i in range(len(fused)):
        for j in range(i):
            assert na.may_share_memory(fused[i], fused[j]) == na.may_share_memory(
                plain[i], plain[j]
            )
    return fused_launches, plain_launches


@pytest.mark.parametrize("seed", range(16))
def test_on_the_device(device, seed):
    check(seed, 10)


@pytest.mark.parametrize("backend", [numpy_backend.NumpyBackend, numpy_backend.RowFoldingBackend])
def test_many_more_on_a_backend_that_compiles_nothing(backend):
    with na.default_device(numpy_backend.register(backend.__name__.lower(), backend)):
        fused, plain = np.sum([check(seed, 5 + seed % 30) for seed in range(400)], axis=0)
    assert fused < 0.8 * plain

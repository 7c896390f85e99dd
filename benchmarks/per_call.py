"""The cost of one call on arrays of about 100 elements, which is nearly all overhead."""

import itertools
from collections.abc import Iterator

from .case import Case, Input, Target, Tolerance, case

VECTOR, MATRIX, INDICES = (100,), (10, 10), Input((100,), below=100)
WIDE = 800, 110  # Small views of it have tens of thousands of layouts.
CLOSE = Tolerance(typical=1e-5)

# The most that a kind of call may cost, as a multiple of NumPy's on the CPU and CuPy's on a GPU.
MOST_COST = {
    "computing": (1.2, 0.5),
    "view": (1.5, 1),
    "copying": (1.5, 0.5),
    "zeros": (1.5, 1),
    "element": (3, 0.7),
    "waiting": (3, 1),
    "gather": (3, 1.3),
    "scatter": (8, 1.3),
    "new shape": (4, 0.7),
    "new shape, assigning": (8, 1),
}


def new_keys() -> Iterator[tuple[slice, slice]]:
    """Keys of `WIDE` whose layouts come round only after far more than any table holds."""
    pairs = itertools.product(range(1, WIDE[0] // 2), range(10, WIDE[1]))
    return itertools.cycle([(slice(0, 2 * step, step), slice(0, n)) for step, n in pairs])


def cases(device: str) -> Iterator[Case]:
    def of(kind: str, statement: str, *inputs: object, **options: object) -> Case:
        cpu, cuda = MOST_COST[kind]
        target = Target(1 / cpu, ("NumPy",)) if device == "cpu" else Target(1 / cuda, ("CuPy",))
        name = f"{'new ' * kind.startswith('new')}{statement.replace('next(keys)', 'key')},"
        return case(name, statement, *inputs, target=target, **options)

    for statement in "a * b", "2.5 * a", "xp.maximum(a, b)", "a > b":
        yield of(
            "computing", statement, VECTOR, VECTOR, tolerance=CLOSE if "2.5" in statement else None
        )
    yield of("computing", "xp.add(a, b, out=c)", VECTOR, VECTOR, VECTOR, updates="c")
    for statement in "xp.exp(a)", "a.sum()", "xp.max(a)", "a @ b":
        yield of("computing", statement, VECTOR, VECTOR, tolerance=CLOSE)
    for statement in "a.sum(axis=0)", "a @ b", "a + b[0]":
        yield of("computing", statement, MATRIX, MATRIX, tolerance=CLOSE)
    for statement in "a[3]", "a[1:-1, 2:]", "a.T", "a.reshape(100)":
        yield of("view", statement, MATRIX)
    yield of("copying", "a[1:9] = b", MATRIX, (8, 10), updates="a")
    yield of("copying", "xp.copy(a)", MATRIX)
    yield of("zeros", "xp.zeros_like(a)", MATRIX)
    yield of("zeros", "a[...] = 0", MATRIX, updates="a")
    yield of("element", "a[3, 4]", MATRIX)
    yield of("element", "a[3, 4] = 2.5", MATRIX, updates="a")
    yield of("element", "a[3, 4] = b[4, 3]", MATRIX, MATRIX, updates="a")
    yield of("element", "a[3] * b[4]", VECTOR, VECTOR)
    yield of("waiting", "bool(a[3] > 0)", VECTOR, checked_as="a[3] > 0")
    yield of("waiting", "float(a[3])", VECTOR, checked_as="a[3]")
    yield of("element", "xp.concatenate((a, b))", (50,), (50,))
    yield of("gather", "a[b]", VECTOR, INDICES)
    yield of("scatter", "a[b] = 2.5", VECTOR, INDICES, updates="a")
    yield of("new shape", "a[next(keys)] * 2", WIDE)
    yield of("new shape", "a[next(keys)].sum()", WIDE, tolerance=CLOSE)
    yield of("new shape", "(v := a[next(keys)]) @ b[: v.shape[1]]", WIDE, WIDE[1:], tolerance=CLOSE)
    yield of("new shape, assigning", "k = next(keys); a[k] = b[k]", WIDE, WIDE, updates="a")

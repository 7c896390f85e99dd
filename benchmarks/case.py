"""What a benchmark case is made of."""

from dataclasses import dataclass
from typing import Any

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Input:
    """An operand, filled with normal random numbers or, if `positive`, their magnitudes."""

    shape: Shape
    dtype: str = "float32"
    positive: bool = False
    below: int | None = None  # If set, it holds indices up to this instead.
    between: tuple[float, float] | None = None  # If set, it is uniform between these instead.
    on_host: bool = False  # Whether it stays a NumPy array.


@dataclass(frozen=True)
class Tolerance:
    """The error allowed against a float64 reference.

    `relative` is a share of each value, and `typical` of the root mean square of all values.
    """

    relative: float = 0.0
    typical: float = 0.0


@dataclass(frozen=True)
class Target:
    """The least speed-up over the fastest of `peers`, and share of a device copy's bandwidth."""

    speedup: float
    peers: tuple[str, ...]
    bandwidth: float | None = None
    threaded_speedup: float | None = None  # On several CPU threads, if that differs.


@dataclass(frozen=True)
class Case:
    """One statement, run unchanged under every library.

    It sees the library as `xp`, under NumPy's names, and the inputs as `a`, `b`, `c`... It is
    text, as for `timeit`, because a wrapping call would blur the cost of a small operation.
    """

    operation: str
    statement: str
    inputs: tuple[Input, ...]
    target: Target | None = None
    tolerance: Tolerance | None = None  # Without one, the result must equal the reference.
    updates: str | None = None  # The input that an assignment writes, which is its result.
    moved_bytes: int | None = None  # If not the inputs and the result, once each.
    checked_as: str | None = None  # What to check, if the statement's own result cannot be.
    tier: int | None = None  # Of the GPU's matrix product, if one is forced.
    group: str = ""  # Its heading in summaries.

    @property
    def name(self) -> str:
        tier = f", tier {self.tier}" if self.tier else ""
        return f"{self.operation} {'x'.join(map(str, self.inputs[0].shape))}{tier}"

    def evaluate(self, scope: dict[str, Any]) -> Any:
        if self.updates is None:
            return eval(self.checked_as or self.statement, scope)
        exec(self.statement, scope)
        return scope[self.updates]


def case(operation: str, statement: str, *inputs: Shape | Input, **options: Any) -> Case:
    """A `Case` in which a bare shape stands for a float32 input."""
    operands = tuple(item if isinstance(item, Input) else Input(item) for item in inputs)
    return Case(operation, statement, operands, **options)

"""NumPy's two kinds of generator. Their methods only pass their work on."""

import operator
from typing import Any, SupportsIndex

import numpy as np

from .._core import convert
from .._core.array import NDArray
from .._exchange.versions import check_version
from .._ir.dtypes import INT64
from .._ir.shapes import ShapeLike
from .._ops import on_host
from .._runtime.device import DeviceLike
from . import _distributions as distributions
from . import _multivariate as multivariate
from . import _sampling as sampling
from ._draws import Draw
from ._shared_methods import Distributions
from ._stream import Stream

STATE_VERSION = 1


def _number(drawn: NDArray, size: object) -> Any:
    """With no size NumPy gives a Python number, which does not widen the arrays that it meets."""
    return drawn.item() if size is None and not drawn.ndim else drawn


class _BitGenerator:
    """A generator's stream, for code that saves and restores `bit_generator.state`."""

    def __init__(self, source: "_Source") -> None:
        self._source = source

    @property
    def state(self) -> dict[str, int]:
        return self._source.__getstate__()

    @state.setter
    def state(self, state: dict[str, int]) -> None:
        if not isinstance(state, dict) or not state.keys() >= self.state.keys():
            raise TypeError("the state must be one that a generator of numbarray has given")
        self._source.__setstate__(state)


class _Source(Distributions):
    """What the two have in common."""

    def __init__(self, seed: Any = None) -> None:
        is_shared = isinstance(seed, _BitGenerator)
        self._stream: Stream = seed._source._stream if is_shared else Stream.seeded(seed)

    def __getstate__(self) -> dict[str, int]:
        self._stream.before_direct_use()
        key, draw, children = self._stream.key, self._stream.draw, self._stream.children
        return {"version": STATE_VERSION, "key": key, "draw": draw, "children": children}

    def __setstate__(self, state: dict[str, int]) -> None:
        check_version(state["version"], STATE_VERSION, "generator")
        stream = Stream(state["key"], state["draw"], state["children"])
        vars(self).setdefault("_stream", stream).become(stream)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(Philox4x32) at {id(self):#x}"

    def normal(
        self,
        loc: Any = 0.0,
        scale: Any = 1.0,
        size: ShapeLike | None = None,
        *,
        device: DeviceLike | None = None,
    ) -> Any:
        """Normal float64 numbers with the mean `loc` and the standard deviation `scale`."""
        drawn = distributions.normal(self._stream, loc, scale, size, device)
        return _number(drawn, size)


class Generator(_Source):
    """A stream of random numbers that threads may share. Get one from `default_rng`.

    Numbers are made on `device`: by default that of the parameters, or else the default one.
    """

    _numpy_class = "Generator"

    def random(
        self,
        size: ShapeLike | None = None,
        dtype: Any = np.float64,
        out: NDArray | None = None,
        *,
        device: DeviceLike | None = None,
    ) -> Any:
        """Uniform numbers in [0, 1), as float32 or float64."""
        drawn = distributions.standard(self._stream, "uniform", size, dtype, out, device)
        return _number(drawn, out if size is None else size)

    def standard_normal(
        self,
        size: ShapeLike | None = None,
        dtype: Any = np.float64,
        out: NDArray | None = None,
        *,
        device: DeviceLike | None = None,
    ) -> Any:
        """Normal numbers with mean 0 and variance 1, as float32 or float64."""
        drawn = distributions.standard(self._stream, "normal", size, dtype, out, device)
        return _number(drawn, out if size is None else size)

    def uniform(
        self,
        low: Any = 0.0,
        high: Any = 1.0,
        size: ShapeLike | None = None,
        *,
        device: DeviceLike | None = None,
    ) -> Any:
        """Uniform float64 numbers from `low` to `high`."""
        drawn = distributions.uniform(self._stream, low, high, size, device)
        return _number(drawn, size)

    def integers(
        self,
        low: Any,
        high: Any = None,
        size: ShapeLike | None = None,
        dtype: Any = np.int64,
        endpoint: bool = False,
        *,
        device: DeviceLike | None = None,
    ) -> Any:
        """Equally likely integers from `low` up to `high`, or from 0 up to `low`."""
        drawn = distributions.integers(self._stream, low, high, size, dtype, endpoint, device)
        return drawn[()] if size is None and not drawn.ndim else drawn

    def permutation(
        self, x: Any, axis: SupportsIndex = 0, *, device: DeviceLike | None = None
    ) -> NDArray:
        """A copy of `x`, or `arange(x)`, in a random order along `axis`."""
        return sampling.permutation(self._stream, x, axis, device)

    def shuffle(self, x: Any, axis: SupportsIndex = 0) -> None:
        """Put an array or a list in a random order along `axis`, in place."""
        sampling.shuffle(self._stream, x, axis)

    def choice(
        self,
        a: Any,
        size: ShapeLike | None = None,
        replace: bool = True,
        p: Any = None,
        axis: SupportsIndex = 0,
        shuffle: bool = True,
        *,
        device: DeviceLike | None = None,
    ) -> NDArray:
        """Items of `a`, or of `arange(a)`, along `axis` and with the probabilities `p`.

        A sample is always in a random order, so `shuffle` has no effect.
        """
        return sampling.choice(self._stream, a, size, replace, p, axis, device)

    def permuted(
        self,
        x: Any,
        *,
        axis: SupportsIndex | None = None,
        out: Any = None,
        device: DeviceLike | None = None,
    ) -> Any:
        """A copy of `x` in which each line along `axis`, or else the whole, is shuffled."""
        target = distributions.device_for(device, x, out)
        if not on_host.is_built_in(target) or sampling.is_foreign(x) or isinstance(out, np.ndarray):
            return self._by_numpy("permuted", target, x, axis=axis, out=out)
        return sampling.permuted(self._stream, convert.on_device(x, None, target), axis, out)

    def multivariate_hypergeometric(
        self,
        colors: Any,
        nsample: SupportsIndex,
        size: ShapeLike | None = None,
        method: str = "marginals",
        *,
        device: DeviceLike | None = None,
    ) -> NDArray:
        """How many of each kind are among `nsample` items that are taken without replacement."""
        if not on_host.is_built_in(target := distributions.device_for(device, colors)):
            return self._by_numpy(
                "multivariate_hypergeometric", target, colors, nsample, size, method
            )
        if method not in ("marginals", "count"):
            raise ValueError(f"method must be 'marginals' or 'count', got {method!r}")
        counts = convert.on_device(colors, None, target)
        if not hasattr(nsample, "__index__") or (counts.size and counts.dtype.kind not in "iu"):
            raise ValueError("colors and nsample must be integers")
        taken = convert.on_device(operator.index(nsample), INT64, target)
        draw = Draw(self._stream, distributions.shape_for(size, ()), target)
        return multivariate.multivariate_hypergeometric(draw, counts, taken)

    @property
    def bit_generator(self) -> _BitGenerator:
        """It has the `state`, and as a seed makes a generator that shares this one's stream."""
        return _BitGenerator(self)

    def spawn(self, n_children: SupportsIndex) -> "list[Generator]":
        """New generators that are independent of each other and of this one."""
        return list(map(Generator, self._stream.child_seeds(operator.index(n_children))))


def default_rng(seed: Any = None) -> Generator:
    """A generator. `seed` is None, an integer, a sequence of them, or a generator to return."""
    return seed if isinstance(seed, Generator) else Generator(seed)


class RandomState(_Source):
    """NumPy's older interface. A seed gives the same stream as in `default_rng`."""

    _numpy_class = "RandomState"

    def seed(self, seed: Any = None) -> None:
        """Start the stream of `seed`."""
        self._stream.become(Stream.seeded(seed))

    def get_state(self) -> dict[str, int]:
        """What `set_state` needs in order to go on from here."""
        return self.__getstate__()

    def set_state(self, state: dict[str, int]) -> None:
        """Go back to what `get_state` gave."""
        if not isinstance(state, dict) or not state.keys() >= self.get_state().keys():
            raise TypeError("set_state takes only what numbarray's get_state gives")
        self.__setstate__(state)

    def random_sample(
        self, size: ShapeLike | None = None, *, device: DeviceLike | None = None
    ) -> Any:
        """Uniform float64 numbers in [0, 1)."""
        drawn = distributions.standard(self._stream, "uniform", size, np.float64, None, device)
        return _number(drawn, size)

    random = random_sample

    def rand(self, *shape: SupportsIndex, device: DeviceLike | None = None) -> Any:
        """As `random`, with an argument for each axis."""
        return self.random(shape or None, device=device)

    def standard_normal(
        self, size: ShapeLike | None = None, *, device: DeviceLike | None = None
    ) -> Any:
        """Normal float64 numbers with mean 0 and variance 1."""
        drawn = distributions.standard(self._stream, "normal", size, np.float64, None, device)
        return _number(drawn, size)

    def randn(self, *shape: SupportsIndex, device: DeviceLike | None = None) -> Any:
        """As `standard_normal`, with an argument for each axis."""
        return self.standard_normal(shape or None, device=device)

    def uniform(
        self,
        low: Any = 0.0,
        high: Any = 1.0,
        size: ShapeLike | None = None,
        *,
        device: DeviceLike | None = None,
    ) -> Any:
        """Uniform float64 numbers between `low` and `high`, which may be in either order."""
        drawn = distributions.uniform(self._stream, low, high, size, device, may_descend=True)
        return _number(drawn, size)

    def randint(
        self,
        low: Any,
        high: Any = None,
        size: ShapeLike | None = None,
        dtype: Any = np.int64,
        *,
        device: DeviceLike | None = None,
    ) -> Any:
        """Equally likely integers from `low` up to `high`, or from 0 up to `low`."""
        drawn = distributions.integers(self._stream, low, high, size, dtype, False, device)
        return _number(drawn, size)

    def random_integers(
        self,
        low: Any,
        high: Any = None,
        size: ShapeLike | None = None,
        *,
        device: DeviceLike | None = None,
    ) -> Any:
        """As `randint`, but with `high` itself, or from 1 up to `low` itself."""
        low, high = (1, low) if high is None else (low, high)
        return _number(
            distributions.integers(self._stream, low, high, size, INT64, True, device), size
        )

    def tomaxint(self, size: ShapeLike | None = None, *, device: DeviceLike | None = None) -> Any:
        """Any int64 that is not negative."""
        return self.random_integers(0, 2**63 - 1, size, device=device)

    def permutation(self, x: Any, *, device: DeviceLike | None = None) -> NDArray:
        """A copy of `x`, or `arange(x)`, in a random order along the first axis."""
        return sampling.permutation(self._stream, x, 0, device)

    def shuffle(self, x: Any) -> None:
        """Put an array or a list in a random order along the first axis, in place."""
        sampling.shuffle(self._stream, x, 0)

    def choice(
        self,
        a: Any,
        size: ShapeLike | None = None,
        replace: bool = True,
        p: Any = None,
        *,
        device: DeviceLike | None = None,
    ) -> NDArray:
        """Items of `a`, or of `arange(a)`, with the probabilities `p`."""
        return sampling.choice(self._stream, a, size, replace, p, 0, device)

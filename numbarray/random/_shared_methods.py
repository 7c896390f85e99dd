"""The distributions that NumPy's two kinds of generator have in common."""

import operator
from collections.abc import Callable
from typing import Any, SupportsIndex, TypeAlias

import numpy as np

from .._core import convert, recording, results
from .._core.array import NDArray
from .._ir import dtypes
from .._ir.dtypes import FLOAT32, FLOAT64, INT64, UINT8
from .._ir.shapes import ShapeLike, as_shape
from .._ops import on_host
from .._runtime.device import Device, DeviceLike, as_device
from . import _formulas as formulas
from . import _multivariate as multivariate
from ._distributions import device_for, parameter, shape_for
from ._draws import Draw
from ._stream import Stream

Size: TypeAlias = ShapeLike | None
Place: TypeAlias = DeviceLike | None


@recording.recorder
def _fused(formula: Callable[..., NDArray], *arguments: Any) -> NDArray:
    with np.errstate(all="ignore"):
        return formula(*arguments)


def _typed(value: Any, dtype: Any) -> Any:
    return value.astype(dtype, copy=False) if isinstance(value, NDArray) else dtype.type(value)


def _array(value: Any, dtype: Any, device: Device) -> NDArray:
    return convert.on_device(value, None, device).astype(dtype, casting="same_kind", copy=False)


class Distributions:
    """Parameters may be arrays, which broadcast to `size`. Results are float64 or int64."""

    _stream: Stream
    _numpy_class: str

    def _by_numpy(self, name: str, device: Device, *arguments: Any, **options: Any) -> Any:
        """An outside backend lacks the steps of our kernels, so NumPy draws for it."""
        method = getattr(getattr(np.random, self._numpy_class)(self._stream.for_numpy()), name)
        return on_host.call(f"random.{name}", method, arguments, options, device)

    def _sample(
        self,
        formula: Callable[..., NDArray],
        size: Size,
        device: Place,
        integers: int = 0,
        /,
        **named: Any,
    ) -> Any:
        """The first few parameters may be `integers`."""
        target = device_for(device, *named.values())
        if not on_host.is_built_in(target):
            return self._by_numpy(formula.__name__, target, *named.values(), size=size)
        given = [
            _typed(parameter(name, value, target), INT64 if number < integers else FLOAT64)
            for number, (name, value) in enumerate(named.items())
        ]
        shape = shape_for(size, given)
        if size is None and not shape:  # A Python number is wanted, for which no GPU need wait.
            return _fused(formula, Draw(self._stream, (1,), as_device("cpu")), *given).item()
        return _fused(formula, Draw(self._stream, shape, target), *given)

    def _sample_as(
        self, formula: Any, size: Size, dtype: Any, out: NDArray | None, device: Place, **named: Any
    ) -> Any:
        if (element := dtypes.as_dtype(dtype)) not in (FLOAT32, FLOAT64):
            raise TypeError(f"{formula.__name__} gives float32 or float64, not {element}")
        if out is not None:
            if out.dtype != element:
                raise TypeError(f"out has dtype {out.dtype}, but the numbers have dtype {element}")
            size, device = out.shape if size is None else size, out.device
        found = self._sample(formula, size, device, **named)
        if isinstance(out, np.ndarray):
            out[...] = found
            return out
        return results.deliver(_typed(found, element), out) if isinstance(found, NDArray) else found

    def beta(self, a: Any, b: Any, size: Size = None, *, device: Place = None) -> Any:
        """Beta numbers, between 0 and 1, with the shapes `a` and `b`."""
        return self._sample(formulas.beta, size, device, a=a, b=b)

    def binomial(self, n: Any, p: Any, size: Size = None, *, device: Place = None) -> Any:
        """The number of successes in `n` trials, each of which has the chance `p`."""
        return self._sample(formulas.binomial, size, device, 1, n=n, p=p)

    def chisquare(self, df: Any, size: Size = None, *, device: Place = None) -> Any:
        """Chi-square numbers with `df` degrees of freedom."""
        return self._sample(formulas.chisquare, size, device, df=df)

    def exponential(self, scale: Any = 1.0, size: Size = None, *, device: Place = None) -> Any:
        """Exponential numbers with the mean `scale`."""
        return self._sample(formulas.exponential, size, device, scale=scale)

    def f(self, dfnum: Any, dfden: Any, size: Size = None, *, device: Place = None) -> Any:
        """Fisher's ratio of two chi-square numbers, each over its degrees of freedom."""
        return self._sample(formulas.f, size, device, dfnum=dfnum, dfden=dfden)

    def gamma(
        self, shape: Any, scale: Any = 1.0, size: Size = None, *, device: Place = None
    ) -> Any:
        """Gamma numbers, whose mean is `shape * scale`."""
        return self._sample(formulas.gamma, size, device, shape=shape, scale=scale)

    def geometric(self, p: Any, size: Size = None, *, device: Place = None) -> Any:
        """The number of trials up to the first success, which has the chance `p`."""
        return self._sample(formulas.geometric, size, device, p=p)

    def gumbel(
        self, loc: Any = 0.0, scale: Any = 1.0, size: Size = None, *, device: Place = None
    ) -> Any:
        """Gumbel's largest extreme values, with the mode `loc`."""
        return self._sample(formulas.gumbel, size, device, loc=loc, scale=scale)

    def hypergeometric(
        self, ngood: Any, nbad: Any, nsample: Any, size: Size = None, *, device: Place = None
    ) -> Any:
        """The number of good items among `nsample` that are taken without replacement."""
        return self._sample(
            formulas.hypergeometric, size, device, 3, ngood=ngood, nbad=nbad, nsample=nsample
        )

    def laplace(
        self, loc: Any = 0.0, scale: Any = 1.0, size: Size = None, *, device: Place = None
    ) -> Any:
        """Numbers at an exponential distance to either side of `loc`."""
        return self._sample(formulas.laplace, size, device, loc=loc, scale=scale)

    def logistic(
        self, loc: Any = 0.0, scale: Any = 1.0, size: Size = None, *, device: Place = None
    ) -> Any:
        """Logistic numbers about `loc`."""
        return self._sample(formulas.logistic, size, device, loc=loc, scale=scale)

    def lognormal(
        self, mean: Any = 0.0, sigma: Any = 1.0, size: Size = None, *, device: Place = None
    ) -> Any:
        """Numbers whose logarithm is normal, with this mean and standard deviation."""
        return self._sample(formulas.lognormal, size, device, mean=mean, sigma=sigma)

    def logseries(self, p: Any, size: Size = None, *, device: Place = None) -> Any:
        """Positive integers k, with chances in proportion to `p**k / k`."""
        return self._sample(formulas.logseries, size, device, p=p)

    def negative_binomial(self, n: Any, p: Any, size: Size = None, *, device: Place = None) -> Any:
        """The number of failures before `n` successes, each of which has the chance `p`."""
        return self._sample(formulas.negative_binomial, size, device, n=n, p=p)

    def noncentral_chisquare(
        self, df: Any, nonc: Any, size: Size = None, *, device: Place = None
    ) -> Any:
        """Chi-square numbers with the non-centrality `nonc`."""
        return self._sample(formulas.noncentral_chisquare, size, device, df=df, nonc=nonc)

    def noncentral_f(
        self, dfnum: Any, dfden: Any, nonc: Any, size: Size = None, *, device: Place = None
    ) -> Any:
        """As `f`, with the non-centrality `nonc` in the numerator."""
        return self._sample(
            formulas.noncentral_f, size, device, dfnum=dfnum, dfden=dfden, nonc=nonc
        )

    def pareto(self, a: Any, size: Size = None, *, device: Place = None) -> Any:
        """Pareto numbers of the second kind, from 0 up, with the shape `a`."""
        return self._sample(formulas.pareto, size, device, a=a)

    def poisson(self, lam: Any = 1.0, size: Size = None, *, device: Place = None) -> Any:
        """Poisson counts with the mean `lam`."""
        return self._sample(formulas.poisson, size, device, lam=lam)

    def power(self, a: Any, size: Size = None, *, device: Place = None) -> Any:
        """Numbers between 0 and 1, with the density `a * x**(a - 1)`."""
        return self._sample(formulas.power, size, device, a=a)

    def rayleigh(self, scale: Any = 1.0, size: Size = None, *, device: Place = None) -> Any:
        """Rayleigh numbers with the mode `scale`."""
        return self._sample(formulas.rayleigh, size, device, scale=scale)

    def standard_cauchy(self, size: Size = None, *, device: Place = None) -> Any:
        """Cauchy numbers about 0."""
        return self._sample(formulas.standard_cauchy, size, device)

    def standard_t(self, df: Any, size: Size = None, *, device: Place = None) -> Any:
        """Student's t with `df` degrees of freedom."""
        return self._sample(formulas.standard_t, size, device, df=df)

    def triangular(
        self, left: Any, mode: Any, right: Any, size: Size = None, *, device: Place = None
    ) -> Any:
        """Numbers whose density rises in a line from `left` to `mode`, and falls to `right`."""
        return self._sample(formulas.triangular, size, device, left=left, mode=mode, right=right)

    def vonmises(self, mu: Any, kappa: Any, size: Size = None, *, device: Place = None) -> Any:
        """Angles from -pi to pi, with the mode `mu` and the concentration `kappa`."""
        return self._sample(formulas.vonmises, size, device, mu=mu, kappa=kappa)

    def wald(self, mean: Any, scale: Any, size: Size = None, *, device: Place = None) -> Any:
        """Inverse Gaussian numbers."""
        return self._sample(formulas.wald, size, device, mean=mean, scale=scale)

    def weibull(self, a: Any, size: Size = None, *, device: Place = None) -> Any:
        """Weibull numbers with the shape `a`."""
        return self._sample(formulas.weibull, size, device, a=a)

    def zipf(self, a: Any, size: Size = None, *, device: Place = None) -> Any:
        """Positive integers k, with chances in proportion to `k**-a`."""
        return self._sample(formulas.zipf, size, device, a=a)

    def standard_exponential(
        self,
        size: Size = None,
        dtype: Any = np.float64,
        method: str = "zig",
        out: NDArray | None = None,
        *,
        device: Place = None,
    ) -> Any:
        """Exponential numbers with the mean 1, as float32 or float64. `method` has no effect."""
        return self._sample_as(formulas.standard_exponential, size, dtype, out, device)

    def standard_gamma(
        self,
        shape: Any,
        size: Size = None,
        dtype: Any = np.float64,
        out: NDArray | None = None,
        *,
        device: Place = None,
    ) -> Any:
        """Gamma numbers with the scale 1, as float32 or float64."""
        return self._sample_as(formulas.standard_gamma, size, dtype, out, device, shape=shape)

    def bytes(self, length: SupportsIndex, *, device: Place = None) -> bytes:
        """So many random bytes. They are the same whatever `device` is."""
        return self._stream.integers(
            (operator.index(length),), UINT8, as_device("cpu"), 0, 255
        ).tobytes()

    def dirichlet(self, alpha: Any, size: Size = None, *, device: Place = None) -> NDArray:
        """Vectors of shares that add up to 1, with means in proportion to `alpha`."""
        if not on_host.is_built_in(target := device_for(device, alpha)):
            return self._by_numpy("dirichlet", target, alpha, size)
        draw = Draw(self._stream, shape_for(size, ()), target)
        return _fused(multivariate.dirichlet, draw, _array(alpha, FLOAT64, target))

    def multinomial(
        self, n: Any, pvals: Any, size: Size = None, *, device: Place = None
    ) -> NDArray:
        """How often each category occurs in `n` trials, by the last axis of `pvals`."""
        if not on_host.is_built_in(target := device_for(device, n, pvals)):
            return self._by_numpy("multinomial", target, n, pvals, size)
        trials, chances = (
            convert.on_device(n, INT64, target).astype(INT64),
            _array(pvals, FLOAT64, target),
        )
        batches = trials, chances.sum(-1 if chances.ndim else None)
        return _fused(
            multivariate.multinomial,
            Draw(self._stream, shape_for(size, batches), target),
            trials,
            chances,
        )

    def multivariate_normal(
        self,
        mean: Any,
        cov: Any,
        size: Size = None,
        check_valid: str = "warn",
        tol: float = 1e-8,
        *,
        method: str = "svd",
        device: Place = None,
    ) -> NDArray:
        """Normal vectors. `method` factorizes `cov`, which `check_valid` may check."""
        if not on_host.is_built_in(target := device_for(device, mean, cov)):
            options = {"method": method} if method != "svd" else {}
            return self._by_numpy(
                "multivariate_normal", target, mean, cov, size, check_valid, tol, **options
            )
        centre = _array(mean, FLOAT64, target)
        spread = cov if isinstance(cov, NDArray) else convert.asarray(cov, device=as_device("cpu"))
        if centre.ndim != 1 or spread.shape != centre.shape * 2:
            raise ValueError(f"a mean of shape {centre.shape} does not fit a cov of {spread.shape}")
        factor = multivariate.covariance_factor(spread, check_valid, tol, method).to_device(target)
        shape = (*(() if size is None else as_shape(size)), len(centre))
        return Draw(self._stream, shape, target).normal() @ factor + centre

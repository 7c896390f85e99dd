"""Every distribution agrees with SciPy's, at ordinary and at extreme parameters."""

import math

import numpy as np
import pytest

import numbarray as na

stats = pytest.importorskip("scipy.stats")
pytestmark = pytest.mark.usefixtures("device")

COUNT = 200_000
# For each method, SciPy's distribution for the same parameters, and sets of those.
LAWS = {
    "beta": (stats.beta, [(2, 5), (0.5, 0.5), (0.02, 3), (1e9, 2e9), (1, 1)]),
    "binomial": (stats.binom, [(10, 0.3), (100, 0.9), (21, 0.5), (10**12, 0.4), (10**12, 2e-12)]),
    "chisquare": (stats.chi2, [(3,), (0.05,), (1e8,)]),
    "exponential": (lambda scale: stats.expon(0, scale), [(2,), (1e-300,)]),
    "f": (stats.f, [(3, 7), (0.2, 0.5), (1e5, 1e6)]),
    "gamma": (lambda a, scale: stats.gamma(a, 0, scale), [(1, 2), (2.5, 1), (0.02, 1), (1e12, 3)]),
    "geometric": (stats.geom, [(0.3,), (1e-12,), (0.99,)]),
    "gumbel": (stats.gumbel_r, [(1, 2)]),
    "hypergeometric": (
        lambda good, bad, taken: stats.hypergeom(good + bad, good, taken),
        [(7, 5, 9), (500, 900, 300), (3, 10**4, 9000), (5000, 2, 1000)],
    ),
    "laplace": (stats.laplace, [(1, 2)]),
    "logistic": (stats.logistic, [(1, 2)]),
    "lognormal": (lambda mean, sigma: stats.lognorm(sigma, 0, math.exp(mean)), [(1, 0.5), (0, 50)]),
    "logseries": (stats.logser, [(0.6,), (0.999,), (0.01,)]),
    "negative_binomial": (stats.nbinom, [(3, 0.4), (0.1, 0.001), (1e7, 0.9)]),
    "noncentral_chisquare": (stats.ncx2, [(3, 2), (0.2, 0.1), (2, 1e5)]),
    "noncentral_f": (stats.ncf, [(3, 7, 2), (0.5, 30, 100)]),
    "pareto": (stats.lomax, [(3,), (0.05,), (1e12,)]),
    "poisson": (stats.poisson, [(0.01,), (4,), (9.99,), (10,), (1234.5,), (1e15,)]),
    "power": (stats.powerlaw, [(3,), (0.02,), (1e6,)]),
    "rayleigh": (lambda scale: stats.rayleigh(0, scale), [(2,)]),
    "standard_cauchy": (stats.cauchy, [()]),
    "standard_exponential": (stats.expon, [()]),
    "standard_gamma": (stats.gamma, [(0.7,), (30,)]),
    "standard_t": (stats.t, [(4,), (0.2,), (1e9,)]),
    "triangular": (
        lambda a, b, c: stats.triang((b - a) / (c - a), a, c - a),
        [(1, 2, 5), (0, 0, 1)],
    ),
    "vonmises": (lambda mu, kappa: stats.vonmises(kappa), [(0, 2), (0, 1e-9), (0, 1e9)]),
    "wald": (lambda mean, b: stats.invgauss(mean / b, 0, b), [(2, 3), (1e6, 0.01), (1, 1e6)]),
    "weibull": (stats.weibull_min, [(2,), (0.05,), (1e5,)]),
    "zipf": (stats.zipf, [(2.5,), (1.8,), (9,)]),
}


def assert_follows(sample, law):
    """A chi-square test, on bins from the quantiles of a part of the sample that it leaves out."""
    shares = [0.001, *np.linspace(0.02, 0.98, 49), 0.999]
    edges, rest = np.unique(np.quantile(sample[:5000], shares, method="lower")), sample[5000:]
    expected = np.diff([0, *law.cdf(edges), 1]) * len(rest)
    found = np.bincount(np.searchsorted(edges, rest), minlength=len(expected))
    is_possible = expected > 1e-6
    assert not found[~is_possible].any()
    statistic = ((found - expected)[is_possible] ** 2 / expected[is_possible]).sum()
    assert statistic < stats.chi2.isf(1e-6, is_possible.sum())


@pytest.mark.parametrize("name", LAWS)
def test_scalar_and_array_parameters(name):
    make, cases = LAWS[name]
    draw = getattr(na.random.default_rng(1), name)
    columns = [na.asarray(column)[:, None] for column in zip(*cases, strict=True)]
    together = na.asnumpy(draw(*columns, size=(len(cases), COUNT)))
    for parameters, row in zip(cases, together, strict=True):
        alone = na.asnumpy(draw(*parameters, size=COUNT))
        assert alone.dtype == getattr(np.random.default_rng(), name)(*parameters, size=1).dtype
        for sample in (alone, row):
            assert_follows(sample, make(*parameters))


@pytest.mark.simulate
def test_a_seed_gives_the_same_counts_on_every_device():
    for name, parameters in (("poisson", ([3, 30],)), ("binomial", ([9, 90], 0.7))):
        here, there = (
            getattr(na.random.default_rng(5), name)(*parameters, (20, 2), device=device)
            for device in (None, "cpu")
        )
        assert here.tolist() == there.tolist()


@pytest.mark.parametrize(
    ("call", "value"),
    [
        *(("binomial(0, 0.5", 0), ("binomial(7, 1", 7), ("binomial(7, 0", 0), ("poisson(0", 0)),
        *(("gamma(0, 1", 0), ("geometric(1", 1), ("hypergeometric(4, 0, 3", 3), ("weibull(0", 0)),
        *(("logseries(0", 1), ("negative_binomial(2, 1", 0), ("zipf(2000", 1)),
    ],
)
def test_degenerate_parameters(call, value):
    assert (eval(f"na.random.default_rng(0).{call}, size=999)") == value).all()


def test_tiny_shapes_give_no_nan():
    rng = na.random.default_rng(0)
    assert abs(rng.beta(1e-300, 3e-300, COUNT).mean() - 0.25) < 0.01
    shares = rng.dirichlet([1e-200, 0, 3e-200], COUNT).mean(0)
    na.testing.assert_allclose(shares, [0.25, 0, 0.75], atol=0.01)


@pytest.mark.parametrize(
    "call",
    [
        *("beta(0, 1)", "binomial(-1, 0.5)", "binomial(1, xp.asarray([0.5, 2]))", "gamma(-1)"),
        *("poisson(xp.nan)", "poisson(1e19)", "poisson([1, 2], 3)", "zipf(1)", "geometric(0)"),
        *("hypergeometric(1, 1, 3)", "triangular(1, 0, 2)", "multinomial(3, [0.9, 0.9, 0])"),
        *("dirichlet([-1, 1])", "multivariate_normal([0], [[1, 0], [0, 1]])"),
    ],
)
def test_bad_parameters_are_refused_as_in_numpy(call):
    for xp in (np, na):
        with pytest.raises(ValueError):
            eval(f"xp.random.default_rng(0).{call}", {"xp": xp})


def test_vectors():
    rng, chances, colors = na.random.default_rng(2), [0.5, 0.2, 0, 0.25, 0.05], [30, 5, 12]
    counts = na.asnumpy(rng.multinomial(40, chances, COUNT))
    taken = na.asnumpy(rng.multivariate_hypergeometric(colors, 20, COUNT))
    shares = na.asnumpy(rng.dirichlet([0.3, 2, 5], COUNT))
    assert (counts.sum(1) == 40).all() and (taken.sum(1) == 20).all()
    for i in range(3):
        assert_follows(counts[:, i] + counts[:, 4], stats.binom(40, chances[i] + chances[4]))
        assert_follows(taken[:, i], stats.hypergeom(47, colors[i], 20))
    assert_follows(shares[:, 0] + shares[:, 2], stats.beta(5.3, 2))
    for method in ("svd", "eigh", "cholesky"):
        cov = na.asarray([[2, 0.9], [0.9, 1]])
        points = na.asnumpy(rng.multivariate_normal([1, 2], cov, COUNT, method=method))
        assert_follows(points @ [1, -2], stats.norm(-3, math.sqrt(2.4)))


def test_permuted_lines_are_independent():
    lines = na.asnumpy(na.random.default_rng(0).permuted(na.tile(na.arange(3), (COUNT, 1)), axis=1))
    _, counts = np.unique(lines @ [9, 3, 1], return_counts=True)
    assert len(counts) == 6 and stats.chisquare(counts).pvalue > 1e-6


def test_no_size_gives_a_python_number():
    rng = na.random.RandomState(0)
    assert (type(rng.poisson(3)), type(rng.gamma(2))) == (int, float)


@pytest.mark.parametrize("name", ["Generator", "RandomState"])
def test_no_method_is_missing(name):
    missing = set(dir(getattr(np.random, name))) - set(dir(getattr(na.random, name)))
    assert {x for x in missing if not x.startswith("_")} <= {"bit_generator"}


def test_a_replay_draws_anew():
    ours, again = na.random.default_rng(3), na.random.default_rng(3)
    compiled, rates = na.jit(lambda x: ours.poisson(x) + 1, strict=True), na.linspace(0, 99, 999)
    for _ in range(4):
        assert compiled(rates).tolist() == (again.poisson(rates) + 1).tolist()

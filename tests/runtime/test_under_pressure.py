"""Calls with workspaces or another library's state, from eight threads and without memory."""

import itertools
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import numpy as np
import pytest

import numbarray as na
from numbarray.scipy import fft, linalg, ndimage, signal, sparse, special
from numbarray.scipy.sparse.linalg import cg, gmres
from numbarray.scipy.spatial.distance import cdist

SIDE = 72  # Large enough that a GPU gives one matrix to cuSOLVER.
THREADS = 8


def stack(x):
    return x[:24].reshape(-1, 3, 3)


def thinned(x):
    return sparse.csr_array(x * (abs(x) > 1.5))


def draws(x):
    generator = na.random.default_rng(0)
    return generator.gamma(abs(x) + 0.1), generator.poisson(abs(x)), generator.permutation(x)


@na.jit
def spectral_step(x):
    return na.linalg.solve(x, na.fft.irfft2(na.fft.rfft2(x) * 0.5) + x @ x)


# Each takes a symmetric, positive definite matrix. On a GPU these reach NVIDIA's libraries.
LIBRARY_CALLS = {
    "fft": lambda x: na.fft.fft(x[:, :71]),
    "fft down": lambda x: na.fft.ifft(x, axis=0),
    "rfft2": lambda x: na.fft.irfft2(na.fft.rfft2(x)),
    "solve": lambda x: na.linalg.solve(x, x[0]),
    "inv": na.linalg.inv,
    "slogdet": na.linalg.slogdet,
    "cholesky": na.linalg.cholesky,
    "qr": na.linalg.qr,
    "eigh": na.linalg.eigh,
    "eig": na.linalg.eigvals,
    "svd": na.linalg.svd,
}
OUR_CALLS = {
    "lstsq": lambda x: na.linalg.lstsq(x[:, :40], x[0])[0],
    "small matrices": lambda x: (na.linalg.inv(stack(x)), *na.linalg.svd(stack(x))),
    "triangular": lambda x: linalg.solve_triangular(x, x),
    "lu": lambda x: linalg.lu_solve(linalg.lu_factor(x), x),
    "cho": lambda x: linalg.cho_solve(linalg.cho_factor(x), x),
    "expm": lambda x: linalg.expm(x / 8),
    "dct": fft.dctn,
    "fftconvolve": lambda x: signal.fftconvolve(x, x[:9, :9]),
    "convolve2d": lambda x: signal.convolve2d(x, x[:3, :3]),
    "selection": lambda x: (*na.top_k(x.ravel(), 9), na.median(x)),
    "draws": draws,
    "sparse by dense": lambda x: (thinned(x) @ x[0], thinned(x).T @ x),
    "sparse by sparse": lambda x: (thinned(x) @ thinned(x) + thinned(x)).toarray(),
    "cg": lambda x: cg(thinned(x), x[0], maxiter=3)[0],
    "gmres": lambda x: gmres(thinned(x), x[0], restart=3, maxiter=1)[0],
    "filters": lambda x: (ndimage.gaussian_filter(x, 2), ndimage.median_filter(x, 3)),
    "zoom": lambda x: ndimage.zoom(x, 1.3),
    "label": lambda x: ndimage.label(x > 0)[0],
    "logsumexp": lambda x: special.logsumexp(x, axis=0),
    "cdist": lambda x: cdist(x, x, "cosine"),
    "jit": spectral_step,
}
CALLS = LIBRARY_CALLS | OUR_CALLS


def matrix(seed):
    values = np.random.default_rng(seed).standard_normal((SIDE, SIDE))
    return na.array((values + values.T) / 2 + SIDE / 2 * np.eye(SIDE))


def contents(results):
    return [x.tobytes() for x in (results if isinstance(results, tuple) else [results])]


@pytest.fixture
def frequent_switches():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(interval)


@pytest.mark.parametrize("name", CALLS)
def test_eight_threads_each_get_what_they_would_alone(device, frequent_switches, name):
    """On a GPU every second thread has a stream of its own, and all share the plans and handles."""
    call, start = CALLS[name], threading.Barrier(THREADS)
    operands = [matrix(seed) for seed in range(THREADS)]
    alone = [contents(call(x)) for x in operands]

    def work(number):
        has_stream = operands[number].device.type == "cuda" and number % 2
        start.wait()
        with na.default_device(device), na.cuda.Stream() if has_stream else nullcontext():
            return all(contents(call(operands[number])) == alone[number] for _ in range(3))

    with ThreadPoolExecutor(THREADS) as pool:
        assert all(pool.map(work, range(THREADS)))


@pytest.mark.parametrize("name", CALLS)
def test_running_out_at_any_step_harms_nothing(memory, name):
    """The limit is put just under each new peak that the call reaches, and so each is refused."""
    call, x = CALLS[name], matrix(0)
    given, expected = x.tobytes(), contents(call(x))
    held = memory.memory_allocated()
    with na.track_memory() as trace:
        call(x)
    if x.device.type == "cpu" and name in LIBRARY_CALLS and not trace.timeline():
        pytest.skip("NumPy makes the results, outside the pool")
    in_use = [nbytes for _, nbytes in trace.timeline()[x.device]]
    refused = 0
    for peak in sorted(set(itertools.accumulate(in_use, max)) - {0}):
        memory.empty_cache()
        memory.set_memory_limit(held + peak - 1)
        try:
            call(x)  # It may find a way that needs less.
        except na.OutOfMemoryError:
            refused += 1
        finally:
            memory.set_memory_limit(None)
        assert memory.memory_allocated() == held
        assert contents(call(x)) == expected
    assert refused and x.tobytes() == given

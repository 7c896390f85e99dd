"""cuFFT and cuSOLVER: their plans, their memory, their streams, and their absence."""

import gc
from contextlib import nullcontext

import numpy as np
import pytest

import numbarray as na
from numbarray.cuda._math_libraries import MOST_PLANS
from numbarray.scipy.linalg import solve_triangular

from ..helpers import arrays, assert_matches

simulator = pytest.importorskip("tests.cuda.simulator")


@pytest.fixture
def card(request):
    """The real one if there is one, with an empty cache."""
    name = request.config.getoption("--device")
    if name == "cpu":
        simulator.register()
    with na.default_device("simulated" if name == "cpu" else name) as device:
        device._pool.release_all()
        yield device


def test_plans_are_bounded_and_released_with_the_cache(card):
    plans, x = card._backend.gpus[card.index].libraries._plans, na.asarray(np.ones(99, complex))
    for length in (*range(2, MOST_PLANS + 9), 2):
        assert na.fft.fft(x[:length]).tolist()[0] == pytest.approx(length)
    assert len(plans) == MOST_PLANS
    card._pool.release_all()
    assert not plans
    assert na.fft.fft(x[:2]).tolist() == [2, 0]


@pytest.mark.host_fallback
def test_without_the_libraries_the_warning_says_what_to_install():
    def missing(module):
        raise ImportError("No module named 'nvmath'")

    backend = simulator.load()
    backend.gpus[0].libraries.import_bindings = missing
    na.backends.register("bare", lambda: backend)
    host = np.eye(40) * 2
    x = na.asarray(host, device="bare")
    for module, name, library in (("fft", "fft", "cuFFT"), ("linalg", "inv", "cuSOLVER")):
        with pytest.warns(na.HostFallbackWarning, match=rf"{library} is missing.*numbarray\[cu1"):
            found = getattr(getattr(na, module), name)(x)
        assert_matches(found, getattr(getattr(np, module), name)(host))


@pytest.mark.gpu
def test_workspaces_are_the_pools(card):
    x = na.ones(1_000_003, complex)
    na.cuda.reset_peak_memory_stats()
    before = na.cuda.memory_allocated()
    na.fft.fft(x)
    assert na.cuda.max_memory_allocated() - before > 2 * x.nbytes
    assert na.cuda.memory_allocated() == before


@pytest.mark.gpu
def test_they_run_on_the_current_stream(card):
    x, host = arrays((700, 700), "float64")
    results = []
    for scale, stream in enumerate([na.cuda.Stream(), na.cuda.Stream()] * 3, 1):
        with stream:
            results.append(na.fft.rfft2(na.linalg.qr(x * scale, "r")) / scale)
    for found in results:
        assert_matches(found, np.fft.rfft2(np.linalg.qr(host, "r")), atol=1e-7, signs=False)


def test_many_streams_get_the_same_bits_from_handles_that_never_move(card, monkeypatch):
    """cuBLAS would now and then choose other kernels for a handle that serves several streams."""
    x = na.array(arrays((72, 72), "float64")[1] + 72 * np.eye(72))

    def results_on(stream):
        with stream:
            return [*na.linalg.qr(x), solve_triangular(x, x)]

    expected = [a.tobytes() for a in results_on(nullcontext())]
    found = [results_on(na.cuda.Stream(card))]
    for name in ["cuSOLVER", "cuBLAS"]:
        monkeypatch.setattr(card._backend.gpus[card.index].libraries[name], "set_stream", None)
    found += map(results_on, [na.cuda.Stream(card), nullcontext(), na.cuda.Stream(card)])
    for results in found:
        assert [a.tobytes() for a in results] == expected


@pytest.mark.gpu
def test_the_solver_outlives_a_stream(card):
    with na.cuda.Stream():
        na.linalg.inv(na.eye(77))
    gc.collect()
    assert na.linalg.eigvals(na.eye(13)).tolist() == [1] * 13

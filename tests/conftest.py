"""One test body for every backend: `--device` chooses where the `device` fixture points."""

import gc
import importlib.util
import os
from contextlib import nullcontext

import numpy as np
import pytest

import numbarray as na
from numbarray._fast import entry_points
from numbarray._ops import on_host
from numbarray._runtime import pool

from .fast.paths import python_path
from .hosting import refuse_fallback

pytest.register_assert_rewrite("tests.helpers", "tests.guests")
# SciPy reads this when it is first imported, which Numba may do in any test.
os.environ["SCIPY_ARRAY_API"] = "1"
# What a test may ask for without the marker `integration`. CuPy is only ever found beside a card.
CORE_LIBRARIES = {"cuda", "cupy", "numba", "numba_cuda", "resource", "scipy", "tests"}


def pytest_addoption(parser):
    parser.addoption("--device", default="cpu", help="where to compute: cpu, cuda or cuda:N")
    parser.addoption(
        "--exact-blocks",
        action="store_true",
        help="do not round allocations up, so that compute-sanitizer sees every overrun",
    )


def pytest_configure(config):
    if config.getoption("numprocesses", None):
        # The workers inherit this. Each has one core, where a BLAS's idle threads would spin.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if config.getoption("--exact-blocks"):
        pool.block_size = lambda nbytes: max(nbytes, 1)
    name = config.getoption("--device")
    try:
        with na.default_device(name):
            pass
    except (RuntimeError, ValueError) as error:
        raise pytest.UsageError(f"--device {name}: {error}") from None


def pytest_generate_tests(metafunc):
    if metafunc.definition.get_closest_marker("simulate") and _on_cpu(metafunc.config):
        metafunc.parametrize("device", ["cpu", "simulated"], indirect=True)


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and _on_cpu(item.config):
        pytest.skip("needs --device cuda")


def _on_cpu(config):
    return config.getoption("--device") == "cpu"


@pytest.fixture(autouse=True)
def _quick_collections():
    """Or each full collection would walk all that pytest and Numba keep, which takes a second."""
    gc.collect()
    gc.freeze()


@pytest.fixture(autouse=True)
def _no_hidden_numpy(request):
    """A fallback gives the right answer, on the CPU in silence, so it would hide a lost kernel."""
    with pytest.MonkeyPatch.context() as patches:
        if not request.node.get_closest_marker("host_fallback"):
            patches.setattr(on_host, "call", refuse_fallback)
        yield


@pytest.fixture(autouse=True)
def _no_unmarked_integration(request):
    """`make test` lacks the other libraries, so such a test would never run anywhere."""

    def only_core(name, *arguments, **options):
        assert name.partition(".")[0] in CORE_LIBRARIES, f"it needs {name}: mark it integration"
        return import_or_skip(name, *arguments, **options)

    with pytest.MonkeyPatch.context() as patches:
        if not request.node.get_closest_marker("integration"):
            import_or_skip = pytest.importorskip
            patches.setattr(pytest, "importorskip", only_core)
        yield


@pytest.fixture(autouse=True)
def _no_routines_beside_patches(request):
    """A routine would bypass a test's patches, or else keep them for the tests that follow."""
    entry_points.load()  # So that it does not happen in whichever test makes the thousandth call.
    with python_path() if "monkeypatch" in request.fixturenames else nullcontext():
        yield


@pytest.fixture
def device(request):
    """The name of the device under test, which is the default one meanwhile."""
    name = getattr(request, "param", request.config.getoption("--device"))
    if name == "simulated":
        if importlib.util.find_spec("numba_cuda") is None:
            pytest.skip("the simulator needs numba-cuda")
        from .cuda import simulator

        simulator.register()
    # The references overflow and divide by zero on purpose.
    with na.default_device(name), np.errstate(all="ignore"):
        yield name


@pytest.fixture
def memory(device):
    """`na.cpu` or `na.cuda`, while only reference counts free anything."""
    gc.collect()
    gc.disable()
    yield getattr(na, device.partition(":")[0])
    gc.enable()


@pytest.fixture
def large(device):
    """Give the gigabytes of a test back afterwards."""
    yield
    getattr(na, device.partition(":")[0]).empty_cache()


@pytest.fixture
def threads():
    """`na.set_num_threads`, undone after the test."""
    before = na.get_num_threads()
    yield na.set_num_threads
    na.set_num_threads(before)

"""What is chosen for each kind of card, and which cards and toolkits are refused."""

import ctypes
import re
import runpy
import sys

import numpy as np
import pytest

import numbarray as na
from numbarray._scalar import primitives
from numbarray.cuda import _backend, _matmul
from numbarray.cuda._kernels import precision_specs
from numbarray.cuda._math_libraries import MathLibraries
from numbarray.cuda._matmul import tensor_cores

from ..api.math import test_elementwise_values as values
from ..api.math.test_matmul import check, operands
from ..helpers import ROOT, run_python
from . import offline
from .compiling import compiled_for
from .offline import CARDS, specs_of


def empty(*shape, dtype=na.float32):
    return na.empty(shape, dtype)


class Machine(offline.RecordingDriver):
    """The driver for some cards, both as ours and as the library that ctypes loads."""

    def __init__(self, version, cards):
        super().__init__()
        self.version, self.cards = version, [CARDS[card] for card in cards]

    def device_count(self):
        return len(self.cards)

    def properties(self, index):
        return self.cards[index]

    def cuInit(self, flags):
        return 0 if self.cards else 100

    def cuDriverGetVersion(self, version):
        version._obj.value = self.version

    def cuDeviceGetCount(self, count):
        count._obj.value = len(self.cards)

    def cuDeviceGet(self, device, index):
        device._obj.value = index

    def cuDeviceGetName(self, name, size, device):
        name.value = self.cards[device.value].name.encode()

    def cuDeviceGetAttribute(self, value, attribute, device):
        value._obj.value = self.cards[device.value].capability[(75, 76).index(attribute)]


@pytest.fixture
def machine(monkeypatch):
    def install(version, cards, toolkit=None):
        driver = Machine(version, cards)
        monkeypatch.setattr(ctypes, "CDLL", lambda name: driver)
        monkeypatch.setattr(_backend, "Driver", lambda *_: driver)
        monkeypatch.setattr(_backend.CudaBackend, "gpu_class", offline.RecordingGpu)
        if toolkit:
            monkeypatch.setattr(bindings, "CUDA_VERSION", 1000 * toolkit)
        else:
            monkeypatch.setitem(sys.modules, "numba_cuda", None)
        return driver

    bindings = pytest.importorskip("cuda.bindings.driver")
    _backend._handles()  # Importing Numba needs the real ctypes.
    return install


@pytest.mark.parametrize(
    ("version", "cards", "extra"),
    [
        (13000, ["V100"], "cu12"),
        (13000, ["H100", "V100"], "cu12"),
        (13000, ["T4"], "cu13"),
        (13000, ["RTX 4090", "P100"], "cu13"),
        (14000, ["H100"], "cu13"),
        (12080, ["H100"], "cu12"),
        (13000, [], "cu13"),
    ],
)
def test_the_script_and_the_errors_advise_the_same_extra(machine, capsys, version, cards, extra):
    driver = machine(version, cards)
    runpy.run_path(str(ROOT / "scripts/cuda_extra.py"), run_name="__main__")
    assert capsys.readouterr() == (f"{extra}\n", "")
    with pytest.raises(RuntimeError, match=rf"install 'numbarray\[{extra}\]'"):
        _backend.open_backend()
    if len(cards) == 1:
        libraries = MathLibraries(driver, 0)
        libraries.import_bindings = lambda name: __import__("no_such_library")
        assert f"numbarray[{extra}]" in libraries.problem("cuFFT")


@pytest.mark.parametrize(
    ("version", "card", "reason"), [(13000, "P100", "Tesla P100"), (11080, "T4", "only CUDA 11")]
)
def test_the_script_advises_no_extra_that_cannot_work(machine, capsys, version, card, reason):
    machine(version, [card])
    runpy.run_path(str(ROOT / "scripts/cuda_extra.py"), run_name="__main__")
    printed = capsys.readouterr()
    assert not printed.out
    assert reason in printed.err


@pytest.mark.parametrize(
    ("card", "toolkit", "reason"),
    [
        *(("P100", x, r"P100.* capability 6\.0, and numbarray needs 7\.0") for x in (None, 12, 13)),
        ("V100", 13, r"V100.* CUDA 13.* install 'numbarray\[cu12\]'"),
    ],
)
def test_a_card_that_is_too_old_is_refused_by_name(machine, card, toolkit, reason):
    machine(13000, [card], toolkit)
    with pytest.raises(RuntimeError, match=f"CUDA is not available: .*{reason}"):
        _backend.open_backend()


def test_an_old_card_does_not_stop_the_one_beside_it(machine):
    machine(13000, ["V100", "P100"], toolkit=12)
    na.backends.register("mixed", _backend.open_backend)
    assert na.ones(9, device="mixed:0").shape == (9,)
    with pytest.raises(RuntimeError, match="mixed:1 cannot be used: the Tesla P100"):
        na.empty(9, device="mixed:1")


def test_ptx_that_is_newer_than_the_linker_links():
    """As when PyTorch has pinned the linker, and pip has added a newer compiler."""
    pytest.importorskip("numba_cuda")
    from numbarray.cuda._kernels.numba_cuda import to_cubin

    (spec,) = specs_of(lambda: -empty(9))
    entry, ptx, _ = compiled_for("H100", spec)
    newer = re.sub(r"\.version \S+", ".version 99.0", ptx)
    assert entry.encode() in to_cubin(newer, (9, 0))
    with pytest.raises(RuntimeError, match=r"99\.0: upgrade nvidia-nvjitlink"):
        to_cubin(newer.replace("ret;", "newer_instruction;"), (9, 0))


def test_no_kernel_asks_for_more_threads_than_a_multiprocessor_holds():
    pytest.importorskip("numba_cuda")
    (spec,) = [x for x in specs_of(lambda: na.cumsum(empty(99_999))) if x.name == "Scan"]
    assert spec.threads * spec.resident_blocks == 1280
    assert ".minnctapersm 4" in compiled_for("T4", spec)[1]


@pytest.mark.parametrize("card", ["H100", "A100", "V100", "T4", "RTX 4090"])
def test_var_of_float32_uses_float64_only_where_that_is_fast(card):
    def summed(dtype):
        specs = specs_of(lambda: empty(9999, 99, dtype=dtype).var(0), card)
        return {x.expression.output_dtypes[0].name for x in specs}

    assert summed("float32") == {"float32" if card in ("T4", "RTX 4090") else "complex128"}
    assert "complex128" in summed("float64")


def test_complex64_uses_float64_only_where_that_is_fast():
    pytest.importorskip("numba_cuda")

    @na.fuse
    def total(z):
        names = [name for name in precision_specs.WIDENING if name != "pow"]
        return sum(getattr(na, name)(z) for name in names) ** z

    def compiled_spec(card, spec):
        gpu = offline.load().gpus[list(CARDS).index(card)]
        return gpu.compile_job(spec, "handle")[1].args[0]

    (narrow,) = specs_of(lambda: total(empty(99, dtype=na.complex64)))
    (wide,) = specs_of(lambda: total(empty(99, dtype=na.complex128)))
    assert (compiled_spec("H100", narrow), compiled_spec("T4", wide)) == (narrow, wide)
    ptx = compiled_for("T4", compiled_spec("T4", narrow))[1]
    # NVIDIA's sine reduces a huge angle with one product in float64.
    assert set(re.findall(r"(\w+)[.\w]*\.f64\b", ptx)) <= {"cvt", "mul", "reg"}
    assert "cvt.f64.f32" not in ptx


@pytest.mark.parametrize("name", precision_specs.WIDENING)
def test_values_of_complex64_in_single_precision(name, monkeypatch):
    """They are held to the bounds of those in float64, with NumPy's scalars as the card."""
    as_they_are = {primitives.like: primitives.like}
    specialists = precision_specs.single_precision_specialists(lambda f: f, as_they_are)
    function = specialists[precision_specs.SINGLE + name, "complex64"]

    def each_element(*arrays):
        results = [function(*row) for row in zip(*map(na.asnumpy, arrays), strict=True)]
        return na.asarray(np.array(results))

    monkeypatch.setattr(na, name, each_element)
    with np.errstate(all="ignore"):
        values.test_function("cpu", name, "complex64")


@pytest.mark.gpu
def test_values_of_complex64_in_single_precision_on_any_card(device):
    run_python(
        f"""
        import numpy as np, numbarray as na
        from tests.api.math.test_elementwise_values import test_function

        np.seterr(all="ignore")
        for gpu in na.backends.get("cuda").gpus:
            gpu.has_fast_float64 = False
        for name in {list(precision_specs.WIDENING)}:
            test_function(None, name, "complex64")
        """,
        NUMBARRAY_DEVICE=device,
    )


@pytest.mark.parametrize(
    ("card", "tile", "stages"),
    [("A100", (128, 256), 3), ("B200", (128, 256), 4), ("RTX 4090", (128, 128), 3)],
)
def test_the_float16_tile_has_three_stages_or_more(card, tile, stages):
    (spec,) = specs_of(lambda: na.matmul(*empty(2, 4096, 4096, dtype="float16")), card)
    assert (spec.tile, spec.stages) == (tile, stages)


@pytest.mark.simulate
def test_the_narrower_float16_tile_multiplies(device, monkeypatch):
    only = tensor_cores.AMPERE_TILES[2][0]._replace(shape=tensor_cores.NARROWER_TILE)
    monkeypatch.setitem(tensor_cores.AMPERE_TILES, 2, [only])
    tier = None if device == "cpu" else _matmul.AMPERE
    check(*operands((123, 72), (72, 121), "float16", "FC"), tier)

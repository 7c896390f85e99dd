"""What the tests of users' kernels share: sample PTX, and a card that only keeps a timeline."""

import itertools
from pathlib import Path

import pytest

import numbarray as na
from numbarray._runtime import device as devices
from numbarray.cuda._driver import LoadedFunction
from numbarray.cuda._quiet import before_importing_numba_cuda

from . import offline

PTX_FILE = Path(__file__).with_name("kernels.ptx")
PTX = PTX_FILE.read_text()
SAVED_FORMS = {
    "crlf": PTX.replace("\n", "\r\n").encode(),
    "cr": PTX.replace("\n", "\r").encode(),
    "utf-8 mark": PTX.encode("utf-8-sig"),
    "utf-16 le": ("\ufeff" + PTX.replace("\n", "\r\n")).encode("utf-16-le"),
    "utf-16 be": ("\ufeff" + PTX).encode("utf-16-be"),
    "utf-8 comment": ("// Größe ≤ 4\n" + PTX).encode(),
    "latin-1 comment": ("// Größe\n" + PTX).encode("latin-1"),
    "final nul": PTX.encode() + b"\0",
    "no final line end": PTX.rstrip().encode(),
}
_names = (f"pretend{number}" for number in itertools.count())


def cubin_of(text, capability=(9, 0)):
    pytest.importorskip("numba_cuda")
    before_importing_numba_cuda()
    from numbarray.cuda._kernels.numba_cuda import to_cubin

    return to_cubin(text, capability)


class ModuleDriver(offline.RecordingDriver):
    def __init__(self):
        super().__init__()
        self.modules, self.launches = {}, []

    def device_count(self):
        return 2

    def index_of(self, address):
        return 0

    def load_module(self, index, image):
        self.modules[handle := next(self._handles)] = index, image
        return handle

    def unload_module(self, index, module):
        del self.modules[module]

    def find_function(self, index, module, name):
        return LoadedFunction(module, most_threads=512, shared_bytes=1024)

    def launch(self, index, function, grid_and_block, shared_bytes, stream, arguments):
        assert self.modules[function.handle][0] == index
        self.launches.append((index, grid_and_block, shared_bytes, stream, arguments))
        self.enqueue(stream)

    def follows(self, later, earlier):
        return earlier in self.work[later]

    @property
    def last(self):
        """The number of the latest work."""
        return len(self.work) - 1


def pretend_cards(monkeypatch):
    """For a fixture: make two such cards cuda:0 and cuda:1, and yield their driver."""
    name, driver = next(_names), ModuleDriver()
    na.backends.register(name, lambda: offline.RecordingBackend(driver))
    for index in (1, 0):
        card = devices.as_device(f"{name}:{index}")
        monkeypatch.setattr(card, "type", "cuda")
        monkeypatch.setitem(devices._devices, f"cuda:{index}", card)
    with na.default_device(card):
        yield driver

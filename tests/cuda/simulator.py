"""The CUDA backend with its real planning, launcher and kernels, on a simulated driver."""

import ctypes
import importlib
import struct
import sys
import types
from functools import cache
from pathlib import Path

import numpy as np

import numbarray as na
from numbarray.cuda import _kernels
from numbarray.cuda._backend import CudaBackend
from numbarray.cuda._driver import Properties
from numbarray.cuda._gpu import Gpu
from numbarray.cuda._kernels import front_end, pointers

from . import atomic_stand_ins, graphs, library_stand_ins, scheduler, stand_ins, tensor_stand_ins
from .timeline import Timeline

PACKAGE = "numbarray.cuda._simulated_kernels"


@cache
def compiler():
    """Import the kernels a second time, as a package whose primitives are the stand-ins."""
    package = types.ModuleType(PACKAGE)
    package.__path__ = [str(Path(_kernels.__file__).parent)]
    sys.modules[PACKAGE] = package
    sys.modules[f"{PACKAGE}.primitives"] = stand_ins
    sys.modules[f"{PACKAGE}.atomics"] = atomic_stand_ins
    sys.modules[f"{PACKAGE}.tensor_cores"] = tensor_stand_ins
    for file in Path(_kernels.__file__).parent.glob("*specs.py"):
        sys.modules[f"{PACKAGE}.{file.stem}"] = importlib.import_module(
            f".{file.stem}", _kernels.__name__
        )
    sys.modules[f"{PACKAGE}.front_end"] = front_end
    sys.modules[f"{PACKAGE}.pointers"] = pointers
    return importlib.import_module(f"{PACKAGE}.compiler")


def read_parameter(kind, slots):
    """Read what the driver would copy for a parameter of a Numba type."""
    if hasattr(kind, "types"):
        return tuple(read_parameter(item, slots) for item in kind.types)
    if kind == pointers.HANDLE:
        words = [ctypes.c_int64.from_address(next(slots)).value for _ in range(7)]
        meminfo, parent, items, itemsize, address, extent, stride = words
        assert (meminfo, parent, itemsize, extent, stride) == (0, 0, 1, items, 1)
        return range(address, address + items)
    return np.frombuffer(ctypes.string_at(next(slots), 8), kind.name)[0]


class SimulatedDriver(Timeline):
    """Work is done at once, in the order of the calls."""

    def properties(self, index):
        return Properties("H100", (9, 0), multiprocessors=2, shared_bytes=99 * 1024)

    def memory_info(self, index):
        return 2**30, 2**30

    def allocate(self, index, nbytes):
        block = np.full(nbytes + 256, 0x55, np.uint8)
        address = -(-block.ctypes.data // 256) * 256
        stand_ins.blocks[address] = nbytes, block
        return address

    def free(self, index, address):
        del stand_ins.blocks[address]

    allocate_pinned, free_pinned = allocate, free

    def allocation_of(self, index, address):
        blocks = stand_ins.blocks.items()
        return next((start for start, (size, _) in blocks if start <= address < start + size), 0)

    def allocation_bytes(self, index, address):
        return stand_ins.blocks[self.allocation_of(index, address)][0]

    def copy(self, index, target, source, nbytes, stream):
        ctypes.memmove(target, source, nbytes)

    def zero(self, index, address, nbytes, stream):
        ctypes.memset(address, 0, nbytes)

    def tensor_map(self, index, *description):
        return tensor_stand_ins.encode_map(*description)

    def launch_kernel(self, configuration, function, slots, extra):
        kernel, parameters = function
        *sizes, shared_bytes = struct.unpack_from("7I", configuration._obj)
        slots = iter(slots._obj)
        arguments = [read_parameter(kind, slots) for kind in parameters]
        # The last parameter may stand for two tensor maps, whose other 31 words follow it.
        rest = list(slots)
        assert len(rest) in (0, 31)
        maps = ctypes.string_at(rest[0] - 8, 256) if rest else b""
        tensor_stand_ins.start_launch(shared_bytes, maps)
        scheduler.launch(kernel, tuple(sizes[:3]), tuple(sizes[3:]), arguments)
        return 0


class SimulatedGpu(Gpu):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.libraries.import_bindings = library_stand_ins.modules().get

    def function(self, spec, passing):
        return compiler().build(spec, passing)

    def function_address(self, spec, passing):
        return graphs.address_of(self.function(spec, passing))

    def compile_jobs(self, spec, passing):
        return {}


class SimulatedBackend(CudaBackend):
    gpu_class = SimulatedGpu


def load():
    return SimulatedBackend(SimulatedDriver())


def register():
    na.backends.register("simulated", load)

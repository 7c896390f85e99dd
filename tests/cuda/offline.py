"""The CUDA backend with no card behind it: it only records which kernels would be launched."""

import ctypes
import itertools
import struct

import numbarray as na
from numbarray.cuda._backend import CudaBackend
from numbarray.cuda._driver import Properties
from numbarray.cuda._gpu import Gpu

from . import graphs
from .timeline import Timeline

launched, pinned = [], []
CARDS = {
    "H100": Properties("NVIDIA H100 80GB HBM3", (9, 0), 132, 227 * 1024),
    "H20": Properties("NVIDIA H20", (9, 0), 78, 227 * 1024),
    "RTX 4090": Properties("NVIDIA GeForce RTX 4090", (8, 9), 128, 99 * 1024, 64),
    "A100": Properties("NVIDIA A100-SXM4-40GB", (8, 0), 108, 163 * 1024),
    "B200": Properties("NVIDIA B200", (10, 0), 148, 227 * 1024),
    "T4": Properties("Tesla T4", (7, 5), 40, 64 * 1024, 32),
    "RTX 3090": Properties("NVIDIA GeForce RTX 3090", (8, 6), 82, 99 * 1024, 64),
    "RTX 5090": Properties("NVIDIA GeForce RTX 5090", (12, 0), 170, 99 * 1024, 64),
    "V100": Properties("Tesla V100-SXM2-16GB", (7, 0), 80, 96 * 1024),
    "P100": Properties("Tesla P100-PCIE-16GB", (6, 0), 56, 48 * 1024),
}


class RecordingDriver(Timeline):
    """Its addresses have no memory, so arrays may be as large as on a real card."""

    _addresses = itertools.count(2**40, 2**40)

    def device_count(self):
        return len(CARDS)

    def properties(self, index):
        return list(CARDS.values())[index]

    def memory_info(self, index):
        return 2**50, 2**50

    def allocate(self, index, nbytes):
        return next(self._addresses)

    def free(self, index, address):
        pass

    def allocation_of(self, index, address):
        return address >> 40 << 40

    def allocate_pinned(self, index, nbytes):
        pinned.append(ctypes.create_string_buffer(nbytes))
        return ctypes.addressof(pinned[-1])

    free_pinned = free

    def copy(self, index, target, source, nbytes, stream):
        """Every value that the host reads is zero."""

    def zero(self, index, address, nbytes, stream):
        pass

    def tensor_map(self, index, extents, steps, box, address):
        return bytes(128)

    def launch_kernel(self, configuration, spec, slots, extra):
        launched.append(spec)
        self.enqueue(*struct.unpack_from("Q", configuration._obj, 32))


class ForgetfulDriver(RecordingDriver):
    """For long runs: work is done at once, and nothing is kept of it."""

    def _ignore(self, *arguments):
        pass

    launch_kernel = destroy = record = enqueue_wait = wait_for = synchronize = _ignore

    def is_done(self, index, kind, handle):
        return True


class RecordingGpu(Gpu):
    def function(self, spec, passing):
        return spec

    def function_address(self, spec, passing):
        return graphs.address_of(self.function(spec, passing))

    def compile_jobs(self, spec, passing):
        return {}


class RecordingBackend(CudaBackend):
    gpu_class = RecordingGpu


def load():
    return RecordingBackend(RecordingDriver())


def load_forgetful():
    return RecordingBackend(ForgetfulDriver())


def specs_of(program, card="H100"):
    """The distinct kernels that `program()` launches."""
    na.backends.register("offline", load)
    launched.clear()
    with na.default_device(f"offline:{list(CARDS).index(card)}"):
        program()
    return list(dict.fromkeys(launched))

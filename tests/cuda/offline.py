"""The CUDA backend with no card behind it: it only records which kernels would be launched."""

import itertools
import struct

import numbarray as na
from numbarray.cuda._backend import CudaBackend
from numbarray.cuda._driver import Properties
from numbarray.cuda._gpu import Gpu

from .timeline import Timeline

launched = []


class RecordingDriver(Timeline):
    """Its addresses have no memory, so arrays may be as large as on a real card."""

    _addresses = itertools.count(2**40, 2**40)

    def properties(self, index):
        return Properties((9, 0), multiprocessors=132)

    def memory_info(self, index):
        return 2**50, 2**50

    def allocate(self, index, nbytes):
        return next(self._addresses)

    def free(self, index, address):
        pass

    def allocation_of(self, address):
        return address >> 40 << 40

    def launch_kernel(self, configuration, spec, slots, extra):
        launched.append(spec)
        self.enqueue(*struct.unpack_from("Q", configuration, 32))


class RecordingGpu(Gpu):
    def function(self, spec):
        return spec


class RecordingBackend(CudaBackend):
    gpu_class = RecordingGpu


def load():
    return RecordingBackend(RecordingDriver())


def specs_of(program):
    """The distinct kernels that `program()` launches."""
    na.backends.register("offline", load)
    launched.clear()
    with na.default_device("offline"):
        program()
    return list(dict.fromkeys(launched))

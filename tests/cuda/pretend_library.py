"""A stand-in for the driver that keeps the rules of contexts.

It has the driver's two faces. As the ctypes library, it checks arguments against cuda.h. Its
`bindings` check them against the signatures of cuda-bindings.
"""

import ctypes
import importlib.metadata
import inspect
import itertools
import re
import threading
from functools import cache, partial

import pytest

INVALID_VALUE, OUT_OF_MEMORY, NOT_INITIALIZED = 1, 2, 3
INVALID_CONTEXT, INVALID_HANDLE, ILLEGAL_ADDRESS = 201, 400, 700
FOREIGN = 99 << 40  # A context that is no device's primary one.
_WIDE = re.compile(r"\*|\b(size_t|CUdeviceptr|CU(context|stream|event|module|function))\b")
_WITHOUT_CONTEXT = ("cuInit", "cuDriver", "cuDevice", "cuGetError", "cuCtxGet", "cuCtxSet")
_HANDLE_MAKERS = ("cuStreamCreate", "cuEventCreate", "cuModuleLoadData", "cuModuleGetFunction")
_RANGE_START, _RANGE_SIZE = 11, 12


def primary(index):
    return (index + 1) << 40


@cache
def _header():
    for package in ("nvidia-cuda-runtime", "nvidia-cuda-runtime-cu12"):
        for found in importlib.metadata.distributions(name=package):
            for file in found.files:
                if file.match("include/cuda.h"):
                    return file.read_text()
    pytest.skip("needs the cuda.h that numba-cuda's extras install")


@cache
def _parameters(name):
    declared = re.search(rf"CUresult CUDAAPI {name}\((.*?)\);", _header(), re.S)
    return [x for x in declared[1].split(",") if x != "void"]


def _width(argument):
    """That with which ctypes passes it to a function that has no declared types."""
    if isinstance(argument, int):
        assert -(2**31) <= argument < 2**32
        return 4
    return ctypes.sizeof(argument) if isinstance(argument, ctypes._SimpleCData) else 8


class PretendBindings:
    def __init__(self, library):
        self._library, self._real = library, pytest.importorskip("cuda.bindings.driver")

    def __getattr__(self, name):
        real = getattr(self._real, name)
        return partial(self._call, name, real) if name.startswith("cu") else real

    def _call(self, name, real, *arguments):
        """The bindings return what C returns through pointers, or None if the call fails."""
        inspect.signature(real).bind(*arguments)
        count = len(_parameters(name)) - len(arguments)
        status, results = self._library.run(name, *arguments)
        if status:
            return status, *[None] * count
        return status, *(results or [0] * count)


class PretendLibrary:
    """Two cards. `failures` gives the statuses of a function's next calls, and `after` a hook."""

    def __init__(self, version=13000):
        _header()
        self.calls, self.failures, self.after = [], {}, {}
        self.blocks, self.launches, self.fault = {}, [], 0
        self._thread, self._handles = threading.local(), itertools.count(1 << 48, 1 << 32)
        self._owners, self._version = {}, version
        self.bindings = PretendBindings(self)

    @property
    def current(self):
        return getattr(self._thread, "context", None)

    def make_current(self, context):
        self._thread.context = context

    def __getattr__(self, name):
        return partial(self._call, name)

    def _call(self, name, *arguments):
        widths = [8 if _WIDE.search(x) else 4 for x in _parameters(name)]
        assert list(map(_width, arguments)) == widths, name
        return self.run(name, *arguments)[0]

    def run(self, name, *arguments):
        """The status, and the results if they matter."""
        self.calls.append(name)
        if self.failures.get(name):
            return self.failures[name].pop(0), None
        if not name.startswith(_WITHOUT_CONTEXT) and (self.fault or not self.current):
            return self.fault or INVALID_CONTEXT, None
        outcome = self._act(name, *arguments)
        self.after.pop(name, lambda: None)()
        return (outcome, None) if isinstance(outcome, int) else (0, outcome)

    def _act(self, name, first=None, *rest):
        """A list of results, the status of a failure, or None."""
        if name in ("cuMemAlloc", "cuMemHostAlloc"):
            self.blocks[address := next(self._handles)] = self.current
            return [address]
        if name.startswith(_HANDLE_MAKERS):
            self._owners[handle := next(self._handles)] = self.current
            return [handle]
        if name == "cuPointerGetAttribute":
            start = rest[0] >> 32 << 32
            if start not in self.blocks:
                return INVALID_VALUE
            index = (self.blocks[start] >> 40) - 1
            return [{_RANGE_START: start, _RANGE_SIZE: 1 << 32}.get(first, index)]
        if name in ("cuMemFree", "cuMemFreeHost"):
            assert self.blocks.pop(first) == self.current
        elif name == "cuCtxSetCurrent":
            self.make_current(first or None)
        elif name == "cuDriverGetVersion":
            first._obj.value = self._version
        elif name == "cuLaunchKernelEx":
            if self._owners[ctypes.cast(rest[0], ctypes.c_void_p).value] != self.current:
                return INVALID_HANDLE
            self.launches.append(bytes(getattr(first, "_obj", first)))
        answers = {
            "cuCtxGetCurrent": lambda: [self.current or 0],
            "cuDevicePrimaryCtxRetain": lambda: [primary(first)],
            "cuDeviceGet": lambda: [first],
            "cuDeviceGetName": lambda: [b"H100\0"],
            "cuDeviceGetCount": lambda: [2],
            "cuDeviceGetAttribute": lambda: [{16: 132, 75: 9, 76: 0, 87: 2, 97: 227 * 1024}[first]],
            "cuMemGetInfo": lambda: [2**36, 2**36],
        }
        return answers[name]() if name in answers else None

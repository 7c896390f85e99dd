"""A stand-in for libcuda that keeps the rules of contexts, and checks arguments against cuda.h."""

import ctypes
import importlib.metadata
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
def _widths(name):
    """The bytes of each parameter. The header names a function's latest version by a macro."""
    parameters = re.search(
        rf"CUresult CUDAAPI {name.removesuffix('_v2')}\((.*?)\);", _header(), re.S
    )
    return [8 if _WIDE.search(x) else 4 for x in parameters[1].split(",") if x != "void"]


def _width(argument):
    """That with which ctypes passes it to a function that has no declared types."""
    if isinstance(argument, int):
        assert -(2**31) <= argument < 2**32
        return 4
    return ctypes.sizeof(argument) if isinstance(argument, ctypes._SimpleCData) else 8


class PretendLibrary:
    """Two cards. `failures` gives the statuses of a function's next calls, and `after` a hook."""

    def __init__(self):
        _header()
        self.calls, self.failures, self.after = [], {}, {}
        self.blocks, self.launches, self.fault = {}, [], 0
        self._thread, self._handles = threading.local(), itertools.count(1 << 48, 1 << 32)
        self._owners = {}

    @property
    def current(self):
        return getattr(self._thread, "context", None)

    def make_current(self, context):
        self._thread.context = context

    def __getattr__(self, name):
        return partial(self._call, name)

    def _call(self, name, *arguments):
        assert list(map(_width, arguments)) == _widths(name), name
        self.calls.append(name)
        if self.failures.get(name):
            return self.failures[name].pop(0)
        if not name.startswith(_WITHOUT_CONTEXT) and (self.fault or not self.current):
            return self.fault or INVALID_CONTEXT
        status = self._act(name, *arguments)
        self.after.pop(name, lambda: None)()
        return status or 0

    def _act(self, name, first=None, *rest):
        answer = getattr(first, "_obj", None)
        if name in ("cuMemAlloc_v2", "cuMemHostAlloc"):
            answer.value = next(self._handles)
            self.blocks[answer.value] = self.current
        elif name in ("cuMemFree_v2", "cuMemFreeHost"):
            assert self.blocks.pop(first.value) == self.current
        elif name.startswith(_HANDLE_MAKERS):
            answer.value = next(self._handles)
            self._owners[answer.value] = self.current
        elif name == "cuCtxSetCurrent":
            self.make_current(first.value)
        elif name == "cuCtxGetCurrent":
            answer.value = self.current
        elif name == "cuDevicePrimaryCtxRetain":
            answer.value = primary(rest[0].value)
        elif name == "cuDeviceGet":
            answer.value = rest[0]
        elif name == "cuDriverGetVersion":
            answer.value = 13000
        elif name == "cuDeviceGetCount":
            answer.value = 2
        elif name == "cuDeviceGetAttribute":
            answer.value = {16: 132, 75: 9, 76: 0, 97: 227 * 1024}[rest[0]]
        elif name == "cuMemGetInfo_v2":
            answer.value = rest[0]._obj.value = 2**36
        elif name == "cuPointerGetAttribute":
            start = rest[1].value >> 32 << 32
            if start not in self.blocks:
                return INVALID_VALUE
            answer.value = start if rest[0] == 11 else (self.blocks[start] >> 40) - 1
        elif name == "cuLaunchKernelEx":
            function = ctypes.cast(rest[0], ctypes.c_void_p).value
            if self._owners[function] != self.current:
                return INVALID_HANDLE
            self.launches.append(bytes(first if answer is None else answer))
        return None

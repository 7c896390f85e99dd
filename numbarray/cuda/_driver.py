"""The CUDA driver API, as far as the package needs it. Graphs have a file of their own."""

import ctypes
import itertools
import struct
from collections.abc import Sequence
from ctypes import c_uint32, c_uint64, c_void_p
from typing import Any, Literal, NamedTuple, TypeAlias

from ._driver_graph import DriverGraph
from ._library import INVALID_CONTEXT, INVALID_VALUE, Library

Kind: TypeAlias = Literal["Stream", "Event"]

NOT_READY = 600
LEGACY_STREAM = 1  # Unlike 0, it never means a thread's own default stream.
_PTX_TOO_NEW = 222
# A bad image, no code for this card, bad PTX, PTX that is too new, bad source, an undefined symbol.
_BAD_CODE = (200, 209, 218, _PTX_TOO_NEW, 300, 302, 500)
_SHARED_WITHOUT_ASKING = 48 * 1024
_LAUNCH_CONFIGURATION = struct.Struct("7I4xQ16x")  # Grid, block, shared bytes, stream.
_UINT16, _SWIZZLE_128, _PROMOTE_128 = 1, 3, 2  # A CUtensorMap's type, swizzle and L2 promotion
_DISABLE_TIMING = 2  # CUevent_flags
_NON_BLOCKING = 1  # CUstream_flags: no implicit ordering with the default stream
_PORTABLE = 1  # Pinned for every context


class Properties(NamedTuple):
    name: str
    capability: tuple[int, int]
    multiprocessors: int
    shared_bytes: int  # The most that a block can ask for.
    float64_slowness: int = 2  # How many operations on float32 take the time of one on float64.


class LoadedFunction(NamedTuple):
    handle: int
    most_threads: int  # In a block, given the registers that each needs.
    shared_bytes: int  # Those that it declares itself.


class CodeError(ValueError):
    """The driver has refused a module's code."""

    def __init__(self, message: str, is_too_new: bool = False) -> None:
        super().__init__(message)
        self.is_too_new = is_too_new


class Driver(Library):
    """Methods take a device's index. They leave a context that is current as they found it."""

    def __init__(self, library: Any, bindings: Any) -> None:
        super().__init__(library, bindings)
        # (configuration, function, parameters, None) -> status, in the current context.
        self.launch_kernel = library.cuLaunchKernelEx

    def device_count(self) -> int:
        return self._call("cuDeviceGetCount")

    def _attribute(self, index: int, name: str) -> int:
        attribute = getattr(self._bindings.CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}")
        return self._call("cuDeviceGetAttribute", attribute, self._call("cuDeviceGet", index))

    def _function_attribute(self, name: str) -> Any:
        return getattr(self._bindings.CUfunction_attribute, f"CU_FUNC_ATTRIBUTE_{name}")

    def properties(self, index: int) -> Properties:
        name = self._call("cuDeviceGetName", 256, self._call("cuDeviceGet", index))
        major, minor = (
            self._attribute(index, f"COMPUTE_CAPABILITY_{x}") for x in ("MAJOR", "MINOR")
        )
        return Properties(
            name.partition(b"\0")[0].decode(),
            (major, minor),
            self._attribute(index, "MULTIPROCESSOR_COUNT"),
            self._attribute(index, "MAX_SHARED_MEMORY_PER_BLOCK_OPTIN"),
            self._attribute(index, "SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO"),
        )

    def total_memory(self, index: int) -> int:
        """Unlike `memory_info`, this starts no context, which would take memory on the card."""
        return self._call("cuDeviceTotalMem", self._call("cuDeviceGet", index))

    def _about_pointer(self, name: str, index: int, address: int) -> int | None:
        """None if the driver does not know the address."""
        attribute = getattr(self._bindings.CUpointer_attribute, f"CU_POINTER_ATTRIBUTE_{name}")
        status, value = self._bindings.cuPointerGetAttribute(attribute, address)
        if status == INVALID_CONTEXT:
            with self.context(index):
                status, value = self._bindings.cuPointerGetAttribute(attribute, address)
        if status == INVALID_VALUE:
            return None
        self.check(status, "cuPointerGetAttribute")
        return int(value)

    def index_of(self, address: int) -> int:
        index = self._about_pointer("DEVICE_ORDINAL", 0, address)
        if index is None:
            raise ValueError(f"address {address:#x} is not memory that a CUDA device can reach")
        return index

    def allocation_of(self, index: int, address: int) -> int:
        """The start of the driver's allocation that holds `address`, or 0 if there is none."""
        return self._about_pointer("RANGE_START_ADDR", index, address) or 0

    def allocation_bytes(self, index: int, address: int) -> int:
        """The size of that allocation."""
        return self._about_pointer("RANGE_SIZE", index, address) or 0

    def memory_info(self, index: int) -> tuple[int, int]:
        with self.context(index):
            status, free, total = self._bindings.cuMemGetInfo()
        self.check(status, "cuMemGetInfo")
        return free, total

    def _allocate(self, index: int, name: str, undo: str, *arguments: int) -> int:
        results: list[Any] = []
        try:
            with self.context(index):
                # The call is slow, and Ctrl-C is raised as it returns. This keeps its result.
                results.extend(itertools.starmap(getattr(self._bindings, name), [arguments]))
        except KeyboardInterrupt:
            if results and not results[0][0]:
                self._release(index, undo, int(results[0][1]), waits=False)
            raise
        status, address = results[0]
        self.check(status, name)
        return int(address)

    def allocate(self, index: int, nbytes: int) -> int:
        return self._allocate(index, "cuMemAlloc", "cuMemFree", nbytes)

    def free(self, index: int, address: int) -> None:
        # The driver may, but need not, wait for kernels that still use the block.
        self._release(index, "cuMemFree", address, waits=True)

    def allocate_pinned(self, index: int, nbytes: int) -> int:
        return self._allocate(index, "cuMemHostAlloc", "cuMemFreeHost", nbytes, _PORTABLE)

    def free_pinned(self, index: int, address: int) -> None:
        self._release(index, "cuMemFreeHost", address, waits=True)

    def copy(self, index: int, target: int, source: int, nbytes: int, stream: int) -> None:
        """Enqueue a copy between the device and pinned memory, in either direction."""
        with self.context(index):
            self._call("cuMemcpyAsync", target, source, nbytes, stream)

    def zero(self, index: int, address: int, nbytes: int, stream: int) -> None:
        with self.context(index):
            self._call("cuMemsetD8Async", address, 0, nbytes, stream)

    def synchronize(self, index: int) -> None:
        with self.context(index):
            self._call("cuCtxSynchronize")

    def create_stream(self, index: int) -> int:
        with self.context(index):
            return int(self._call("cuStreamCreate", _NON_BLOCKING))

    def create_event(self, index: int, timing: bool) -> int:
        with self.context(index):
            return int(self._call("cuEventCreate", 0 if timing else _DISABLE_TIMING))

    def destroy(self, index: int, kind: Kind, handle: int) -> None:
        """Release a stream or event once its work is done. It does not block."""
        self._release(index, f"cu{kind}Destroy", handle, waits=False)

    def wait_for(self, index: int, kind: Kind, handle: int) -> None:
        with self.context(index):
            self._call(f"cu{kind}Synchronize", handle)

    def is_done(self, index: int, kind: Kind, handle: int) -> bool:
        with self.context(index):
            (status,) = getattr(self._bindings, f"cu{kind}Query")(handle)
        if status == NOT_READY:
            return False
        self.check(status, f"cu{kind}Query")
        return True

    def record(self, index: int, event: int, stream: int) -> None:
        with self.context(index):
            self._call("cuEventRecord", event, stream)

    def enqueue_wait(self, index: int, stream: int, event: int) -> None:
        with self.context(index):
            self._call("cuStreamWaitEvent", stream, event, 0)

    def milliseconds_between(self, index: int, start: int, end: int) -> float:
        with self.context(index):
            return self._call("cuEventElapsedTime", start, end)

    def _allow_shared_bytes(self, function: int, nbytes: int) -> None:
        attribute = self._function_attribute("MAX_DYNAMIC_SHARED_SIZE_BYTES")
        self._call("cuFuncSetAttribute", function, attribute, nbytes)

    def load_function(self, index: int, cubin: bytes, name: bytes, shared_bytes: int) -> Any:
        """The function, in the form that ctypes passes to `launch_kernel` fastest."""
        with self.context(index):
            module = self._call("cuModuleLoadData", cubin)
            function = int(self._call("cuModuleGetFunction", module, name))
            if shared_bytes:
                self._allow_shared_bytes(function, shared_bytes)
            return c_void_p.from_param(function)

    def load_module(self, index: int, image: bytes) -> int:
        """Load PTX, or a cubin that is known to be whole."""
        log, jit = bytearray(2**16), self._bindings.CUjit_option
        options = [jit.CU_JIT_ERROR_LOG_BUFFER, jit.CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES]
        with self.context(index):
            status, module = self._bindings.cuModuleLoadDataEx(
                image, 2, options, [log, len(log) - 1]
            )
        try:
            self.check(status, "cuModuleLoadDataEx")
        except RuntimeError as error:
            if status not in _BAD_CODE:
                raise
            text = log.partition(b"\0")[0].decode(errors="replace").strip()
            is_too_new = status == _PTX_TOO_NEW or "Unsupported .version" in text
            raise CodeError(f"{error}\n{text}".strip(), is_too_new) from None
        return int(module)

    def unload_module(self, index: int, module: int) -> None:
        self._release(index, "cuModuleUnload", module, waits=True)

    def find_function(self, index: int, module: int, name: str) -> LoadedFunction:
        with self.context(index):
            function = int(self._call("cuModuleGetFunction", module, name.encode()))
            most_threads, shared_bytes = (
                self._call("cuFuncGetAttribute", self._function_attribute(attribute), function)
                for attribute in ("MAX_THREADS_PER_BLOCK", "SHARED_SIZE_BYTES")
            )
        return LoadedFunction(function, most_threads, shared_bytes)

    def launch(
        self,
        index: int,
        function: LoadedFunction,
        grid_and_block: Sequence[int],
        shared_bytes: int,
        stream: int,
        arguments: Sequence[bytes],
    ) -> None:
        """Launch with parameters of any size. Our own kernels take the faster `launch_kernel`."""
        handle = c_void_p(function.handle)
        configuration = _LAUNCH_CONFIGURATION.pack(*grid_and_block, shared_bytes, stream)
        slots = (ctypes.c_char_p * len(arguments))(*arguments) if arguments else None
        with self.context(index):
            if function.shared_bytes + shared_bytes > _SHARED_WITHOUT_ASKING:
                # Always all there is, so that no thread lowers it under another's launch.
                most = self._attribute(index, "MAX_SHARED_MEMORY_PER_BLOCK_OPTIN")
                self._allow_shared_bytes(function.handle, most - function.shared_bytes)
            self.check(self.launch_kernel(configuration, handle, slots, None), "a kernel launch")

    def create_graph(self, index: int, nodes: Sequence[int], overlaps: bool) -> DriverGraph:
        return DriverGraph(self, index, nodes, overlaps)

    def tensor_map(
        self,
        index: int,
        extents: Sequence[int],
        steps: Sequence[int],
        box: Sequence[int],
        address: int,
    ) -> bytes:
        """Describe an array of 16-bit items to the TMA, which swizzles boxes in rows of 128 bytes.

        Axes are innermost first. `steps` are the strides in bytes of all but the first.
        """
        rank, room = len(extents), ctypes.create_string_buffer(128 + 63)
        aligned = (ctypes.addressof(room) + 63) & -64
        with self.context(index):
            status = self._library.cuTensorMapEncodeTiled(
                *(c_void_p(aligned), _UINT16, rank, c_void_p(address)),
                *((c_uint64 * rank)(*extents), (c_uint64 * (rank - 1))(*steps)),
                *((c_uint32 * rank)(*box), (c_uint32 * rank)(*[1] * rank)),
                *(0, _SWIZZLE_128, _PROMOTE_128, 0),  # Not interleaved, and zero past the edges.
            )
        self.check(status, "cuTensorMapEncodeTiled")
        return ctypes.string_at(aligned, 128)

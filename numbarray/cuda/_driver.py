"""The CUDA driver API, through ctypes. Nothing else in the package calls the driver."""

import ctypes
import struct
from collections.abc import Sequence
from ctypes import byref, c_float, c_int, c_size_t, c_uint32, c_uint64, c_void_p
from typing import Any, Literal, NamedTuple, TypeAlias

from ._library import INVALID_CONTEXT, INVALID_VALUE, Library

Kind: TypeAlias = Literal["Stream", "Event"]

NOT_READY = 600
LEGACY_STREAM = 1  # Unlike 0, it never means a thread's own default stream.
_MULTIPROCESSORS, _MAJOR, _MINOR, _MOST_SHARED = 16, 75, 76, 97  # CUdevice_attribute
_MOST_THREADS, _STATIC_SHARED, _MOST_DYNAMIC_SHARED = 0, 1, 8  # CUfunction_attribute
_ERROR_LOG, _ERROR_LOG_BYTES = 5, 6  # CUjit_option
_PTX_TOO_NEW = 222
# A bad image, no code for this card, bad PTX, PTX that is too new, bad source, an undefined symbol.
_BAD_CODE = (200, 209, 218, _PTX_TOO_NEW, 300, 302, 500)
_SHARED_WITHOUT_ASKING = 48 * 1024
_LAUNCH_CONFIGURATION = struct.Struct("7I4xQ16x")  # Grid, block, shared bytes, stream.
_UINT16, _SWIZZLE_128, _PROMOTE_128 = 1, 3, 2  # A CUtensorMap's type, swizzle and L2 promotion
_DEVICE_ORDINAL, _RANGE_START = 9, 11  # CUpointer_attribute
_DISABLE_TIMING = 2  # CUevent_flags
_NON_BLOCKING = 1  # CUstream_flags: no implicit ordering with the default stream
_PORTABLE = 1  # Pinned for every context


class Properties(NamedTuple):
    name: str
    capability: tuple[int, int]
    multiprocessors: int
    shared_bytes: int  # The most that a block can ask for.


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

    def __init__(self, library: Any = None) -> None:
        super().__init__(library)
        # (configuration, function, parameters, None) -> status, in the current context.
        self.launch_kernel = self._library.cuLaunchKernelEx

    def device_count(self) -> int:
        return self._get(c_int, "cuDeviceGetCount").value

    def properties(self, index: int) -> Properties:
        device = self._get(c_int, "cuDeviceGet", index)
        major, minor, multiprocessors, shared_bytes = (
            self._get(c_int, "cuDeviceGetAttribute", attribute, device).value
            for attribute in (_MAJOR, _MINOR, _MULTIPROCESSORS, _MOST_SHARED)
        )
        name = ctypes.create_string_buffer(256)
        self._call("cuDeviceGetName", name, len(name), device)
        return Properties(name.value.decode(), (major, minor), multiprocessors, shared_bytes)

    def total_memory(self, index: int) -> int:
        """Unlike `memory_info`, this starts no context, which would take memory on the card."""
        device = self._get(c_int, "cuDeviceGet", index)
        return self._get(c_size_t, "cuDeviceTotalMem_v2", device).value

    def _about_pointer(self, kind: Any, attribute: int, index: int, address: int) -> int | None:
        """None if the driver does not know the address."""
        answer, ask = kind(), self._library.cuPointerGetAttribute
        status = ask(byref(answer), attribute, c_uint64(address))
        if status == INVALID_CONTEXT:
            with self.context(index):
                status = ask(byref(answer), attribute, c_uint64(address))
        if status == INVALID_VALUE:
            return None
        self.check(status, "cuPointerGetAttribute")
        return answer.value

    def index_of(self, address: int) -> int:
        index = self._about_pointer(c_int, _DEVICE_ORDINAL, 0, address)
        if index is None:
            raise ValueError(f"address {address:#x} is not memory that a CUDA device can reach")
        return index

    def allocation_of(self, index: int, address: int) -> int:
        """The start of the driver's allocation that holds `address`, or 0 if there is none."""
        return self._about_pointer(c_uint64, _RANGE_START, index, address) or 0

    def memory_info(self, index: int) -> tuple[int, int]:
        free, total = c_size_t(), c_size_t()
        with self.context(index):
            self._call("cuMemGetInfo_v2", byref(free), byref(total))
        return free.value, total.value

    def _allocate(self, index: int, name: str, undo: str, *arguments: Any) -> int:
        address = c_uint64()
        try:
            with self.context(index):
                self._call(name, byref(address), *arguments)
        except KeyboardInterrupt:  # The call is slow, and this is raised once it has succeeded.
            if address.value:
                self._release(index, undo, address, waits=False)
            raise
        return address.value

    def allocate(self, index: int, nbytes: int) -> int:
        return self._allocate(index, "cuMemAlloc_v2", "cuMemFree_v2", c_size_t(nbytes))

    def free(self, index: int, address: int) -> None:
        # The driver may, but need not, wait for kernels that still use the block.
        self._release(index, "cuMemFree_v2", c_uint64(address), waits=True)

    def allocate_pinned(self, index: int, nbytes: int) -> int:
        return self._allocate(index, "cuMemHostAlloc", "cuMemFreeHost", c_size_t(nbytes), _PORTABLE)

    def free_pinned(self, index: int, address: int) -> None:
        self._release(index, "cuMemFreeHost", c_void_p(address), waits=True)

    def copy(self, index: int, target: int, source: int, nbytes: int, stream: int) -> None:
        """Enqueue a copy between the device and pinned memory, in either direction."""
        with self.context(index):
            self._call(
                "cuMemcpyAsync",
                c_uint64(target),
                c_uint64(source),
                c_size_t(nbytes),
                c_void_p(stream),
            )

    def zero(self, index: int, address: int, nbytes: int, stream: int) -> None:
        with self.context(index):
            self._call("cuMemsetD8Async", c_uint64(address), 0, c_size_t(nbytes), c_void_p(stream))

    def synchronize(self, index: int) -> None:
        with self.context(index):
            self._call("cuCtxSynchronize")

    def create_stream(self, index: int) -> int:
        with self.context(index):
            return self._get(c_void_p, "cuStreamCreate", _NON_BLOCKING).value

    def create_event(self, index: int, timing: bool) -> int:
        with self.context(index):
            return self._get(c_void_p, "cuEventCreate", 0 if timing else _DISABLE_TIMING).value

    def destroy(self, index: int, kind: Kind, handle: int) -> None:
        """Release a stream or event once its work is done. It does not block."""
        self._release(index, f"cu{kind}Destroy_v2", c_void_p(handle), waits=False)

    def wait_for(self, index: int, kind: Kind, handle: int) -> None:
        with self.context(index):
            self._call(f"cu{kind}Synchronize", c_void_p(handle))

    def is_done(self, index: int, kind: Kind, handle: int) -> bool:
        with self.context(index):
            status = getattr(self._library, f"cu{kind}Query")(c_void_p(handle))
        self.check(0 if status == NOT_READY else status, f"cu{kind}Query")
        return status != NOT_READY

    def record(self, index: int, event: int, stream: int) -> None:
        with self.context(index):
            self._call("cuEventRecord", c_void_p(event), c_void_p(stream))

    def enqueue_wait(self, index: int, stream: int, event: int) -> None:
        with self.context(index):
            self._call("cuStreamWaitEvent", c_void_p(stream), c_void_p(event), 0)

    def milliseconds_between(self, index: int, start: int, end: int) -> float:
        with self.context(index):
            return self._get(c_float, "cuEventElapsedTime", c_void_p(start), c_void_p(end)).value

    def load_function(self, index: int, cubin: bytes, name: bytes, shared_bytes: int) -> Any:
        """The function, in the form that ctypes passes to `launch_kernel` fastest."""
        with self.context(index):
            module = self._get(c_void_p, "cuModuleLoadData", cubin)
            function = self._get(c_void_p, "cuModuleGetFunction", module, name)
            if shared_bytes:
                self._call("cuFuncSetAttribute", function, _MOST_DYNAMIC_SHARED, shared_bytes)
            return c_void_p.from_param(function.value)

    def load_module(self, index: int, image: bytes) -> int:
        """Load PTX, or a cubin that is known to be whole."""
        module, log = c_void_p(), ctypes.create_string_buffer(2**16)
        options = (c_int * 2)(_ERROR_LOG, _ERROR_LOG_BYTES)
        values = (c_void_p * 2)(ctypes.addressof(log), len(log) - 1)
        with self.context(index):
            status = self._library.cuModuleLoadDataEx(byref(module), image, 2, options, values)
        try:
            self.check(status, "cuModuleLoadDataEx")
        except RuntimeError as error:
            if status not in _BAD_CODE:
                raise
            text = log.value.decode(errors="replace").strip()
            is_too_new = status == _PTX_TOO_NEW or "Unsupported .version" in text
            raise CodeError(f"{error}\n{text}".strip(), is_too_new) from None
        return module.value or 0

    def unload_module(self, index: int, module: int) -> None:
        self._release(index, "cuModuleUnload", c_void_p(module), waits=True)

    def find_function(self, index: int, module: int, name: str) -> LoadedFunction:
        with self.context(index):
            function = self._get(c_void_p, "cuModuleGetFunction", c_void_p(module), name.encode())
            most_threads, shared_bytes = (
                self._get(c_int, "cuFuncGetAttribute", attribute, function).value
                for attribute in (_MOST_THREADS, _STATIC_SHARED)
            )
        return LoadedFunction(function.value, most_threads, shared_bytes)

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
                device = self._get(c_int, "cuDeviceGet", index)
                most = self._get(c_int, "cuDeviceGetAttribute", _MOST_SHARED, device).value
                room = most - function.shared_bytes
                self._call("cuFuncSetAttribute", handle, _MOST_DYNAMIC_SHARED, room)
            self.check(self.launch_kernel(configuration, handle, slots, None), "a kernel launch")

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
            self._call(
                *("cuTensorMapEncodeTiled", c_void_p(aligned), _UINT16, rank, c_void_p(address)),
                *((c_uint64 * rank)(*extents), (c_uint64 * (rank - 1))(*steps)),
                *((c_uint32 * rank)(*box), (c_uint32 * rank)(*[1] * rank)),
                *(0, _SWIZZLE_128, _PROMOTE_128, 0),  # Not interleaved, and zero past the edges.
            )
        return ctypes.string_at(aligned, 128)

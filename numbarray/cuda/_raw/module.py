"""Loading a user's PTX or cubin, and launching its kernels."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, SupportsIndex, TypeAlias

from ..._runtime.controls import DeviceControls
from ..._runtime.device import Device
from ..._runtime.interrupts import finalizer
from ..._runtime.kernel_cache import counters
from .._driver import LEGACY_STREAM, CodeError, LoadedFunction
from .._foreign_kernels import device_of, link_streams, on_stream
from .._quiet import before_importing_numba_cuda
from .._streams import Stream, locate
from . import arguments, configuration, cubin, ptx
from .arguments import CudaArray
from .signature import Signature

Dimensions: TypeAlias = SupportsIndex | Sequence[SupportsIndex]


def module_from_file(path: str | bytes | os.PathLike[str] | os.PathLike[bytes]) -> "Module":
    """Load a file of PTX, or a cubin. Its content tells which, whatever its name."""
    name = os.fsdecode(path)
    return Module(Path(name).read_bytes(), name)


def module_from_source(ptx: str | bytes) -> "Module":
    """Load PTX from a string. Bytes may hold PTX or a cubin."""
    if not isinstance(ptx, str | bytes | bytearray | memoryview):
        raise TypeError(
            f"expected PTX as str or bytes, got {type(ptx).__name__}: module_from_file takes a path"
        )
    return Module(ptx if isinstance(ptx, str) else bytes(ptx), "the source")


class _Loaded:
    """A module in one GPU's context."""

    def __init__(self, gpu: Any, code: str | bytes) -> None:
        self._driver, self._index = gpu.driver, gpu.index
        self._functions: dict[str, LoadedFunction] = {}
        try:
            image = code.encode() if isinstance(code, str) else code
            self._handle = gpu.with_room(gpu.driver.load_module, gpu.index, image)
        except CodeError as refusal:
            if not (isinstance(code, str) and refusal.is_too_new):
                raise
            image = _linked(code, gpu, refusal)
            self._handle = gpu.with_room(gpu.driver.load_module, gpu.index, image)
        self._finalizer = finalizer(gpu.driver.unload_module, gpu.index, self._handle)

    def function(self, name: str) -> LoadedFunction:
        if name not in self._functions:
            self._functions[name] = self._driver.find_function(self._index, self._handle, name)
        return self._functions[name]


def _linked(text: str, gpu: Any, refusal: CodeError) -> bytes:
    """Compile PTX with numba-cuda's linker, which is often newer than the driver."""
    before_importing_numba_cuda()
    from .._kernels.numba_cuda import to_cubin

    suffix = ptx.target_suffix(text)
    target: Any = (*gpu.capability, suffix) if suffix else gpu.capability
    try:
        return to_cubin(text, target)
    except Exception as error:  # Its types vary with the linker and its version.
        major, minor = divmod(gpu.driver.version // 10, 100)
        raise ValueError(
            f"the PTX is newer than the driver, which is for CUDA {major}.{minor}: update the "
            f"driver, or use an older compiler.\n{refusal}\nnvJitLink failed too: {error}"
        ) from None


class Module:
    """Compiled code, which is loaded on each GPU that runs it until its last kernel is dropped."""

    def __init__(self, source: str | bytes, origin: str) -> None:
        self._origin = origin
        self._loaded: dict[Device, _Loaded] = {}
        self._code: str | bytes
        try:
            if isinstance(source, bytes) and source.startswith(cubin.MAGIC):
                self._code, self._kernels = source, cubin.signatures(source)
            else:
                self._code = ptx.as_text(source)
        except ValueError as error:
            raise ValueError(f"cannot load {origin}: {error}") from None
        self._on(DeviceControls("cuda").device(None))
        if isinstance(self._code, str):  # Only now, so that the compiler reports any mistake.
            self._kernels = ptx.signatures(self._code)

    def _on(self, device: Device) -> _Loaded:
        if device not in self._loaded:
            gpu = locate(None, device)[1]
            try:
                self._loaded.setdefault(device, _Loaded(gpu, self._code))
            except ValueError as error:
                card = "{} ({}, sm_{}{})".format(device, gpu.name, *gpu.capability)
                raise ValueError(f"cannot load {self._origin} on {card}: {error}") from None
        return self._loaded[device]

    def get_function(self, name: str) -> "Function":
        """The kernel of this name. A C++ kernel that is not `extern "C"` has a mangled one."""
        if not isinstance(name, str):
            raise TypeError(f"a kernel's name is a str, got {type(name).__name__}")
        if name not in self._kernels:
            message = f"{self._origin} has no kernel named {name!r}. It has: "
            message += ", ".join(sorted(self._kernels)) or "none"
            if any(k.startswith("_Z") and f"{len(name)}{name}" in k for k in self._kernels):
                message += '. C++ mangles names: use the whole one, or declare it extern "C"'
            raise ValueError(message)
        return Function(self, self._kernels[name])

    def __repr__(self) -> str:
        return f"<Module of {self._origin}: {', '.join(sorted(self._kernels))}>"


class Function:
    """A kernel of a module."""

    def __init__(self, module: Module, kernel: Signature) -> None:
        self._module, self._kernel = module, kernel

    def __call__(
        self,
        *args: Any,
        grid: Dimensions,
        block: Dimensions,
        shared: SupportsIndex = 0,
        stream: Stream | None = None,
    ) -> None:
        """Check everything, and enqueue the kernel on `stream`, by default the current one.

        `grid` counts blocks, `block` threads, and `shared` bytes of dynamic shared memory.
        """
        kernel = self._kernel
        arguments.check_count(kernel, len(args))
        blocks, threads = configuration.as_grid(grid), configuration.as_block(block, kernel)
        foreign = {
            position: array
            for position, value in enumerate(args)
            if device_of(value) is None and isinstance(array := _read(value), CudaArray)
        }
        device, gpu, ours = locate(stream, _common_device(args, foreign, stream))
        function = self._module._on(device).function(kernel.name)
        configuration.check_threads(
            threads, function.most_threads, "the limit for this kernel's registers"
        )
        nbytes = configuration.as_shared_bytes(shared, function.shared_bytes, gpu.shared_bytes)

        backend: Any = device._backend
        with on_stream(gpu, ours):
            # Reading our arrays' interfaces makes this stream their writer.
            values = [foreign.get(position) or _read(x) for position, x in enumerate(args)]
            encoded = arguments.encode_all(kernel, values)
            # These buffers keep other libraries' memory until the kernel is done with it.
            guards = [
                backend.borrow(device, x.address, 0, args[i], True) for i, x in foreign.items()
            ]
        # PyTorch names no stream, and works on the default one unless told otherwise.
        producers = {x.interface.get("stream") or LEGACY_STREAM for x in foreign.values()}
        for producer in producers:
            link_streams(gpu, producer, ours.handle)
        sizes = (*blocks, *threads)
        gpu.with_room(gpu.driver.launch, gpu.index, function, sizes, nbytes, ours.handle, encoded)
        counters.launched += 1
        for producer in producers:
            link_streams(gpu, ours.handle, producer)
        del guards

    def __repr__(self) -> str:
        listed = ", ".join(parameter.declaration for parameter in self._kernel.parameters)
        return f"<Function {self._kernel.name}({listed})>"


def _read(value: Any) -> Any:
    name = "__cuda_array_interface__" if device_of(value) is None else "_launch_interface"
    interface = getattr(value, name, None)
    return value if interface is None else CudaArray(interface)


def _common_device(
    values: Sequence[Any], foreign: dict[int, CudaArray], stream: Stream | None
) -> Device | None:
    """The GPU of the stream and of all the arrays, if there are any."""
    homes = {stream.device: "the stream"} if isinstance(stream, Stream) else {}
    for position, value in enumerate(values):
        device = device_of(value)
        if position in foreign and (address := foreign[position].address):
            controls = DeviceControls("cuda")
            backend: Any = controls.device(None)._backend
            device = controls.device(backend.index_of(address))
        if device is not None and device.type == "cuda":
            homes.setdefault(device, f"argument {position}")
    if len(homes) > 1:
        places = " and ".join(f"{what} is on {device}" for device, what in homes.items())
        raise ValueError(f"a kernel runs on one GPU, but {places}: move arrays with to_device")
    return next(iter(homes), None)

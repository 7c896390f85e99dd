"""One card: loading its kernels from the cache, and launching them with little overhead."""

import ctypes
import struct
import threading
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any, TypeVar

from .._runtime import kernel_cache
from .._runtime.backend import Launch
from ._driver import Driver
from ._kernels.specs import EARLY_START, Spec
from ._ordering import Ordering, Queue
from ._quiet import before_importing_numba_cuda

Result = TypeVar("Result")

# An argument block is a CUlaunchConfig and then one 8-byte slot for each parameter.
# Narrower parameters are read from the start of their slot, as suits a little-endian machine.
_GRID = struct.Struct("7I4x")  # Grid, block and dynamic shared bytes; the stream follows.
_CONFIGURATION_BYTES = 56
# The CUlaunchAttribute PROGRAMMATIC_STREAM_SERIALIZATION, turned on.
_MAY_START_EARLY = (ctypes.c_uint64 * 9)(6, 1)
_MOST_PARAMETERS = 512  # The driver's limit of 4 KiB.
_COMPILER_PACKAGES = (
    *("numba-cuda", "nvidia-nvvm", "nvidia-nvjitlink"),
    *("nvidia-cuda-nvcc-cu12", "nvidia-nvjitlink-cu12"),
)


class _ThreadState(threading.local):
    def __init__(self, default: Queue) -> None:
        self.queue = default
        self.outer_queues: list[Queue] = []


# A launch takes one for itself. One for each thread would not do: a signal handler or a finalizer
# may launch too, between the filling of a block and the driver's reading it.
_spare_blocks: list[tuple[Any, Any, Any]] = []


def _new_block() -> tuple[Any, Any, Any]:
    """An argument block, and the launch's two pointers, in the form that ctypes passes fastest."""
    block = ctypes.create_string_buffer(_CONFIGURATION_BYTES + 8 * _MOST_PARAMETERS)
    first = ctypes.addressof(block) + _CONFIGURATION_BYTES
    slots = (ctypes.c_void_p * _MOST_PARAMETERS)(*range(first, first + 8 * _MOST_PARAMETERS, 8))
    return block, ctypes.byref(block), ctypes.byref(slots)


def _add_words(words: list[int], values: Any) -> list[int]:
    """Numba passes each element of a tuple as a parameter of its own."""
    for value in values:
        if isinstance(value, (tuple, list)):
            _add_words(words, value)
        else:
            words.append(value % 2**64)
    return words


class Gpu:
    def __init__(self, driver: Driver, index: int) -> None:
        self.driver, self.index = driver, index
        self.name, self.capability, self.multiprocessors, self.shared_bytes = driver.properties(
            index
        )
        self._functions: dict[Spec, Any] = {}
        self.ordering = Ordering(driver, index)
        self._thread = _ThreadState(self.ordering.default)
        self.release_cache: Callable[[], None] = lambda: None  # The pool's, once it has a block.

    @property
    def current_queue(self) -> Queue:
        return self._thread.queue

    def enter_queue(self, queue: Queue) -> None:
        self._thread.outer_queues.append(self._thread.queue)
        self._thread.queue = queue

    def leave_queue(self) -> None:
        self._thread.queue = self._thread.outer_queues.pop()

    def with_room(self, call: Callable[..., Result], *arguments: Any) -> Result:
        """Code and threads' stacks need memory too, and the pool may be caching all of it."""
        try:
            return call(*arguments)
        except MemoryError:
            self.release_cache()
        return call(*arguments)

    @cached_property
    def _fingerprint(self) -> bytes:
        target = self.capability, self.driver.version
        return kernel_cache.fingerprint("cuda/_kernels", _COMPILER_PACKAGES, target)

    def _compile(self, spec: Spec) -> bytes:
        before_importing_numba_cuda()
        from ._kernels.compiler import compile_kernel

        name, cubin = compile_kernel(spec, self.capability)
        return name.encode() + b"\0" + cubin

    def function(self, spec: Spec) -> Any:
        if spec not in self._functions:
            key = kernel_cache.kernel_key(self._fingerprint, spec)
            code = kernel_cache.load_or_compile(key, partial(self._compile, spec))
            name, _, cubin = code.partition(b"\0")
            if spec not in self._functions:  # Other threads may have waited for the same compile.
                self._functions[spec] = self.with_room(
                    self.driver.load_function, self.index, cubin, name, spec.shared_bytes
                )
        return self._functions[spec]

    def _launch_in_context(self, configuration: Any, function: Any, slots: Any) -> None:
        with self.driver.context(self.index):
            status = self.driver.launch_kernel(configuration, function, slots, None)
        self.driver.check(status, "a kernel launch")

    def launcher(
        self,
        spec: Spec,
        grid: tuple[int, int],
        constants: Sequence[Any],
        scalars: Sequence[bool],
        alignments: Sequence[int] = (),
        if_unaligned: Callable[[], Launch] | None = None,
        written: Sequence[int] = (0,),
        threads: int | None = None,
    ) -> Launch:
        """Return a launch of a kernel whose parameters are `constants` and then the operands.

        `scalars` says which operands are bytes, passed by value, rather than addresses.
        If an address is no multiple of its entry in `alignments`, the launch that
        `if_unaligned()` returns runs instead. Each kernel is loaded when it is first needed.
        `written` has the numbers of the operands that the kernel writes. A block has as many
        `threads` as the spec allows, unless fewer are asked for.
        """
        if grid[0] >= 2**31 or grid[1] >= 2**16:
            raise ValueError(f"this operation needs a grid of {grid} blocks, which is too many")
        dimensions = _GRID.pack(*grid, 1, threads or spec.threads, 1, 1, spec.shared_bytes)
        # The configuration ends with the address of the launch's attributes, and their number.
        attributes = [ctypes.addressof(_MAY_START_EARLY), int(self.capability >= EARLY_START)]
        words = _add_words(attributes, constants)
        fixed = struct.pack(f"{len(words)}Q", *words)
        operand_formats = "".join(
            f"{spec.scalar_bytes}s" if is_scalar else "q" for is_scalar in scalars
        )
        packing = struct.Struct(f"{len(dimensions)}sQ{len(fixed)}s{operand_formats}")
        if (nbytes := packing.size - _CONFIGURATION_BYTES) > 8 * _MOST_PARAMETERS:
            raise ValueError(
                f"this operation needs {nbytes} bytes of kernel parameters, and the limit is "
                f"{8 * _MOST_PARAMETERS}: use fewer operands, or make them contiguous"
            )
        pack, spare_blocks = packing.pack_into, _spare_blocks
        masks = tuple((i, alignment - 1) for i, alignment in enumerate(alignments) if alignment > 1)
        thread, ordering, launch_kernel = self._thread, self.ordering, self.driver.launch_kernel
        function = fallback = None

        def launch(*operands: Any) -> None:
            nonlocal function, fallback
            for operand, mask in masks:
                if operands[operand] & mask:
                    fallback = fallback or if_unaligned()  # type: ignore[misc]
                    fallback(*operands)
                    return
            if function is None:
                function = self.function(spec)
            queue = thread.queue
            if ordering.is_active:
                for number, operand in enumerate(operands):
                    if not scalars[number]:
                        ordering.touch(queue, operand, number in written)
            try:
                block, configuration, slots = taken = spare_blocks.pop()
            except IndexError:
                block, configuration, slots = taken = _new_block()
            pack(block, 0, dimensions, queue.stream, fixed, *operands)
            # Asking which context is current would slow every launch. The driver refuses one in
            # the wrong context, or in none, so only then is ours made current.
            if launch_kernel(configuration, function, slots, None):
                self.with_room(self._launch_in_context, configuration, function, slots)
            spare_blocks.append(taken)

        return launch

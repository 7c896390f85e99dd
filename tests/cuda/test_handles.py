"""Every CUDA buffer is a `DeviceNDArray`, and Numba itself can launch our kernels on them."""

import copy
import pickle
import struct

import numpy as np
import pytest

import numbarray as na
from numbarray._ir.commands import Aligned, Command, Setting, Slot
from numbarray._planning.elementwise import copy_call, operation_call
from numbarray._planning.matmul import matmul_call
from numbarray._planning.reduce import reduction_call
from numbarray.cuda._matmul import AMPERE, PORTABLE
from numbarray.cuda._quiet import before_importing_numba_cuda

from ..helpers import arrays, assert_matches
from .user_kernels import pretend_cards

pytest.importorskip("numba_cuda")
pytestmark = pytest.mark.filterwarnings("ignore:.*Grid size")


@pytest.fixture
def cuda():
    before_importing_numba_cuda()
    from numba import cuda

    return cuda


@pytest.fixture
def driver(monkeypatch):
    yield from pretend_cards(monkeypatch)


def test_the_buffer_is_the_handle_and_owns_its_block(cuda, driver):
    x = na.empty((3, 4), na.float32)
    handle, pool = x[1:].T.handle, x.device._pool
    assert handle is x._buffer
    assert isinstance(handle, cuda.devicearray.DeviceNDArray)
    assert (handle.shape, handle.strides, handle.dtype, handle.nbytes) == ((48,), (1,), "u1", 48)
    del x
    assert pool.allocated == 256
    del handle
    assert pool.allocated == 0


def test_borrowed_memory_is_a_handle_too(cuda, driver):
    x = na.empty(5, na.float32)
    borrowed = na.from_dlpack(x)
    assert isinstance(borrowed._buffer, cuda.devicearray.DeviceNDArray)
    assert (borrowed.handle.address, borrowed.handle.shape) == (x._address, (20,))


@pytest.mark.parametrize("duplicate", [copy.deepcopy, pickle.dumps])
def test_a_second_owner_of_the_block_cannot_be_made(driver, duplicate):
    with pytest.raises(TypeError, match="do that to its array"):
        duplicate(na.empty(5).handle)


@pytest.mark.gpu
@pytest.mark.parametrize(
    "derive", [copy.copy, lambda h: h[:], lambda h: h.reshape(4, 4), lambda h: h.view(np.int32)]
)
def test_what_numba_derives_from_a_handle_keeps_the_block(memory, derive):
    start = memory.memory_allocated()
    derived = derive(na.arange(4, dtype=na.int32).handle)
    assert memory.memory_allocated() > start
    assert derived.copy_to_host().tobytes() == np.arange(4, dtype=np.int32).tobytes()
    del derived
    assert memory.memory_allocated() == start


@pytest.mark.gpu
def test_an_empty_array_has_a_handle(device):
    assert na.empty(0).handle.copy_to_host().shape == (0,)


def as_type(kind, value):
    """The constants as NumPy's scalars, from which Numba infers the kernel's own types."""
    if hasattr(kind, "types"):
        return tuple(as_type(*pair) for pair in zip(kind.types, value, strict=True))
    return np.uint64(value % 2**64).astype(kind.name)


def handle_and_offset(device, operand):
    if isinstance(operand, na.NDArray):
        return operand.handle, operand._address - operand.handle.address
    buffer = operand._buffer  # A workspace, or no memory at all.
    handle = device._backend.borrow(device, buffer.address, buffer.nbytes, None, True)
    return handle, operand._address - buffer.address


def allow_shared_bytes(kernel, nbytes):
    """More than 48 KiB must be asked for, which Numba does not do."""
    from cuda.bindings import driver

    (overload,) = kernel.overloads.values()
    attribute = driver.CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
    function = overload.library.get_cufunc().handle
    assert driver.cuKernelSetAttribute(attribute, nbytes, function, 0) == (0,)


def launch_with_numba(device, commands, operands):
    """Walk the commands, and launch each as `kernel[grid, block](...)`. Return their families."""
    from numbarray.cuda._kernels import compiler

    def resolve(argument):
        if not isinstance(argument, Slot):
            return handle_and_offset(device, argument)
        value = operands[argument.number]
        return (value[0], value[1] + argument.offset) if argument.offset else value

    if commands.operands is not None:
        operands = [resolve(argument) for argument in commands.operands]
    if isinstance(commands, Command):
        spec, (blocks, threads) = commands.kernel, commands.grid
        kernel, parameters = compiler.build(spec)
        constants = [as_type(*pair) for pair in zip(parameters, commands.constants, strict=False)]
        kernel = kernel.specialize(*constants, tuple(operands))
        allow_shared_bytes(kernel, spec.shared_bytes)
        kernel[blocks, threads, 0, spec.shared_bytes](*constants, tuple(operands))
        return {spec.name}
    condition = commands.condition
    assert not isinstance(condition, Setting) or condition.read() == condition.value
    if isinstance(condition, Aligned):
        pairs = zip(operands, condition.alignments, strict=False)
        if any(alignment > 1 and operand[1] % alignment for operand, alignment in pairs):
            return launch_with_numba(device, commands.fallback(), operands)
    scratch = [(na.empty(x.nbytes, na.uint8).handle, 0) for x in reversed(commands.scratch)]
    return set().union(
        *(
            launch_with_numba(device, step, operands + scratch * (step.operands is not None))
            for step in commands.steps
        )
    )


def assert_both_launchers_agree(call, inputs, family, out=None):
    """`out` makes the output. Return it, as Numba's launch has filled it."""
    layout = call.layout
    ours, numbas = (out() if out else na.zeros(layout.shape, layout.dtype) for _ in range(2))
    packed = [pack(x) if pack else x for pack, x in zip(call.packers, inputs, strict=True)]
    call.launch(ours, *packed)
    operands = [
        struct.unpack("2q", x.ljust(16, b"\0"))
        if isinstance(x, bytes)
        else handle_and_offset(layout.device, x)
        for x in (numbas, *packed)
    ]
    assert family in launch_with_numba(layout.device, call.commands, operands)
    assert na.asnumpy(numbas).tobytes() == na.asnumpy(ours).tobytes()
    return numbas


@pytest.mark.gpu
@pytest.mark.parametrize("layout", ["C", "offset", "negative"])
def test_numba_launches_an_elementwise_kernel(device, layout):
    a, x = arrays((70, 300), layout=layout)
    call = operation_call("multiply", (a._layout, float), a.device, None, "same_kind", None)
    assert_matches(assert_both_launchers_agree(call, (a, 2.5), "Elementwise"), x * 2.5)


@pytest.mark.gpu
@pytest.mark.parametrize(("shape", "axes"), [((70, 300), (1,)), ((900, 1000), (0, 1))])
def test_numba_launches_a_reduction(device, shape, axes):
    a, x = arrays(shape, layout="padded")
    call = reduction_call("max", a._layout, axes, False, None, None)
    assert_matches(assert_both_launchers_agree(call, (a,), "Reduce"), x.max(axes))


@pytest.mark.gpu
@pytest.mark.parametrize(("tier", "family"), [(PORTABLE, "Matmul"), (AMPERE, "AmpereMatmul")])
def test_numba_launches_a_matmul(device, cuda, tier, family):
    if tier == AMPERE and cuda.get_current_device().compute_capability < (8, 0):
        pytest.skip("this card lacks these tensor cores")
    (a, x), (b, y) = arrays((70, 48), "float64"), arrays((48, 90), "float64", seed=1)
    call = matmul_call(a._layout, b._layout, None, tier)
    assert_matches(assert_both_launchers_agree(call, (a, b), family), x @ y, atol=1e-12)


@pytest.mark.gpu
def test_numba_launches_a_compact(device):
    a, x = arrays((300, 500), layout="F")
    call = copy_call(na.empty(a.shape, a.dtype)._layout, a._layout)
    assert_matches(assert_both_launchers_agree(call, (a,), "Tiled"), x)


@pytest.mark.gpu
def test_numba_launches_a_setitem(device):
    def every_other_row():
        return na.zeros((140, 301), na.float32)[1::2, 1:]

    a, x = arrays((70, 300))
    call = copy_call(every_other_row()._layout, a._layout)
    assert_matches(assert_both_launchers_agree(call, (a,), "Elementwise", every_other_row), x)

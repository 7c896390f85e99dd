"""Calling a function of NumPy with our arrays, and getting our arrays back."""

from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import Any, TypeVar, cast

import numpy as np

from .._core import capture, convert, storage, transfer
from .._core.array import NDArray
from .._ir import dtypes
from .._ir.errors import UnsupportedError
from .._ir.layout import ScalarLayout, of_result
from .._ir.variables import plain
from .._runtime import dry_runs
from .._runtime.backend import KernelBackend
from .._runtime.device import Device, as_device
from .downloads import announce, warn

Function = TypeVar("Function", bound=Callable[..., Any])


def mapped(convert_leaf: Callable[[Any], Any], value: Any) -> Any:
    """Convert what nested lists, tuples and dicts hold. Those with no change are not rebuilt."""
    if type(value) is dict:
        return {key: mapped(convert_leaf, item) for key, item in value.items()}
    if not isinstance(value, (list, tuple)):
        return convert_leaf(value)
    items = [mapped(convert_leaf, item) for item in value]
    if all(new is old for new, old in zip(items, value, strict=True)):
        return value
    if isinstance(value, list):
        return items
    return getattr(value, "_make", tuple)(items)


def arrays_in(value: Any) -> list[NDArray]:
    found: dict[int, NDArray] = {}
    mapped(lambda x: found.setdefault(id(x), x) if isinstance(x, NDArray) else x, value)
    return list(found.values())


def _common_device(arrays: Sequence[NDArray]) -> Device:
    """As in any operation, a 0-d array on the CPU goes with every device."""
    binding = [x.device for x in arrays if x.ndim or x.device.type != "cpu"]
    devices = list(dict.fromkeys(binding or [x.device for x in arrays]))
    if len(devices) > 1:
        raise storage.device_mismatch(devices[0], devices[1])
    return devices[0] if devices else as_device(None)


def fits(value: Any) -> bool:
    """Whether one of our arrays can stand for `value`. A masked array would lose its mask."""
    is_plain = type(value) is np.ndarray or isinstance(value, np.generic)
    return is_plain and any(
        value.dtype in (known, known.newbyteorder()) for known in dtypes.SUPPORTED
    )


def _same_bytes(a: np.ndarray, b: np.ndarray) -> bool:
    return np.array_equal(a.ravel("K").view(np.uint8), b.ravel("K").view(np.uint8))


def call(
    name: str,
    function: Callable[..., Any],
    arguments: Sequence[Any],
    options: Mapping[str, Any],
    device: Device | None = None,
    may_write: bool = True,
    cause: str | None = None,
    is_announced: bool = False,
) -> Any:
    """Run `function` on views of CPU arrays, and on copies of any others.

    The results go to `device`, by default that of the arguments, or else the default one. Unless
    the function is known to write no argument, copies that it has changed are sent back.
    """
    dry_runs.refuse("NumPy does the work")
    capture.interrupt(f"NumPy computes {name}", "call that outside the function")
    given = mapped(plain, (tuple(arguments), dict(options)))
    arrays = arrays_in(given)
    target = device or _common_device(arrays)
    remote = [x for x in arrays if x.device.type != "cpu"]
    if remote and not is_announced:
        announce(f"{name} runs on the host, not on {remote[0].device}{f'. {cause}' * bool(cause)}")

    hosts = {id(x): transfer.to_numpy(x) for x in arrays}
    for array in remote:
        hosts[id(array)].flags.writeable = array._writeable
    watched = [(x, hosts[id(x)].copy("K")) for x in remote if may_write and x._writeable]
    # An argument that comes back, as `out` does, must be the caller's own object.
    originals: dict[int, Any] = {id(hosts[id(x)]): x for x in arrays}
    outs = out if isinstance(out := options.get("out"), tuple) else (out,)
    originals |= {id(out): out for out in outs if isinstance(out, np.ndarray)}
    scalars = [x for x in arrays if type(x._layout) is ScalarLayout and id(x) not in map(id, outs)]
    passed = hosts | {id(x): hosts[id(x)][()] for x in scalars}
    host_arguments, host_options = mapped(lambda x: passed.get(id(x), x), given)
    answer = function(*host_arguments, **host_options)
    for array, before in watched:
        if not _same_bytes(hosts[id(array)], before):
            array[...] = hosts[id(array)]

    is_announced = is_announced or bool(remote) or target.type == "cpu"

    def adopt(value: Any) -> Any:
        nonlocal is_announced
        if id(value) in originals or not fits(value):
            return originals.get(id(value), value)
        if not is_announced:
            warn(f"{name} runs on the host, not on {target}")
            is_announced = True
        array = convert.asarray(value, device=target)
        if isinstance(value, np.generic):
            array._layout = of_result((), array.dtype, target)
        return array

    return mapped(adopt, answer)


def call_method(name: str, method: str, *arguments: Any, **options: Any) -> Any:
    """Call a method of the ufunc that has our name, which NumPy also knows."""
    return call(f"numpy.{name}.{method}", getattr(getattr(np, name), method), arguments, options)


def is_built_in(device: Device) -> bool:
    return isinstance(device._backend, KernelBackend)


def are_built_in(values: Sequence[Any]) -> bool:
    """Whether the arrays among `values`, or else the default device, have our own backends."""
    devices = [x.device for x in values if isinstance(x, NDArray)] or [as_device(None)]
    return all(map(is_built_in, devices))


def or_numpys(function: Function) -> Function:
    """Let NumPy's function of this name compute what ours does not support.

    These functions have always taken all that NumPy's do, such as strings, and have worked on any
    outside backend, which may lack the kernels that ours need. They take `device=` too.
    """
    code = getattr(function, "__wrapped__", function).__code__
    takes_device = "device" in code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]

    @wraps(function)
    def either(*arguments: Any, **options: Any) -> Any:
        device = None if options.get("device") is None else as_device(options["device"])
        is_ours = is_built_in(device) if device else are_built_in((*arguments, *options.values()))
        if is_ours and (takes_device or "device" not in options):
            try:
                return function(*arguments, **options)
            except UnsupportedError:
                pass
        theirs = getattr(np, function.__name__)
        options.pop("device", None)
        implementation = getattr(theirs, "_implementation", theirs)
        return call(f"numpy.{function.__name__}", implementation, arguments, options, device)

    return cast(Function, either)

"""Erosion and dilation, of masks and of grey levels."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from ..._core import convert
from ..._core.array import NDArray
from ..._ir import dtypes
from ..._ir.windows import CONSTANT, Fold
from ..._ops import elementwise
from .._windows import Window, fold_windows
from . import _arguments as arguments
from ._order import extreme, named

# When it goes on until nothing changes, so many steps are taken between two waits for the device.
STEPS_PER_LOOK = 8


def neighbourhood(rank: int, connectivity: int) -> np.ndarray:
    distances = sum(np.ix_(*[[1, 0, 1]] * max(rank, 0)), np.zeros((), int))
    return np.asarray(distances <= max(connectivity, 1))


def generate_binary_structure(rank: int, connectivity: int) -> NDArray:
    """The elements of a 3 x 3 x ... box that differ from its centre along so many axes at most."""
    return convert.asarray(neighbourhood(rank, connectivity), copy=True)


def _binary_windows(
    fold: Fold, image: NDArray, structure: Any, border_value: Any, origin: Any, axes: Any
) -> list[Window]:
    """One step. A large box is a line for each axis."""
    axes = arguments.chosen_axes(axes, image.ndim)
    is_default = structure is None
    mask = (
        neighbourhood(len(axes), 1) if is_default else arguments.read_unless_traced(structure, bool)
    )
    arguments.check_rank(mask, axes, "structure")
    if fold == "maximum":
        origin = arguments.flipped_origins(
            mask.shape, arguments.per_axis(origin, len(axes), "origin")
        )
        mask = arguments.flipped(mask)
    shape, before = arguments.placed(mask.shape, origin, axes, image.ndim)
    whole = Window(fold, shape, before, CONSTANT, float(bool(border_value)), "mask", mask)
    if isinstance(mask, NDArray) or mask.size <= 4 * sum(shape) or not mask.all():
        return [whole]
    lines = [arguments.along(image, i, n, before[i] - n // 2) for i, n in enumerate(shape) if n > 1]
    return [Window(fold, *line, CONSTANT, whole.constant) for line in lines]


def _flags(value: Any, image: NDArray) -> NDArray:
    return convert.on_device(value, None, image.device).astype(dtypes.BOOL, copy=False)


def _repeated(
    windows: list[Window], state: NDArray, iterations: int, mask: NDArray | None
) -> NDArray:
    def step(before: NDArray) -> NDArray:
        after = before
        for window in windows:
            after = fold_windows(after, window, dtypes.UINT8, dtypes.BOOL)
        return after if mask is None else elementwise.apply("where", (mask, after, before))

    for _ in range(iterations):
        state = step(state)
    while iterations < 1:
        for _ in range(STEPS_PER_LOOK):
            before, state = state, step(state)
        if not (before != state).any():
            break
    return state


def _binary(
    folds: tuple[Fold, ...],
    input: Any,
    structure: Any,
    iterations: Any,
    mask: Any,
    output: Any,
    border_value: Any,
    origin: Any,
    axes: Any,
) -> NDArray:
    try:
        iterations = operator.index(iterations)
    except TypeError:
        raise TypeError(f"iterations must be an integer, got {iterations!r}") from None
    image = arguments.real_image(input, structure, mask, output)
    out = arguments.as_output(output if isinstance(output, (NDArray, np.ndarray)) else bool, image)
    if arguments.dtype_of(out).kind == "c":
        raise TypeError(f"output must not be complex, got dtype {out.dtype}")
    state, allowed = _flags(image, image), None if mask is None else _flags(mask, image)
    if allowed is not None and allowed.shape != image.shape:
        raise RuntimeError(f"mask has shape {allowed.shape}, but the input has {image.shape}")
    for fold in folds:
        windows = _binary_windows(fold, image, structure, border_value, origin, axes)
        state = _repeated(windows, state, iterations, allowed)
    return arguments.deliver(state, out)


def _binary_step(fold: Fold, name: str, meaning: str) -> Callable[..., NDArray]:
    def step(
        input: Any,
        structure: Any = None,
        iterations: int = 1,
        mask: Any = None,
        output: Any = None,
        border_value: Any = 0,
        origin: Any = 0,
        brute_force: bool = False,
        *,
        axes: Any = None,
    ) -> NDArray:
        return _binary(
            (fold,), input, structure, iterations, mask, output, border_value, origin, axes
        )

    more = (
        "Only where `mask` is set may it change. Fewer `iterations` than 1 go on until it settles."
    )
    return named(step, name, f"{meaning}\n\n{more}")


def _binary_pair(folds: tuple[Fold, Fold], name: str, meaning: str) -> Callable[..., NDArray]:
    def pair(
        input: Any,
        structure: Any = None,
        iterations: int = 1,
        output: Any = None,
        origin: Any = 0,
        mask: Any = None,
        border_value: Any = 0,
        brute_force: bool = False,
        *,
        axes: Any = None,
    ) -> NDArray:
        return _binary(
            folds, input, structure, iterations, mask, output, border_value, origin, axes
        )

    return named(pair, name, meaning)


binary_erosion = _binary_step(
    "minimum", "binary_erosion", "Where all of `structure` fits the input."
)
binary_dilation = _binary_step(
    "maximum", "binary_dilation", "`structure`, put at each true element."
)
binary_opening = _binary_pair(
    ("minimum", "maximum"), "binary_opening", "Erode and then dilate, which removes specks."
)
binary_closing = _binary_pair(
    ("maximum", "minimum"), "binary_closing", "Dilate and then erode, which fills small holes."
)


def _grey_step(
    fold: Fold, input: Any, size: Any, footprint: Any, structure: Any, output: Any, *rest: Any
) -> NDArray:
    (mode, cval, origin, axes), image = (
        rest,
        arguments.real_image(input, footprint, structure, output),
    )
    if size is None and footprint is None and structure is None:
        raise ValueError("size, footprint or structure must be given")
    mask = None if footprint is None else arguments.parameter(footprint)
    heights = None if structure is None else arguments.parameter(structure, float)
    if fold == "minimum":
        heights = None if heights is None else -heights
    else:
        count, table = (
            len(arguments.chosen_axes(axes, image.ndim)),
            heights if mask is None else mask,
        )
        sizes = arguments.per_axis(size if table is None else table.shape, count, "size")
        origin = arguments.flipped_origins(sizes, arguments.per_axis(origin, count, "origin"))
        mask, heights = (None if x is None else arguments.flipped(x) for x in (mask, heights))
    return extreme(fold, image, size, mask, output, mode, cval, origin, axes, heights)


def _grey(folds: tuple[Fold, ...], name: str, meaning: str) -> Callable[..., NDArray]:
    def grey(
        input: Any,
        size: Any = None,
        footprint: Any = None,
        structure: Any = None,
        output: Any = None,
        mode: Any = "reflect",
        cval: Any = 0.0,
        origin: Any = 0,
        *,
        axes: Any = None,
    ) -> NDArray:
        for fold in folds:
            out = output if fold == folds[-1] else None
            input = _grey_step(
                fold, input, size, footprint, structure, out, mode, cval, origin, axes
            )
        return input

    return named(grey, name, meaning)


grey_erosion = _grey(("minimum",), "grey_erosion", "The minimum of each window less `structure`.")
grey_dilation = _grey(
    ("maximum",), "grey_dilation", "The maximum of each reversed window plus `structure`."
)
grey_opening = _grey(("minimum", "maximum"), "grey_opening", "Erode grey levels, and then dilate.")
grey_closing = _grey(("maximum", "minimum"), "grey_closing", "Dilate grey levels, and then erode.")

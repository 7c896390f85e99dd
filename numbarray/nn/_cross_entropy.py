"""Softmax cross-entropy and its gradient, with no temporary of the logits' size."""

import math
import operator
from typing import Any, Literal, NamedTuple, SupportsIndex, TypeAlias

from .._api.creation.basic import asarray
from .._api.fusion import fuse
from .._api.math.elementwise import exp, log, where
from .._core import capture, convert, execute, storage
from .._core.array import NDArray
from .._ir import dtypes
from .._ir.dtypes import DType
from .._ops import gathering
from .._ops.gathering import Pick
from .._planning.call import check_shape
from .._planning.gather import reach_call
from ._normalizing import largest
from ._precision import cast, widened

Reduction: TypeAlias = Literal["mean", "sum", "none"]


class _Batch(NamedTuple):
    logits: NDArray
    labels: NDArray  # With a last axis of length 1, as a row's other values have.
    ignored: int
    scale: Any  # Of each row's loss in the whole. Under `jit` it may be a 0-d array.


def _checked(logits: Any, labels: Any, ignore_index: SupportsIndex, reduction: str) -> _Batch:
    if reduction not in ("mean", "sum", "none"):
        raise ValueError(f"reduction must be 'mean', 'sum' or 'none', got {reduction!r}")
    scores, ignored = asarray(logits), operator.index(ignore_index)
    if dtypes.kind(scores.dtype) != "f":
        raise TypeError(f"logits must be real floats, got dtype {scores.dtype}")
    if not scores.ndim or not scores.shape[-1]:
        raise ValueError(f"logits need a last axis of classes, got shape {scores.shape}")
    targets = convert.on_device(labels, None, scores.device)
    if targets.dtype.kind not in "iu" and targets.size:
        raise TypeError(f"labels must be integers, got dtype {targets.dtype}")
    if targets.shape != scores.shape[:-1]:
        raise ValueError(
            f"logits of shape {scores.shape} need labels of shape {scores.shape[:-1]}, "
            f"got {targets.shape}"
        )
    scale: Any = 1.0
    if targets.size and _is_checked_later(targets, scores.shape[-1], ignored):
        if reduction == "mean":
            rows = (targets != ignored).sum()
            scale = cast(where(rows > 0, 1 / rows, math.nan), dtypes.widened(scores.dtype))
    else:
        count = _count_rows(targets, scores.shape[-1], ignored)
        scale = scale if reduction != "mean" else 1 / count if count else math.nan
    return _Batch(scores, targets[..., None], ignored, scale)


def _is_checked_later(labels: NDArray, classes: int, ignored: int) -> bool:
    """Under `jit`, the host must not wait for a value."""
    if not capture.current():
        return False
    wrong = cast(_is_wrong(labels, classes, ignored), dtypes.UINT8)
    message = f"a label is out of range for {classes} classes, and is not ignore_index ({ignored})"
    return capture.defer_check(reach_call(wrong._layout), wrong, 1, IndexError, message)


def _count_rows(labels: NDArray, classes: int, ignored: int) -> int:
    """How many labels are not ignored. One value comes back from the device, for the check too."""
    count = float(where(_is_wrong(labels, classes, ignored), math.nan, labels != ignored).sum())
    if math.isnan(count):
        place = tuple(int(axis[0]) for axis in _is_wrong(labels[None], classes, ignored).nonzero())
        raise IndexError(
            f"label {labels[place[1:]]} at {place[1:]} is out of range for {classes} classes, "
            f"and is not ignore_index ({ignored})"
        )
    return int(count)


def _is_wrong(labels: NDArray, classes: int, ignored: int) -> NDArray:
    return ((labels < 0) | (labels >= classes)) & (labels != ignored)


def _losses_and_gradient(batch: _Batch) -> tuple[NDArray, NDArray]:
    """Both are pending, so the gradient costs nothing if the caller drops it."""
    logits, labels, ignored, scale = batch
    # The labels have been checked, and an ignored one may pick anything.
    selection = gathering.along(logits, labels, logits.ndim - 1)
    picked = gathering.gather(selection._replace(picks=[Pick(labels, logits.ndim - 1, None)]))
    (wide, _), classes = widened("cross-entropy", logits), logits.shape[-1]
    index: DType = dtypes.INT32 if classes < 2**31 else dtypes.INT64  # The narrower is faster.
    counts = labels != ignored
    is_target = execute.iota(classes, index, logits.device) == cast(labels, index)
    top = largest(wide, -1)
    weights = exp(wide - top)
    total = weights.sum(-1, keepdims=True)
    losses = log(total) - (picked - top)
    scaled = weights * (scale / total)
    gradient = where(counts, where(is_target, scaled - scale, scaled), 0)
    return where(counts, losses, 0)[..., 0], gradient


def _reduced(losses: NDArray, batch: _Batch, reduction: Reduction) -> NDArray:
    if reduction == "none":
        return losses
    return losses.sum() if reduction == "sum" else losses.sum() * batch.scale


@fuse
def softmax_cross_entropy(
    logits: Any, labels: Any, *, ignore_index: SupportsIndex = -100, reduction: Reduction = "mean"
) -> NDArray:
    """-log(softmax(logits)[label]) for each row, in at least float32.

    Classes lie along the last axis, and `labels` has the other axes. A row whose label is
    `ignore_index` has no loss, and "mean" does not count it. "none" gives each row's loss.
    """
    batch = _checked(logits, labels, ignore_index, reduction)
    return _reduced(_losses_and_gradient(batch)[0], batch, reduction)


@fuse
def softmax_cross_entropy_with_grad(
    logits: Any,
    labels: Any,
    *,
    ignore_index: SupportsIndex = -100,
    reduction: Reduction = "mean",
    out: NDArray | None = None,
) -> tuple[NDArray, NDArray]:
    """The loss, as `softmax_cross_entropy` gives it, and its gradient with respect to `logits`.

    The gradient goes into `out` if that is given, and `out=logits` replaces the logits.
    """
    batch = _checked(logits, labels, ignore_index, reduction)
    if out is not None:
        _check_out(out, batch.logits)
    losses, gradient = _losses_and_gradient(batch)
    if out is None:
        out = cast(gradient, batch.logits.dtype)
    else:
        execute.copy_into(out, gradient)
    return _reduced(losses, batch, reduction), out


def _check_out(out: NDArray, logits: NDArray) -> None:
    storage.check_out(out, logits)
    check_shape(out._layout, logits.shape)
    if dtypes.kind(out.dtype) != "f":
        raise TypeError(f"out must hold real floats, got dtype {out.dtype}")

"""Formulas as a user would write them, for any library `xp` with NumPy's names."""

from typing import Any


def gelu(xp: Any, x: Any) -> Any:
    return 0.5 * x * (1 + xp.tanh(0.7978845608 * (x + 0.044715 * x * x * x)))


def softmax(xp: Any, x: Any) -> Any:
    weights = xp.exp(x - xp.amax(x, axis=-1, keepdims=True))
    return weights / xp.sum(weights, axis=-1, keepdims=True)


def layer_norm(xp: Any, x: Any, weight: Any, bias: Any) -> Any:
    centred = x - xp.mean(x, axis=-1, keepdims=True)
    variance = xp.mean(centred * centred, axis=-1, keepdims=True)
    return centred / xp.sqrt(variance + 1e-5) * weight + bias


def rms_norm(xp: Any, x: Any, weight: Any) -> Any:
    return x / xp.sqrt(xp.mean(x * x, axis=-1, keepdims=True) + 1e-6) * weight


FUSABLE = gelu, softmax, layer_norm, rms_norm


def cross_entropy_in_place(xp: Any, logits: Any, labels: Any) -> tuple[Any, Any]:
    """The mean loss and its gradient, with as few passes as NumPy allows and no temporary."""
    targets = xp.arange(len(labels)), labels
    logits -= logits.max(axis=-1, keepdims=True)
    picked = logits[targets]
    xp.exp(logits, out=logits)
    totals = logits.sum(axis=-1)
    logits *= 1 / (len(labels) * totals[:, None])
    logits[targets] -= 1 / len(labels)
    return (xp.log(totals) - picked).mean(), logits

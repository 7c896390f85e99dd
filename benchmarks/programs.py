"""Whole programs as a user would write them, for any library `xp` with NumPy's names."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any

from .case import Case, Input, Tolerance, case
from .formulas import softmax

LEARNING_RATE = 0.1
HEAT_STEPS, DIFFUSIVITY = 4, 0.2
RATE, VOLATILITY = 0.02, 0.3
# Abramowitz and Stegun's formula 26.2.17, highest power first.
NORMAL_TAIL = 1.330274429, -1.821255978, 1.781477937, -0.356563782, 0.319381530


def mlp_step(xp: Any, x: Any, labels: Any, *parameters: Any) -> list[Any]:
    """One step of gradient descent on the cross-entropy. Weights and biases alternate."""
    weights, biases = parameters[::2], parameters[1::2]
    layers = [x]
    for weight, bias in zip(weights[:-1], biases[:-1], strict=True):
        layers.append(xp.tanh(layers[-1] @ weight + bias))
    error = softmax(xp, layers[-1] @ weights[-1] + biases[-1])
    error[xp.arange(len(x), device=x.device), labels] -= 1
    error = error / len(x)
    updated: list[Any] = []
    for weight, bias, layer in reversed(list(zip(weights, biases, layers, strict=True))):
        gradients = layer.T @ error, xp.sum(error, axis=0)
        updated[:0] = weight - LEARNING_RATE * gradients[0], bias - LEARNING_RATE * gradients[1]
        if layer is not x:
            error = (error @ weight.T) * (1 - layer * layer)
    return updated


def kmeans_step(xp: Any, points: Any, centres: Any) -> Any:
    """One of Lloyd's iterations."""
    lengths = xp.sum(points * points, axis=1, keepdims=True)
    distances = lengths - 2 * (points @ centres.T) + xp.sum(centres * centres, axis=1)
    labels = xp.argmin(distances, axis=1)
    is_member = labels[:, None] == xp.arange(len(centres), device=points.device)
    members = xp.astype(is_member, points.dtype)
    return (members.T @ points) / xp.sum(members, axis=0)[:, None]


def heat(xp: Any, start: Any) -> Any:
    """Explicit steps of the heat equation on a plate whose edges keep their temperature."""
    u = xp.copy(start)
    for _ in range(HEAT_STEPS):
        around = u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2]
        u[1:-1, 1:-1] += DIFFUSIVITY * (around - 4 * u[1:-1, 1:-1])
    return u


def _normal_cdf(xp: Any, x: Any) -> Any:
    t = 1 / (1 + 0.2316419 * xp.abs(x))
    series = NORMAL_TAIL[0] * t
    for coefficient in NORMAL_TAIL[1:]:
        series = (series + coefficient) * t
    tail = 0.3989422804014327 * xp.exp(-0.5 * x * x) * series
    return xp.where(x > 0, 1 - tail, tail)


def black_scholes(xp: Any, price: Any, strike: Any, years: Any) -> tuple[Any, Any]:
    """The values of European calls and puts."""
    deviation = VOLATILITY * xp.sqrt(years)
    d1 = (xp.log(price / strike) + (RATE + VOLATILITY**2 / 2) * years) / deviation
    discounted = strike * xp.exp(-RATE * years)
    call = price * _normal_cdf(xp, d1) - discounted * _normal_cdf(xp, d1 - deviation)
    return call, call - price + discounted


PROGRAMS = mlp_step, kmeans_step, heat, black_scholes


def _eager_cases(batch: int, width: int, points: int, side: int) -> Iterator[Case]:
    widths = 784, width, width, 10
    parameters = [
        Input(shape, between=(-0.05, 0.05))
        for fan_in, fan_out in pairwise(widths)
        for shape in [(fan_in, fan_out), (fan_out,)]
    ]
    statement = "mlp_step(a, b, c, d, e, f, g, h)"
    inputs = (batch, widths[0]), Input((batch,), "int64", below=10), *parameters
    close = Tolerance(typical=1e-5)
    yield case("MLP step", statement, *inputs, tolerance=close, checked_as=f"{statement}[0]")
    # A point that is about as near to two centres may go to either.
    loose = Tolerance(typical=1000 / points)
    yield case("k-means step", "kmeans_step(a, b)", (points, 32), (32, 32), tolerance=loose)
    yield case("heat stencil", "heat(a)", (side, side), tolerance=close)
    statement = "black_scholes(a, b, c)"
    options = [Input((side * side,), between=bounds) for bounds in [(5, 30), (1, 100), (0.25, 10)]]
    tolerance = Tolerance(typical=2e-5)
    checked_as = f"xp.concatenate({statement})"
    yield case("Black-Scholes", statement, *options, tolerance=tolerance, checked_as=checked_as)


def programs(*sizes: tuple[int, int, int, int], fused: bool) -> Iterator[Case]:
    """A size is the MLP's batch and width, the number of points, and the side of the plate."""
    for size in sizes:
        for eager in _eager_cases(*size):
            if not fused:
                yield eager
                continue
            yield replace(
                eager,
                operation=f"fused {eager.operation}",
                statement=f"fused_{eager.statement}",
                checked_as=eager.checked_as
                and eager.checked_as.replace(eager.statement, f"fused_{eager.statement}"),
            )

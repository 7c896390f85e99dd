"""Train a small network on handwritten digits, with the same code under numbarray and NumPy."""

import argparse
import inspect
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import numbarray as na

Array = Any  # numbarray's or NumPy's.

SEED = 0
HIDDEN = 128
EPOCHS = 40
BATCH = 128
RATE = 0.1
MOMENTUM = 0.9
LEAST_ACCURACY = 0.95

OPERATIONS: dict[str, Callable[[Any, Array], Array]] = {
    "x + x": lambda xp, x: x + x,
    "tanh(x)": lambda xp, x: xp.tanh(x),
    "x.sum(axis=1)": lambda xp, x: x.sum(axis=1),
    "x @ x": lambda xp, x: x @ x,
}


def forward(xp: Any, weights: list[Array], images: Array) -> tuple[Array, Array]:
    """The hidden layer, and the probability of each digit."""
    w1, b1, w2, b2 = weights
    hidden = xp.tanh(images @ w1 + b1)
    scores = hidden @ w2 + b2
    odds = xp.exp(scores - xp.amax(scores, axis=1, keepdims=True))
    return hidden, odds / odds.sum(axis=1, keepdims=True)


@na.jit
def step(
    xp: Any, weights: list[Array], velocities: list[Array], batch: Array, wanted: Array
) -> None:
    """Update the weights and their velocities in place."""
    hidden, probabilities = forward(xp, weights, batch)
    d_scores = (probabilities - wanted) / len(batch)
    d_hidden = (d_scores @ weights[2].T) * (1 - hidden * hidden)
    gradients = [batch.T @ d_hidden, d_hidden.sum(axis=0)]
    gradients += [hidden.T @ d_scores, d_scores.sum(axis=0)]
    for weight, velocity, gradient in zip(weights, velocities, gradients, strict=True):
        velocity[...] = MOMENTUM * velocity - RATE * gradient
        weight += velocity


def train(
    xp: Any, device: str, images: np.ndarray, labels: np.ndarray, show: bool = False
) -> list[Array]:
    """Gradient descent with momentum, where `xp` is numbarray or NumPy."""
    rng = np.random.default_rng(SEED)
    w1, w2 = rng.normal(0, 0.1, (64, HIDDEN)), rng.normal(0, 0.1, (HIDDEN, 10))
    x, one_hot, *weights = (
        xp.asarray(host, dtype=xp.float32, device=device)
        for host in (images, np.eye(10)[labels], w1, np.zeros(HIDDEN), w2, np.zeros(10))
    )
    velocities = [xp.zeros_like(weight) for weight in weights]
    update = step if xp is na else inspect.unwrap(step)
    for epoch in range(1, EPOCHS + 1):
        for start in range(0, len(labels), BATCH):
            rows = slice(start, start + BATCH)
            update(xp, weights, velocities, x[rows], one_hot[rows])
        if show and (epoch == 1 or epoch % 5 == 0):
            loss = -xp.log((forward(xp, weights, x)[1] * one_hot).sum(axis=1)).mean()
            print(f"  epoch {epoch:2} of {EPOCHS}: loss {float(loss):.4f}", flush=True)
    return weights


def predict(xp: Any, device: str, weights: list[Array], images: np.ndarray) -> np.ndarray:
    return np.asarray(forward(xp, weights, xp.asarray(images, dtype=xp.float32, device=device))[1])


def milliseconds(device: str, function: Callable[..., object], *args: Any) -> float:
    """The median of three calls, which leaves out one that compiles."""
    samples = []
    for _ in range(3):
        start = time.perf_counter()
        function(*args)
        if device != "cpu":
            na.cuda.synchronize(device)
        samples.append(1000 * (time.perf_counter() - start))
    return statistics.median(samples)


def print_timings(device: str, images: np.ndarray, labels: np.ndarray) -> None:
    host = np.random.default_rng(SEED).standard_normal((2048, 2048), np.float32)
    x = na.asarray(host, device=device)
    rows = [("the training above", train, (device, images, labels), ("cpu", images, labels))]
    rows += [(name, function, (x,), (host,)) for name, function in OPERATIONS.items()]
    # All of ours first: NumPy's BLAS threads keep the cores busy for a while after a product.
    ours = [milliseconds(device, function, na, *args) for _, function, args, _ in rows]
    print(f"\nWith compiled kernels, and x of shape {host.shape} in float32:")
    print(f"  {'':20}{'numbarray':>13}{'NumPy':>13}{'speed-up':>11}")
    for (name, function, _, args), own in zip(rows, ours, strict=True):
        theirs = milliseconds("cpu", function, np, *args)
        print(f"  {name:20}{own:10.2f} ms{theirs:10.2f} ms{theirs / own:10.2f}x", flush=True)


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", help="cpu, cuda, cuda:1... (default: a GPU if there is one)")
    device = parser.parse_args(argv).device or ("cuda" if na.cuda.is_available() else "cpu")
    try:
        device = str(na.empty(0, device=device).device)
    except (ValueError, RuntimeError) as error:
        parser.error(str(error))

    digits = load_digits()
    images, held_out, labels, answers = train_test_split(
        digits.data / 16, digits.target, test_size=0.25, random_state=SEED
    )
    print(f"Training a 64-{HIDDEN}-10 network on {len(labels)} digits, on {device}.")
    print("The first run compiles kernels; later runs load them from disk.", flush=True)
    start = time.perf_counter()
    ours = predict(na, device, train(na, device, images, labels, show=True), held_out)
    seconds, kernels = time.perf_counter() - start, na.kernel_stats()
    print(
        f"Took {seconds:.1f} s; {kernels['compiled']} kernels compiled, {kernels['loaded']} loaded."
    )

    theirs = predict(np, "cpu", train(np, "cpu", images, labels), held_out)
    accuracy = np.mean(ours.argmax(axis=1) == answers)
    same = np.sum(ours.argmax(axis=1) == theirs.argmax(axis=1))
    print(f"\nHeld-out accuracy: {accuracy:.1%} of {len(answers)} digits")
    print(f"Agreement with NumPy: {same} of {len(answers)} predictions, ", end="")
    print(f"probabilities within {np.abs(ours - theirs).max():.1e}", flush=True)
    if accuracy < LEAST_ACCURACY:
        print(f"The accuracy should be at least {LEAST_ACCURACY:.0%}.", file=sys.stderr)
        return 1
    print_timings(device, images, labels)
    return 0


if __name__ == "__main__":
    sys.exit(main())

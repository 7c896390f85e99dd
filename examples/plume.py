"""Simulate a plume of hot fluid, in ordinary NumPy slices, and save a picture of it.

The flow is two-dimensional and incompressible, in terms of its vorticity and its stream function.
Lengths are in cells, and times in steps. `pip install ".[plot]"` first.
"""

import argparse
import inspect
import time
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.image import imsave

import numbarray as na

Array = Any  # numbarray's or NumPy's.

STEPS_PER_FRAME, RELAXATIONS = 20, 10
VISCOSITY, BUOYANCY = 0.02, 0.35  # The second is for the height of the box.
FASTEST = 0.45  # Cells in a step. Faster flow would make the scheme unstable.


def neighbours(field: Array) -> Array:
    return field[2:, 1:-1] + field[:-2, 1:-1] + field[1:-1, 2:] + field[1:-1, :-2]


def carried(xp: Any, field: Array, up: Array, right: Array) -> Array:
    """The inner cells after one step of upwind advection and of diffusion."""
    centre = field[1:-1, 1:-1]
    along_y = xp.where(up > 0, centre - field[:-2, 1:-1], field[2:, 1:-1] - centre)
    along_x = xp.where(right > 0, centre - field[1:-1, :-2], field[1:-1, 2:] - centre)
    return centre - up * along_y - right * along_x + VISCOSITY * (neighbours(field) - 4 * centre)


@na.jit
def advance(xp: Any, heat: Array, vorticity: Array, stream: Array) -> None:
    """Move the fluid on by one frame, in place. The walls are cold, and let it slip."""
    height, width = heat.shape
    other = xp.zeros_like(stream)
    for _ in range(STEPS_PER_FRAME):
        heat[1:4, width * 15 // 32 : width * 35 // 64] = 1
        for _ in range(RELAXATIONS):  # Jacobi's method goes on from the last step's answer.
            other[1:-1, 1:-1] = 0.25 * (neighbours(stream) + vorticity[1:-1, 1:-1])
            stream[1:-1, 1:-1] = 0.25 * (neighbours(other) + vorticity[1:-1, 1:-1])
        right = xp.clip(0.5 * (stream[2:, 1:-1] - stream[:-2, 1:-1]), -FASTEST, FASTEST)
        up = xp.clip(0.5 * (stream[1:-1, :-2] - stream[1:-1, 2:]), -FASTEST, FASTEST)
        torque = BUOYANCY / height * (heat[1:-1, 2:] - heat[1:-1, :-2])
        vorticity[1:-1, 1:-1] = carried(xp, vorticity, up, right) + torque
        heat[1:-1, 1:-1] = carried(xp, heat, up, right)


def simulate(xp: Any, device: str, size: int, frames: int) -> tuple[np.ndarray, float]:
    """The heat at the end, and the seconds for each frame after the first."""
    fields = [xp.zeros((size, size), dtype=xp.float32, device=device) for _ in range(3)]
    step = advance if xp is na else inspect.unwrap(advance)
    step(xp, *fields)
    start = time.perf_counter()
    for _ in range(frames - 1):
        step(xp, *fields)
    return np.asarray(fields[0]), (time.perf_counter() - start) / (frames - 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=256, help="cells along each side")
    parser.add_argument("--frames", type=int, default=75)
    parser.add_argument("--output", type=Path, default=Path("plume.png"))
    parser.add_argument("--device", default="cuda" if na.cuda.is_available() else "cpu")
    args = parser.parse_args()
    try:
        na.empty(0, device=args.device)
    except (ValueError, RuntimeError) as error:
        parser.error(str(error))
    if args.size < 16 or args.frames < 2:
        parser.error("it needs a size of at least 16, and at least 2 frames")
    if args.output.suffix != ".png" or not args.output.parent.is_dir():
        parser.error(f"--output must be a .png file in a folder that exists, got {args.output}")

    heat, ours = simulate(na, args.device, args.size, args.frames)
    imsave(args.output, np.sqrt(heat.clip(0, 1)), cmap="inferno", origin="lower")
    print(f"Saved {args.output}. A frame takes {1000 * ours:.2f} ms on {args.device}.")
    expected, theirs = simulate(np, "cpu", args.size, args.frames)
    print(f"NumPy takes {1000 * theirs:.2f} ms, and differs by {abs(heat - expected).max():.1e}")


if __name__ == "__main__":
    main()

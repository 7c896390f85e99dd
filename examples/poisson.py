"""Find the potential of some charges in an earthed box by conjugate gradients, and save a picture.

This is Poisson's equation, with the five-point Laplacian. `pip install ".[plot]"` first.
"""

import argparse
import time
from pathlib import Path

from matplotlib.figure import Figure

import numbarray as np
from numbarray.scipy import sparse
from numbarray.scipy.sparse.linalg import cg

CHARGES = [(0.3, 0.35, 1), (0.7, 0.6, -1), (0.35, 0.75, 0.5)]  # Each one's x, y and sign.


def negative_laplacian(size: int) -> sparse.csr_array:
    """On the inner points of the unit square. It is positive definite, as `cg` needs."""
    line = sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(size, size))
    eye = sparse.eye_array(size)
    return (sparse.kron(line, eye) + sparse.kron(eye, line)).tocsr() * (size + 1) ** 2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=400, help="points along each side")
    parser.add_argument("--output", type=Path, default=Path("poisson.png"))
    parser.add_argument("--device", default="cuda" if np.cuda.is_available() else "cpu")
    args = parser.parse_args()
    if args.size < 2:
        parser.error("--size must be at least 2")
    if args.output.suffix != ".png" or not args.output.parent.is_dir():
        parser.error(f"--output must be a .png file in a folder that exists, got {args.output}")
    try:
        np.set_default_device(args.device)
    except (RuntimeError, ValueError) as error:
        parser.error(str(error))

    inner = np.linspace(0, 1, args.size + 2)[1:-1]
    x, y = np.meshgrid(inner, inner)
    density = sum(q * np.exp(-((x - a) ** 2 + (y - b) ** 2) / 0.003) for a, b, q in CHARGES).ravel()
    matrix, steps = negative_laplacian(args.size), []
    cg(matrix, density, maxiter=2)  # This compiles the kernels, so that they are not timed.
    start = time.perf_counter()
    potential, failure = cg(matrix, density, rtol=1e-8, callback=lambda _: steps.append(1))
    residual = float(np.linalg.norm(matrix @ potential - density) / np.linalg.norm(density))
    seconds = time.perf_counter() - start
    if failure:
        raise SystemExit(f"no convergence in {failure} iterations")
    print(f"{density.size} unknowns, {len(steps)} iterations, {seconds:.2f} s on {density.device}")
    print(f"relative residual: {residual:.1e}")

    figure = Figure(figsize=(6, 5), layout="constrained")
    field, limit = np.asnumpy(potential.reshape(x.shape)), float(abs(potential).max())
    axis = np.asnumpy(inner)
    drawn = figure.subplots().contourf(
        axis, axis, field, 30, cmap="RdBu_r", vmin=-limit, vmax=limit
    )
    figure.colorbar(drawn, label="potential")
    figure.savefig(args.output)
    print(f"saved {args.output}")


if __name__ == "__main__":
    main()

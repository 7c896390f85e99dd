"""Find the cells in a noisy, unevenly lit image, measure them, and save a picture.

The image is synthetic, so the right count is known. `pip install ".[plot]"` first.
"""

import argparse
from pathlib import Path

from matplotlib.figure import Figure

import numbarray as np
from numbarray.scipy import ndimage

SPACING = 64  # Pixels between the cells, before they are jittered.


def micrograph(rows: int) -> tuple[np.ndarray, int]:
    """An image of bright discs on a jittered grid with gaps, and their number."""
    rng = np.random.default_rng(0)
    y, x = np.indices((rows * SPACING,) * 2, dtype=np.float32)

    def for_each_cell(values: np.ndarray) -> np.ndarray:
        return values.repeat(SPACING, 0).repeat(SPACING, 1)

    is_present = rng.random((rows, rows)) < 0.8
    down, across = (for_each_cell(rng.uniform(24, 40, (rows, rows))) for _ in range(2))
    radius = for_each_cell(rng.uniform(7, 19, (rows, rows)) * is_present)
    discs = np.hypot(y % SPACING - down, x % SPACING - across) < radius
    light = 2 * np.sin(2 * x / len(x)) * np.cos(y / len(y))
    image = discs + light + rng.normal(0, 0.5, discs.shape)
    return image.astype(np.float32), int(is_present.sum())


@np.jit
def segment(image: np.ndarray) -> np.ndarray:
    """Where the image stands out from its background, which is what no cell can fit under."""
    smooth = ndimage.gaussian_filter(ndimage.median_filter(image, 3), 2)
    background = ndimage.uniform_filter(ndimage.grey_opening(smooth, 45), 45)
    return ndimage.binary_opening(smooth - background > 0.65, iterations=2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=12, help="cells along each side, at most")
    parser.add_argument("--output", type=Path, default=Path("cells.png"))
    parser.add_argument("--device", default="cuda" if np.cuda.is_available() else "cpu")
    args = parser.parse_args()
    if args.rows < 2:
        parser.error("--rows must be at least 2")
    if args.output.suffix != ".png" or not args.output.parent.is_dir():
        parser.error(f"--output must be a .png file in a folder that exists, got {args.output}")
    try:
        np.set_default_device(args.device)
    except (RuntimeError, ValueError) as error:
        parser.error(str(error))

    image, planted = micrograph(args.rows)
    mask = segment(image)
    labels, count = ndimage.label(mask)
    index = np.arange(1, count + 1)
    areas = ndimage.sum_labels(mask, labels, index)
    centres = ndimage.center_of_mass(mask, labels, index)
    print(f"found {count} of {planted} cells on {image.device}")
    print(f"their areas are {areas.min():.0f} to {areas.max():.0f} pixels")

    figure = Figure(figsize=(11, 5), layout="constrained")
    left, right = figure.subplots(1, 2)
    left.imshow(np.asnumpy(image), cmap="gray")
    left.plot([x for _, x in centres], [y for y, _ in centres], "r+")
    by_area = right.imshow(np.asnumpy(np.where(mask, areas[labels - 1], np.nan)))
    figure.colorbar(by_area, label="area in pixels")
    figure.savefig(args.output)
    print(f"saved {args.output}")


if __name__ == "__main__":
    main()

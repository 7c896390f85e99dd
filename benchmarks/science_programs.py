"""Scientific programs in plain NumPy, for any library that `xp` names."""

from typing import Any


def navier_stokes(xp: Any, vorticity: Any, kx: Any, ky: Any) -> Any:
    """Ten steps of Heun's method for a periodic flow, with derivatives in Fourier space."""
    squares = kx * kx + ky * ky
    inverse = 1 / xp.where(squares == 0, 1, squares)
    is_resolved = squares < (len(vorticity) / 3) ** 2

    def rate(spectrum: Any) -> Any:
        stream = spectrum * inverse
        u, v = xp.fft.irfft2(1j * ky * stream), xp.fft.irfft2(-1j * kx * stream)
        carried = u * xp.fft.irfft2(1j * kx * spectrum) + v * xp.fft.irfft2(1j * ky * spectrum)
        return -xp.fft.rfft2(carried) * is_resolved - 1e-3 * squares * spectrum

    spectrum, step = xp.fft.rfft2(vorticity), 1e-3
    for _ in range(10):
        slope = rate(spectrum)
        spectrum = spectrum + step / 2 * (slope + rate(spectrum + step * slope))
    return xp.fft.irfft2(spectrum)


def gaussian_process(xp: Any, points: Any, heights: Any, places: Any) -> Any:
    """The posterior's mean and variance at `places`, and the evidence."""

    def kernel(a: Any, b: Any) -> Any:
        return xp.exp(-0.5 * ((a * a).sum(1)[:, None] + (b * b).sum(1) - 2 * a @ b.T))

    factor = xp.linalg.cholesky(kernel(points, points) + 0.1 * xp.eye(len(points)))
    whitened = xp.linalg.solve(factor, heights)
    across = xp.linalg.solve(factor, kernel(points, places))
    evidence = -0.5 * whitened @ whitened - xp.log(xp.diagonal(factor)).sum()
    return xp.concatenate([across.T @ whitened, 1 - (across * across).sum(0), evidence[None]])


def kalman(xp: Any, sightings: Any, motion: Any, sensor: Any) -> Any:
    """Track many objects at once. `sightings` has axes for time, the object and the coordinate."""
    count, (seen, hidden) = sightings.shape[1], sensor.shape
    state = xp.zeros((count, hidden, 1))
    covariance = xp.zeros((count, hidden, hidden)) + xp.eye(hidden)
    for sighting in sightings:
        state = motion @ state
        covariance = motion @ covariance @ motion.T + 0.01 * xp.eye(hidden)
        projected = sensor @ covariance
        gain = xp.linalg.solve(projected @ sensor.T + xp.eye(seen), projected).swapaxes(1, 2)
        state = state + gain @ (sighting[..., None] - sensor @ state)
        covariance = covariance - gain @ projected
    return state

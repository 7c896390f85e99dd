"""Short programs of the kind that a new user tries first. Each takes NumPy about 0.1 s."""

from typing import Any


def image_pipeline(np: Any) -> Any:
    rng = np.random.default_rng(0)
    photo = rng.integers(0, 256, (600, 800, 3), dtype=np.uint8)
    grey = photo.astype(np.float32) @ np.array([0.299, 0.587, 0.114], np.float32) / 255
    padded = np.pad(grey, 2, mode="edge")
    blurred = sum(w * padded[i : i + 600] for i, w in enumerate((1, 4, 6, 4, 1))) / 16
    blurred = sum(w * blurred[:, i : i + 800] for i, w in enumerate((1, 4, 6, 4, 1))) / 16
    down, across = np.gradient(blurred)
    strength, angle = np.hypot(down, across), np.arctan2(down, across)
    edges = strength > np.percentile(strength, 90)
    levels = np.clip(blurred * 255, 0, 255).astype(np.uint8)
    cumulative = np.cumsum(np.bincount(levels.ravel(), minlength=256))
    equalized = (255 * cumulative / cumulative[-1]).astype(np.uint8)[levels]
    marked = np.where(edges[..., None], np.uint8(255), np.stack([equalized] * 3, -1))
    small = marked.reshape(150, 4, 200, 4, 3).mean((1, 3))
    return small.std() + np.histogram(angle[edges], 8)[0].max()


def cnn_step(np: Any) -> Any:
    rng = np.random.default_rng(0)
    images, labels = rng.standard_normal((64, 28, 28), np.float32), rng.integers(0, 10, 64)
    filters = 0.1 * rng.standard_normal((9, 8), np.float32)
    weights, bias = 0.01 * rng.standard_normal((1352, 10), np.float32), np.zeros(10, np.float32)
    for _ in range(3):
        patches = np.lib.stride_tricks.sliding_window_view(images, (3, 3), (1, 2)).reshape(-1, 9)
        active = np.maximum(patches @ filters, 0).reshape(64, 13, 2, 13, 2, 8)
        pooled = active.max((2, 4), keepdims=True)
        logits = pooled.reshape(64, -1) @ weights + bias
        odds = np.exp(logits - logits.max(1, keepdims=True))
        error = odds / odds.sum(1, keepdims=True)
        loss = -np.log(error[np.arange(64), labels]).mean()
        error[np.arange(64), labels] -= 1
        back = (error @ weights.T).reshape(pooled.shape) * (active == pooled) * (active > 0)
        weights -= 1e-4 * pooled.reshape(64, -1).T @ error
        bias -= 1e-4 * error.sum(0)
        filters -= 1e-4 * patches.T @ back.reshape(-1, 8)
    return loss + (logits.argmax(1) == labels).mean()


def n_body(np: Any) -> Any:
    rng = np.random.default_rng(0)
    place, speed, mass = rng.normal(size=(300, 3)), rng.normal(size=(300, 3)), rng.random(300)
    speed -= np.average(speed, 0, mass)
    for _ in range(10):
        apart = place[None] - place[:, None]
        distance = np.sqrt((apart**2).sum(-1) + 0.01)
        speed += 0.01 * np.einsum("ijk,ij,j->ik", apart, distance**-3, mass)
        place += 0.01 * speed
    kinetic = 0.5 * mass @ np.linalg.norm(speed, axis=1) ** 2
    return kinetic - np.triu(np.outer(mass, mass) / distance, 1).sum()

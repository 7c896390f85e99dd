"""A program of the kind that should compile nothing after `warm`. It shares no shape with that."""

import numbarray as na


def train(dtype):
    generator = na.random.default_rng(1)
    data = generator.standard_normal((1800, 64), dtype=dtype)
    labels = na.arange(1800) % 10
    data = (data - data.mean(axis=0)) / (data.std(axis=0) + 1e-6)
    first = generator.standard_normal((64, 128), dtype=dtype) * 0.1
    second, bias = generator.standard_normal((128, 10), dtype=dtype), na.zeros(128, dtype)
    batch = generator.permutation(1800)[:200]
    x, y = data[batch], labels[batch]
    hidden = na.nn.relu(x @ first + bias)
    logits = hidden @ second
    _, gradient = na.nn.softmax_cross_entropy_with_grad(logits, y)
    back = (gradient @ second.T) * (hidden > 0)
    second -= 0.1 * (hidden.T @ gradient)
    first -= 0.1 * (x.T @ back)
    bias -= 0.1 * back.sum(axis=0)
    return na.nn.softmax(logits).max(axis=1), (logits.argmax(axis=1) == y).mean()


def analyse():
    t = na.linspace(0, 10, 3_000_000)
    signal = na.sin(t) * na.exp(-t / 5) + na.random.default_rng(2).normal(0, 0.1, t.shape)
    slope = na.abs(signal[1:] - signal[:-1])
    clipped = na.where(signal > 0, signal, 0).astype(na.float32)
    grid = signal.reshape(3000, 1000)
    weights = na.exp(grid - grid.max(axis=1, keepdims=True))
    weights /= weights.sum(axis=1, keepdims=True)
    energy = na.sqrt((signal**2).sum())
    return slope.argmax(), na.cumsum(clipped), signal[signal > 1], weights.T.copy(), energy


def run():
    return train(na.float32), train(na.float64), analyse()


if __name__ == "__main__":
    run()
    print(na.kernel_stats())

"""The layers and losses of neural networks, each as one kernel."""

from ._activations import gelu, relu, sigmoid
from ._cross_entropy import softmax_cross_entropy, softmax_cross_entropy_with_grad
from ._normalizing import layer_norm, log_softmax, logsumexp, softmax

__all__ = [
    "gelu", "layer_norm", "log_softmax", "logsumexp", "relu", "sigmoid", "softmax",
    "softmax_cross_entropy", "softmax_cross_entropy_with_grad",
]  # fmt: skip

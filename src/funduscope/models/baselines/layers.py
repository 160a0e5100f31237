"""Small parts that the comparison models share."""

from collections.abc import Callable

from timm.layers import Attention
from torch import Tensor, nn

from funduscope.models.backbones import Pretrained, load_weights
from funduscope.models.base import Classifier, Outputs, pooled


def conv(
    channels: int, out: int, kernel: int = 1, stride: int = 1, groups: int = 1, bias: bool = True
) -> nn.Conv2d:
    """Odd kernels keep the size; even ones are not padded."""
    padding = kernel // 2 if kernel % 2 else 0
    return nn.Conv2d(channels, out, kernel, stride, padding, groups=groups, bias=bias)


def depthwise(channels: int, kernel: int = 3, bias: bool = True) -> nn.Conv2d:
    return conv(channels, channels, kernel, groups=channels, bias=bias)


class Residual(nn.Sequential):
    def forward(self, input: Tensor) -> Tensor:
        return input + super().forward(input)


def over_tokens(layer: Callable[[Tensor], Tensor], features: Tensor) -> Tensor:
    """Apply a layer made for (batch, positions, channels) to a map."""
    return layer(features.flatten(2).mT).mT.reshape(features.shape)


class GlobalAttention(nn.Module):
    def __init__(self, channels: int, heads: int) -> None:
        super().__init__()
        self.attention = Attention(channels, heads, qkv_bias=True)

    def forward(self, features: Tensor) -> Tensor:
        return over_tokens(self.attention, features)


class PooledClassifier(Classifier):
    """A trunk, a global average, and a linear layer."""

    def __init__(
        self, trunk: nn.Module, width: int, classes: int, pretrained: Pretrained, norm: bool = False
    ) -> None:
        super().__init__()
        self.trunk = trunk
        self.head = nn.Sequential(*[nn.LayerNorm(width)] * norm, nn.Linear(width, classes))
        load_weights(trunk, type(self).__name__, pretrained)

    def forward(self, images: Tensor, inside: Tensor | None = None) -> Outputs:
        features = pooled([self.tap(self.trunk(images))])
        return {"logits": self.head(features), "features": features}

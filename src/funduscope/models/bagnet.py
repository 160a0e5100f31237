"""Backbones whose cells each see only a small patch."""

from torch import Tensor, nn

from funduscope.models.backbones import Pretrained, load_weights, timm_model

RECEPTIVE_FIELD = 33
RARE = -2.5


class _Bottleneck(nn.Module):
    def __init__(self, channels: int, width: int, stride: int, opens_stage: bool) -> None:
        super().__init__()
        self.conv1, self.bn1 = nn.Conv2d(channels, width, 1, bias=False), nn.BatchNorm2d(width)
        self.conv2 = nn.Conv2d(width, width, 3 if opens_stage else 1, stride, bias=False)
        self.bn2 = nn.BatchNorm2d(width)
        self.conv3 = nn.Conv2d(width, 4 * width, 1, bias=False)
        self.bn3 = nn.BatchNorm2d(4 * width)
        shortcut = [
            nn.Conv2d(channels, 4 * width, 1, stride, bias=False),
            nn.BatchNorm2d(4 * width),
        ]
        self.downsample = nn.Sequential(*shortcut * opens_stage)

    def forward(self, features: Tensor) -> Tensor:
        main = self.bn1(self.conv1(features)).relu()
        main = self.bn3(self.conv3(self.bn2(self.conv2(main)).relu()))
        return (main + self.downsample(features)[..., : main.shape[2], : main.shape[3]]).relu()


class BagNet(nn.Module):
    """BagNet-33. Layers are named as in the published weights, so that those load as they are."""

    widths, window = (2048,), 10

    def __init__(self, pretrained: Pretrained = False) -> None:
        super().__init__()
        self.conv1, self.conv2 = nn.Conv2d(3, 64, 1, bias=False), nn.Conv2d(64, 64, 3, bias=False)
        self.bn1 = nn.BatchNorm2d(64)
        self.layer1 = _stage(64, 64, depth=3, stride=2)
        self.layer2 = _stage(256, 128, depth=4, stride=2)
        self.layer3 = _stage(512, 256, depth=6, stride=2)
        self.layer4 = _stage(1024, 512, depth=3, stride=1)
        load_weights(self, "BagNet-33", pretrained)

    def forward(self, images: Tensor) -> list[Tensor]:
        stem = self.bn1(self.conv2(self.conv1(images))).relu()
        return [self.layer4(self.layer3(self.layer2(self.layer1(stem))))]

    def first_centre(self, stride: int) -> float:
        return RECEPTIVE_FIELD / 2

    @staticmethod
    def map_side(size: int) -> int:
        return (size - RECEPTIVE_FIELD) // 8 + 1


class SlimBagNet(nn.Module):
    """ResNet-18, cut off where a cell sees 35 px, and then layers that see no more.

    It stands in for BagNet-33 at a fortieth of the cost, and has pretrained weights.
    """

    widths, window = (128,), 8

    def __init__(self, pretrained: Pretrained = False) -> None:
        super().__init__()
        whole = timm_model("resnet18", pretrained)
        self.stem = nn.Sequential(whole.conv1, whole.bn1, whole.act1, whole.maxpool)
        self.block, last = whole.layer1[0], whole.layer2[0]
        self.reduce = nn.Sequential(last.conv1, last.bn1, last.act1)
        norm = nn.BatchNorm2d(128)
        # Each channel starts out silent but for rare patches, which is what a lesion is.
        nn.init.constant_(norm.bias, RARE)
        self.deepen = nn.Sequential(nn.Conv2d(128, 128, 1, bias=False), norm, nn.ReLU())

    def forward(self, images: Tensor) -> list[Tensor]:
        return [self.deepen(self.reduce(self.block(self.stem(images))))]

    def first_centre(self, stride: int) -> float:
        return 0.5

    @staticmethod
    def map_side(size: int) -> int:
        return size // 8


def _stage(channels: int, width: int, depth: int, stride: int) -> nn.Sequential:
    rest = (_Bottleneck(4 * width, width, 1, opens_stage=False) for _ in range(depth - 1))
    return nn.Sequential(_Bottleneck(channels, width, stride, opens_stage=True), *rest)

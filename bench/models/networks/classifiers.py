"""torchvision's classifier families, as narrow and shallow as each one's constructor allows."""

from torch import nn
from torchvision import models
from torchvision.models.convnext import CNBlockConfig
from torchvision.models.efficientnet import FusedMBConvConfig, MBConvConfig
from torchvision.models.regnet import BlockParams
from torchvision.models.resnet import BasicBlock, Bottleneck
from torchvision.models.swin_transformer import PatchMergingV2, SwinTransformerBlockV2
from torchvision.models.vgg import make_layers

from bench.models.networks.seeded_weights import seeded_classifier

_CLASSES = 37

_SWIN_SIZES = {"patch_size": [4, 4], "embed_dim": 24, "depths": [2, 2], "num_heads": [2, 4], "window_size": [4, 4]}


def _small_head(features: int) -> nn.Module:
    """Stands in for the 4,096-wide layers that hold nearly all the weights of AlexNet and VGG."""
    return nn.Sequential(nn.Dropout(), nn.Linear(features, 48), nn.ReLU(), nn.Linear(48, _CLASSES))


def alexnet() -> nn.Module:
    network = models.AlexNet()
    network.classifier = _small_head(256 * 6 * 6)
    return seeded_classifier(network)


def vgg() -> nn.Module:
    network = models.VGG(make_layers([16, "M", 24, 24, "M", 40, 40, "M"], batch_norm=True), init_weights=False)
    network.classifier = _small_head(40 * 7 * 7)
    return seeded_classifier(network)


def resnet() -> nn.Module:
    return seeded_classifier(models.ResNet(BasicBlock, [2, 1, 1, 1], _CLASSES))


def resnext() -> nn.Module:
    return seeded_classifier(models.ResNet(Bottleneck, [2, 1, 1, 1], _CLASSES, groups=8, width_per_group=4))


def densenet() -> nn.Module:
    network = models.DenseNet(growth_rate=12, block_config=(2, 3, 3, 2), num_init_features=24, num_classes=_CLASSES)
    return seeded_classifier(network)


def squeezenet() -> nn.Module:
    return seeded_classifier(models.squeezenet1_1(num_classes=_CLASSES))


def googlenet() -> nn.Module:
    network = models.GoogLeNet(_CLASSES, aux_logits=False, transform_input=True, init_weights=False)
    return seeded_classifier(network)


def inception() -> nn.Module:
    network = models.Inception3(_CLASSES, aux_logits=False, transform_input=True, init_weights=False)
    for repeated_block in ("Mixed_5d", "Mixed_6c", "Mixed_6d", "Mixed_6e", "Mixed_7c"):
        setattr(network, repeated_block, nn.Identity())
    return seeded_classifier(network, image_side=139)


def shufflenet() -> nn.Module:
    return seeded_classifier(models.ShuffleNetV2([2, 2, 2], [24, 48, 116, 192, 256], _CLASSES))


def mobilenet_v3() -> nn.Module:
    return seeded_classifier(models.mobilenet_v3_small(num_classes=_CLASSES))


def mnasnet() -> nn.Module:
    return seeded_classifier(models.mnasnet0_5(num_classes=_CLASSES))


def efficientnet() -> nn.Module:
    """The fused blocks of version 2, then the squeeze-and-excitation blocks of both versions."""
    stages = [
        FusedMBConvConfig(expand_ratio=1, kernel=3, stride=1, input_channels=16, out_channels=16, num_layers=1),
        FusedMBConvConfig(expand_ratio=4, kernel=3, stride=2, input_channels=16, out_channels=24, num_layers=2),
        MBConvConfig(expand_ratio=4, kernel=5, stride=2, input_channels=24, out_channels=40, num_layers=2),
        MBConvConfig(expand_ratio=6, kernel=3, stride=2, input_channels=40, out_channels=56, num_layers=2),
    ]
    return seeded_classifier(models.EfficientNet(stages, dropout=0.2, num_classes=_CLASSES))


def regnet() -> nn.Module:
    blocks = BlockParams.from_init_params(depth=6, w_0=24, w_a=24.0, w_m=2.0, group_width=8, se_ratio=0.25)
    return seeded_classifier(models.RegNet(blocks, _CLASSES))


def convnext() -> nn.Module:
    stages = [CNBlockConfig(24, 48, 1), CNBlockConfig(48, 80, 2), CNBlockConfig(80, None, 1)]
    return seeded_classifier(models.ConvNeXt(stages, num_classes=_CLASSES))


def vit() -> nn.Module:
    network = models.VisionTransformer(
        image_size=48, patch_size=8, num_layers=2, num_heads=4, hidden_dim=96, mlp_dim=160, num_classes=_CLASSES
    )
    return seeded_classifier(network)


def swin() -> nn.Module:
    return seeded_classifier(models.SwinTransformer(num_classes=_CLASSES, **_SWIN_SIZES))


def swin_v2() -> nn.Module:
    network = models.SwinTransformer(
        num_classes=_CLASSES, block=SwinTransformerBlockV2, downsample_layer=PatchMergingV2, **_SWIN_SIZES
    )
    return seeded_classifier(network)


def maxvit() -> nn.Module:
    network = models.MaxVit(
        input_size=(64, 64),
        stem_channels=16,
        partition_size=4,
        block_channels=[32, 48],
        block_layers=[1, 1],
        head_dim=16,
        stochastic_depth_prob=0.0,
        num_classes=_CLASSES,
    )
    return seeded_classifier(network, image_side=64)

"""Networks of other kinds than the float set has, which have guided changes too."""

import torchvision
import transformers
from torch import nn

from bench.models.networks.adapters import FirstOutput, TextEncoder
from bench.models.networks.detector import Detector
from bench.models.networks.seeded_weights import seeded_classifier, with_seeded_weights


def inception_v3() -> nn.Module:
    return seeded_classifier(torchvision.models.inception_v3(aux_logits=False, init_weights=False), image_side=139)


def shufflenet_v2() -> nn.Module:
    return seeded_classifier(torchvision.models.shufflenet_v2_x1_0())


def hgnet_v2() -> nn.Module:
    network = transformers.HGNetV2ForImageClassification(transformers.HGNetV2Config(num_labels=1000))
    return seeded_classifier(FirstOutput(network))


def cvt_13() -> nn.Module:
    network = transformers.CvtForImageClassification(transformers.CvtConfig(num_labels=1000))
    return seeded_classifier(FirstOutput(network))


def electra_small() -> nn.Module:
    return TextEncoder(with_seeded_weights(transformers.ElectraModel(transformers.ElectraConfig())))


def mpnet_base() -> nn.Module:
    return TextEncoder(with_seeded_weights(transformers.MPNetModel(transformers.MPNetConfig())))


def moonshine_tiny_encoder() -> nn.Module:
    return FirstOutput(with_seeded_weights(transformers.MoonshineModel(transformers.MoonshineConfig()).encoder))


def spectrogram_transformer() -> nn.Module:
    configuration = transformers.ASTConfig(
        hidden_size=384, intermediate_size=1536, num_attention_heads=6, max_length=298
    )
    return FirstOutput(with_seeded_weights(transformers.ASTModel(configuration)))


def densenet121() -> nn.Module:
    return seeded_classifier(torchvision.models.densenet121())


def detector() -> nn.Module:
    return seeded_classifier(Detector(width=16, classes=80))


def wav2vec2_base() -> nn.Module:
    return FirstOutput(transformers.Wav2Vec2ForCTC.from_pretrained("facebook/wav2vec2-base-960h"))

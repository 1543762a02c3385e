"""Networks that no kernel is tuned on, to show whether gains carry over. One that guides a change goes to `varied`."""

import torchvision
import transformers
from torch import nn

from bench.models.networks.adapters import FirstOutput, TextEncoder
from bench.models.networks.seeded_weights import seeded_classifier, with_seeded_weights


def regnet_y() -> nn.Module:
    return seeded_classifier(torchvision.models.regnet_y_1_6gf())


def googlenet() -> nn.Module:
    return seeded_classifier(torchvision.models.googlenet(aux_logits=False, init_weights=False))


def mobilevit() -> nn.Module:
    network = transformers.MobileViTForImageClassification(transformers.MobileViTConfig(num_labels=1000))
    return seeded_classifier(FirstOutput(network))


def segformer() -> nn.Module:
    network = transformers.SegformerForSemanticSegmentation(transformers.SegformerConfig(num_labels=19))
    return seeded_classifier(FirstOutput(network))


def albert_base() -> nn.Module:
    configuration = transformers.AlbertConfig(hidden_size=768, intermediate_size=3072, num_attention_heads=12)
    return TextEncoder(with_seeded_weights(transformers.AlbertModel(configuration)))


def t5_small_encoder() -> nn.Module:
    return TextEncoder(with_seeded_weights(transformers.T5EncoderModel(transformers.T5Config())))


def dinov2_small() -> nn.Module:
    configuration = transformers.Dinov2Config(hidden_size=384, num_attention_heads=6, image_size=238, num_labels=1000)
    return FirstOutput(with_seeded_weights(transformers.Dinov2ForImageClassification(configuration)))


def speech_to_text_encoder() -> nn.Module:
    return FirstOutput(with_seeded_weights(transformers.Speech2TextModel(transformers.Speech2TextConfig()).encoder))

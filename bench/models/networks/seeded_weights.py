"""Random weights that behave like trained ones.

Default initialisers hide mistakes: biases are zero, scales are one, some classifier heads are all zero, and an
untrained BatchNorm lets activations vanish with depth.
"""

import torch
from torch import nn

from bench.models.inputs import Images, InputSize

_NORMALISATIONS = (nn.BatchNorm2d, nn.LayerNorm)


def with_seeded_weights(network: nn.Module) -> nn.Module:
    """Redraws the parameters from PyTorch's generator, so that each layer roughly keeps the scale of its input."""
    for module in network.modules():
        for name, parameter in module.named_parameters(recurse=False):
            if name.endswith("bias"):
                # A positive shift keeps most rectifiers open. Without it a deep random network is chaotic, and
                # magnifies rounding differences between correct engines.
                nn.init.normal_(parameter, mean=0.5 if isinstance(module, nn.BatchNorm2d) else 0.0, std=0.1)
            elif isinstance(module, _NORMALISATIONS) or parameter.dim() == 1:
                nn.init.uniform_(parameter, 0.5, 1.0)
            elif name == "layer_scale":
                nn.init.uniform_(parameter, 0.1, 0.5)
            elif isinstance(module, nn.Embedding):
                nn.init.normal_(parameter, std=0.5)
            elif name.endswith("weight"):
                fan_in = parameter[0].numel()
                nn.init.normal_(parameter, std=fan_in**-0.5)
            else:
                nn.init.normal_(parameter, std=0.1)
    return network


def seeded_classifier(network: nn.Module, image_side: int = 128) -> nn.Module:
    """Seeds an image network, and sets each BatchNorm's statistics to those of the activations that reach it."""
    with_seeded_weights(network).eval()
    batch_norms = [module for module in network.modules() if isinstance(module, nn.BatchNorm2d)]
    if batch_norms:
        for batch_norm in batch_norms:
            batch_norm.momentum = 1.0
            batch_norm.train()
        images = Images(image_side).make(InputSize(batch=8), seed=1)["image"]
        with torch.no_grad():
            network(torch.from_numpy(images))
    return network.eval()

"""A one-stage detector of the YOLO family: a backbone that splits and joins channels, a feature pyramid, and heads."""

import torch
from torch import nn


def _convolution(inputs: int, outputs: int, window: int = 1, stride: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, window, stride, window // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.SiLU())


class _CrossStage(nn.Module):
    """Half of the channels pass a chain of residual blocks, and every stop on the way is kept."""

    def __init__(self, inputs: int, outputs: int, blocks: int = 1) -> None:
        super().__init__()
        self.half_width = half = outputs // 2
        self.first = _convolution(inputs, outputs)
        self.blocks = nn.ModuleList(
            nn.Sequential(_convolution(half, half, 3), _convolution(half, half, 3)) for _ in range(blocks)
        )
        self.last = _convolution((2 + blocks) * half, outputs)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        parts = list(self.first(features).split(self.half_width, dim=1))
        for block in self.blocks:
            parts.append(parts[-1] + block(parts[-1]))
        joined: torch.Tensor = self.last(torch.cat(parts, dim=1))
        return joined


class _PyramidPooling(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.first = _convolution(channels, channels // 2)
        self.last = _convolution(2 * channels, channels)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        parts = [self.first(features)]
        for _ in range(3):
            parts.append(nn.functional.max_pool2d(parts[-1], 5, stride=1, padding=2))
        joined: torch.Tensor = self.last(torch.cat(parts, dim=1))
        return joined


def _head(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(
        _convolution(inputs, outputs, 3), _convolution(outputs, outputs, 3), nn.Conv2d(outputs, outputs, 1)
    )


class Detector(nn.Module):
    """Gives each cell of three grids its distances to the four sides of a box, and a score for each class."""

    _BINS = 16

    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        fine, middle, coarse = 4 * width, 8 * width, 16 * width
        self.to_fine = nn.Sequential(
            _convolution(3, width, 3, 2),
            _convolution(width, 2 * width, 3, 2),
            _CrossStage(2 * width, 2 * width),
            _convolution(2 * width, fine, 3, 2),
            _CrossStage(fine, fine, 2),
        )
        self.to_middle = nn.Sequential(_convolution(fine, middle, 3, 2), _CrossStage(middle, middle, 2))
        self.to_coarse = nn.Sequential(
            _convolution(middle, coarse, 3, 2), _CrossStage(coarse, coarse), _PyramidPooling(coarse)
        )
        self.upward = nn.ModuleList([_CrossStage(coarse + middle, middle), _CrossStage(middle + fine, fine)])
        self.shrinking = nn.ModuleList([_convolution(fine, fine, 3, 2), _convolution(middle, middle, 3, 2)])
        self.downward = nn.ModuleList([_CrossStage(fine + middle, middle), _CrossStage(middle + coarse, coarse)])
        self.box_heads = nn.ModuleList(_head(channels, 4 * self._BINS) for channels in (fine, middle, coarse))
        self.class_heads = nn.ModuleList(_head(channels, classes) for channels in (fine, middle, coarse))

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        fine = self.to_fine(image)
        middle = self.to_middle(fine)
        coarse = self.to_coarse(middle)
        middle = self.upward[0](torch.cat([nn.functional.interpolate(coarse, scale_factor=2), middle], dim=1))
        fine = self.upward[1](torch.cat([nn.functional.interpolate(middle, scale_factor=2), fine], dim=1))
        middle = self.downward[0](torch.cat([self.shrinking[0](fine), middle], dim=1))
        coarse = self.downward[1](torch.cat([self.shrinking[1](middle), coarse], dim=1))

        grids = zip((fine, middle, coarse), self.box_heads, self.class_heads, strict=True)
        cells = torch.cat([torch.cat([box(grid), score(grid)], dim=1).flatten(2) for grid, box, score in grids], dim=2)
        bins, scores = cells[:, : 4 * self._BINS], cells[:, 4 * self._BINS :]
        weights = bins.reshape(bins.shape[0], 4, self._BINS, -1).softmax(dim=2)
        distances = (weights * torch.arange(self._BINS, dtype=torch.float32)[:, None]).sum(dim=2)
        return torch.cat([distances, scores.sigmoid()], dim=1)

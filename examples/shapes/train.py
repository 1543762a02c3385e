"""Trains the shape classifier, and writes shapes.onnx, labels.txt and triangle.npy beside this script.

Run `python examples/shapes/train.py`, with PyTorch installed. It takes about a minute on one core.
"""

from pathlib import Path

import numpy as np
import torch
from drawings import LABELS, SIDE, draw, draw_many
from torch import nn

FOLDER = Path(__file__).parent
EPOCHS = 6
BATCH_SIZE = 64

# Separate seeds keep the held-out drawings and the shipped sample out of training.
TRAINING_SEED = 0
HELD_OUT_SEED = 1
SAMPLE_SEED = 2


def convolution_block(input_channels: int, output_channels: int) -> list[nn.Module]:
    convolution = nn.Conv2d(input_channels, output_channels, kernel_size=3, padding=1, bias=False)
    return [convolution, nn.BatchNorm2d(output_channels), nn.ReLU()]


def build_network() -> nn.Sequential:
    return nn.Sequential(
        *convolution_block(1, 16),
        nn.MaxPool2d(2),
        *convolution_block(16, 32),
        nn.MaxPool2d(2),
        *convolution_block(32, 48),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(48, len(LABELS)),
    )


def train(network: nn.Module) -> None:
    images, classes = map(torch.from_numpy, draw_many(8192, TRAINING_SEED))
    optimizer = torch.optim.AdamW(network.parameters())
    steps = EPOCHS * len(images) // BATCH_SIZE
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, max_lr=0.01, total_steps=steps)

    network.train()
    for _ in range(EPOCHS):
        for batch in torch.randperm(len(images)).split(BATCH_SIZE):
            optimizer.zero_grad()
            nn.functional.cross_entropy(network(images[batch]), classes[batch]).backward()
            optimizer.step()
            schedule.step()
    network.eval()


def held_out_accuracy(network: nn.Module) -> float:
    images, classes = map(torch.from_numpy, draw_many(2000, HELD_OUT_SEED))
    with torch.no_grad():
        is_right = network(images).argmax(dim=1) == classes
    return float(is_right.float().mean())


def export(network: nn.Sequential, path: Path) -> None:
    # The TorchScript exporter writes no stack traces. Folding is off so that BatchNorm stays for the engine to fold.
    torch.onnx.export(
        nn.Sequential(*network, nn.Softmax(dim=1)).eval(),
        (torch.zeros(1, 1, SIDE, SIDE),),
        path,
        dynamo=False,
        opset_version=17,
        do_constant_folding=False,
        input_names=["image"],
        output_names=["probabilities"],
        dynamic_axes={"image": {0: "batch"}, "probabilities": {0: "batch"}},
    )


def main() -> None:
    torch.manual_seed(TRAINING_SEED)
    torch.set_num_threads(1)  # The order of sums, and so the trained weights, would depend on the thread count.
    network = build_network()
    train(network)
    print(f"accuracy on held-out drawings: {held_out_accuracy(network):.1%}")

    export(network, FOLDER / "shapes.onnx")
    (FOLDER / "labels.txt").write_text("\n".join(LABELS) + "\n")
    sample = draw("triangle", np.random.default_rng(SAMPLE_SEED))
    np.save(FOLDER / "triangle.npy", sample[np.newaxis])


if __name__ == "__main__":
    main()

"""Synthetic drawings: one shape an image, at a random place, size and angle, filled or in outline."""

import numpy as np
from numpy.typing import NDArray

LABELS = ["circle", "square", "triangle", "cross"]
SIDE = 32

Plane = NDArray[np.float64]


def draw(label: str, random: np.random.Generator) -> NDArray[np.float32]:
    """Returns a light shape on a dark, noisy ground: 1 x SIDE x SIDE values between 0 and 1."""
    radius = random.uniform(8.0, 13.0)
    centre_x, centre_y = random.uniform(radius + 1, SIDE - radius - 1, size=2)
    angle = random.uniform(0, 2 * np.pi)

    rows, columns = np.indices((SIDE, SIDE)) + 0.5
    x = (columns - centre_x) * np.cos(angle) + (rows - centre_y) * np.sin(angle)
    y = (rows - centre_y) * np.cos(angle) - (columns - centre_x) * np.sin(angle)
    distance = _signed_distance(label, x, y, radius)
    if random.random() < 0.5:
        half_stroke = random.uniform(0.5, 1.0)
        distance = np.abs(distance) - half_stroke

    ink = np.clip(0.5 - distance, 0, 1) * random.uniform(0.6, 1.0)
    noise = random.normal(scale=random.uniform(0, 0.08), size=ink.shape)
    image: NDArray[np.float32] = np.clip(ink + noise, 0, 1).astype(np.float32)
    return image[np.newaxis]


def draw_many(count: int, seed: int) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
    """Returns drawings of random shapes, and the index of each one's label."""
    random = np.random.default_rng(seed)
    classes = random.integers(len(LABELS), size=count)
    return np.stack([draw(LABELS[index], random) for index in classes]), classes


def _signed_distance(label: str, x: Plane, y: Plane, radius: float) -> Plane:
    """Distance in pixels to the edge of a shape centred on the origin, negative inside it."""
    distance: Plane
    if label == "circle":
        distance = np.hypot(x, y) - radius
    elif label == "cross":
        horizontal_bar = np.maximum(np.abs(x) - radius, np.abs(y) - radius / 4)
        vertical_bar = np.maximum(np.abs(y) - radius, np.abs(x) - radius / 4)
        distance = np.minimum(horizontal_bar, vertical_bar)
    else:
        sides = {"triangle": 3, "square": 4}[label]
        normals = np.arange(sides) * 2 * np.pi / sides
        along_normals = [x * np.cos(normal) + y * np.sin(normal) for normal in normals]
        distance = np.max(along_normals, axis=0) - radius * np.cos(np.pi / sides)
    return distance

"""Simulated edges with a worn band of known width."""

import cv2
import numpy as np

from wearflow.datasets.example import Example

WIDTHS = {"zz fresh": 3, "Mittel": 8, "a: kaputt": 16}


def edge(width, seed):
    random = np.random.default_rng(seed)
    mask = np.zeros((90, 240), np.uint8)
    if width:
        half = (int(random.integers(70, 90)), round(width * random.uniform(0.9, 1.1)))
        cv2.ellipse(mask, (120, 75), half, 0, 180, 360, 1, -1)
    photo = np.zeros(mask.shape)
    photo[10:76, 10:230] = random.normal(80, 4, (66, 220))
    photo[mask > 0] = random.normal(150, 12, mask.sum())
    return photo.clip(0, 255).astype(np.uint8), mask > 0


def example(photo, mask, wear_class, tool):
    return Example(f"{tool}.png", str(tool), lambda: photo, lambda: mask, wear_class=wear_class)


def examples(counts=(8, 8, 8), widths=WIDTHS, seed=0):
    return [
        example(*edge(width, (seed, width, index)), name, f"{name}{index // 2}")
        for (name, width), count in zip(widths.items(), counts, strict=True)
        for index in range(count)
    ]

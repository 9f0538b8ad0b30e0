"""Reads the scenes with NumPy."""

from pathlib import Path

import numpy as np
from numpy.testing import assert_array_equal

import scene


def check(folder: Path, dimensions: int) -> None:
    cells = scene.grid([np.arange(count) for count in scene.CELLS[:dimensions]])
    heights = scene.height(scene.centres(cells))
    arrows = (heights[..., None] * scene.ARROW).astype(np.float32)
    waves = np.stack([heights + 1j] * 2, axis=-1)
    for name, expected in [("rho", heights), ("E", arrows), ("waves", waves)]:
        assert_array_equal(np.load(folder / f"{name}.npy"), expected, strict=True)


scene.check_all(check)

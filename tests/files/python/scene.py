"""What scene.rs writes, in the run's own units."""

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np

CELLS = np.array([8, 12, 16])
ORIGIN = np.array([1.0, -2.0, 0.5])
SPACING = np.array([0.5, 0.25, 0.125])
PERIODIC = np.array([True, False, True])
ARROW = np.array([1.0, -2.0, 4.0])
STEP = 20
PARTICLES = 50


def height(points: np.ndarray) -> np.ndarray:
    """The scalar field at points whose last axis has their coordinates."""
    return 1000 + points @ np.array([1.0, 16.0, 512.0])[: points.shape[-1]]


def grid(axes: list[np.ndarray]) -> np.ndarray:
    return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)


def cells_of_particles(ids: np.ndarray, dimensions: int) -> np.ndarray:
    return (np.outer(ids.astype(int), [3, 5, 7]) % CELLS)[:, :dimensions]


def centres(cells: np.ndarray) -> np.ndarray:
    dimensions = cells.shape[-1]
    return ORIGIN[:dimensions] + (cells + 0.5) * SPACING[:dimensions]


def check_all(check: Callable[[Path, int], None]) -> None:
    """Checks each folder in the one that is given. Its name starts with its dimension."""
    folders = sorted(Path(sys.argv[1]).iterdir())
    for folder in folders:
        print(folder.name)
        check(folder, int(folder.name[0]))
    print("checked", len(folders))

"""Reads the scenes with openPMD-viewer, after the check that `openPMD_check_h5` runs."""

from pathlib import Path

import h5py
import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from openpmd_validator.check_h5 import check_file
from openpmd_viewer import OpenPMDTimeSeries
from scipy.constants import c as light_speed

import scene

METRES, SECONDS, KILOGRAMS, COULOMBS = 2.0, 0.25, 4.0, 8.0
IONS = "ions <&>"


def check_mesh(
    series: OpenPMDTimeSeries, name: str, part: str | None, nodal: np.ndarray, factor: float
) -> np.ndarray:
    values, info = series.get_field(name, part, iteration=scene.STEP)
    labels = list("xyz"[: len(nodal)])
    assert list(info.axes.values()) == labels
    axes = [getattr(info, label) / METRES for label in labels]
    for axis, is_nodal in enumerate(nodal):
        count = scene.CELLS[axis] + (name == "phi" and not scene.PERIODIC[axis])
        cells = np.arange(count) + (0 if is_nodal else 0.5)
        assert_allclose(axes[axis], scene.ORIGIN[axis] + cells * scene.SPACING[axis], atol=1e-14)
    assert_allclose(values, factor * scene.height(scene.grid(axes)), rtol=1e-14)
    return values


def check_particles(series: OpenPMDTimeSeries, rho: np.ndarray) -> None:
    def get(names: list[str], species: str = IONS) -> np.ndarray:
        return np.stack(series.get_particle(names, species, iteration=scene.STEP), axis=-1)

    ids, labels = get(["id"])[:, 0], list("xyz"[: rho.ndim])
    assert sorted(ids) == list(range(scene.PARTICLES))
    cells = scene.cells_of_particles(ids, rho.ndim)
    assert_array_equal(get(labels), METRES * scene.centres(cells))
    # Each carries the value of the cell that it is in.
    weights = get(["w"])
    assert_array_equal(weights[:, 0], rho[tuple(cells.T)])
    velocities = weights * scene.ARROW * METRES / SECONDS
    assert_allclose(get(["ux", "uy", "uz"]) * light_speed, velocities, rtol=1e-14)
    assert_array_equal(get(["mass", "charge"]), [[3 * KILOGRAMS, -COULOMBS]] * len(ids))
    assert get([*labels, "ux", "w"], "none").shape == (0, rho.ndim + 2)


def check(folder: Path, dimensions: int) -> None:
    pattern = (folder / "run.pmd").read_text()
    assert pattern == "run_%06T.h5\n"
    path = folder / pattern.strip().replace("%06T", f"{scene.STEP:06}")
    errors, _warnings = check_file(str(path))
    assert errors == 0

    series = OpenPMDTimeSeries(str(folder), backend="h5py")
    assert list(series.iterations) == [0, scene.STEP]
    assert list(series.t) == [0, 10 * SECONDS]
    middle = np.zeros(dimensions, dtype=bool)
    rho = check_mesh(series, "rho", None, middle, 1)
    check_mesh(series, "phi", None, ~middle, 1)
    for label, factor in zip("xyz", scene.ARROW, strict=True):
        check_mesh(series, "E", label, middle, 0.5 * factor)
    for axis in range(dimensions):
        check_mesh(series, "flux", "xyz"[axis], np.arange(dimensions) == axis, 1)
    check_particles(series, rho)

    with h5py.File(path) as file:
        step = file[f"data/{scene.STEP}"]
        assert step["meshes/E/x"].dtype == np.float32
        assert list(step["meshes/E"].attrs["unitDimension"]) == [1, 1, -3, -1, 0, 0, 0]
        assert step[f"particles/{IONS}/momentum"].attrs["timeOffset"] == -0.25


scene.check_all(check)

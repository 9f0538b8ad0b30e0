"""Reads the scenes with VTK's own readers."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from numpy.testing import assert_array_equal
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkCommonDataModel import vtkDataSet, vtkImageData
from vtkmodules.vtkIOXML import vtkXMLImageDataReader, vtkXMLPolyDataReader

import scene

AWKWARD_NAME = "<a b=\"c\">&amp;'é'"


def read(path: Path) -> vtkDataSet:
    if path.suffix == ".pvd":
        (entry,) = ElementTree.parse(path).iterfind("Collection/DataSet")
        assert float(entry.attrib["timestep"]) == 10
        path = path.with_name(entry.attrib["file"])
    reader = vtkXMLImageDataReader() if path.suffix == ".vti" else vtkXMLPolyDataReader()
    complaints = []
    reader.AddObserver("ErrorEvent", lambda *_: complaints.append(path))
    reader.SetFileName(str(path))
    reader.Update()
    assert not complaints
    return reader.GetOutput()


def check_points(image: vtkImageData, name: str, dimensions: int) -> None:
    points = np.array([image.GetPoint(n) for n in range(image.GetNumberOfPoints())])
    inside = scene.ORIGIN + (points - scene.ORIGIN) % (scene.CELLS * scene.SPACING)
    points = np.where(scene.PERIODIC, inside, points)[:, :dimensions]
    assert_array_equal(vtk_to_numpy(image.GetPointData().GetArray(name)), scene.height(points))


def check_cells(image: vtkImageData, dimensions: int) -> None:
    bounds = np.array([image.GetCell(n).GetBounds() for n in range(image.GetNumberOfCells())])
    centres = bounds.reshape(-1, 3, 2).mean(axis=-1)[:, :dimensions]
    heights = scene.height(centres)
    arrows = np.outer(heights, scene.ARROW).astype(np.float32)
    index = ((scene.ORIGIN[0] - centres[:, 0]) / scene.SPACING[0] + 0.5).astype(np.int32)
    for name, expected in [("rho", heights), ("E", arrows), (AWKWARD_NAME, index)]:
        assert_array_equal(vtk_to_numpy(image.GetCellData().GetArray(name)), expected, strict=True)


def check_particles(ions: vtkDataSet, image: vtkImageData, dimensions: int) -> None:
    ids, weights, velocities = (
        vtk_to_numpy(ions.GetPointData().GetArray(name))
        for name in ["id", AWKWARD_NAME, "velocity"]
    )
    assert sorted(ids) == list(range(scene.PARTICLES))
    points = vtk_to_numpy(ions.GetPoints().GetData())
    centres = scene.centres(scene.cells_of_particles(ids, dimensions))
    assert_array_equal(points, np.pad(centres, [(0, 0), (0, 3 - dimensions)]))
    assert_array_equal(velocities, np.outer(weights, scene.ARROW))
    rho = image.GetCellData().GetArray("rho")
    for n, point in enumerate(points):
        # Each is a vertex, and carries the value of the cell that it is in.
        assert (ions.GetCell(n).GetNumberOfPoints(), ions.GetCell(n).GetPointId(0)) == (1, n)
        cell = [0, 0, 0]
        assert image.ComputeStructuredCoordinates(point, cell, [0.0] * 3)
        assert rho.GetValue(image.ComputeCellId(cell)) == weights[n]


def check(folder: Path, dimensions: int) -> None:
    image, faces = read(folder / "a&b.pvd"), read(folder / "faces.vti")
    cells = np.where(np.arange(3) < dimensions, scene.CELLS, 0)
    assert_array_equal(image.GetDimensions(), cells + 1)
    assert_array_equal(image.GetOrigin()[:dimensions], scene.ORIGIN[:dimensions])
    assert_array_equal(faces.GetDimensions(), np.maximum(cells + np.array([1, 0, 0]), 1))
    check_cells(image, dimensions)
    check_points(image, "phi", dimensions)
    check_points(faces, "flux", dimensions)
    check_particles(read(folder / "ions.pvd"), image, dimensions)
    assert read(folder / "none.vtp").GetNumberOfPoints() == 0


scene.check_all(check)

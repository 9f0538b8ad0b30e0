"""Reads fields of bool, u16 and an enum with NumPy and VTK."""

import sys
from pathlib import Path

import numpy as np
from numpy.testing import assert_array_equal
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkIOXML import vtkXMLImageDataReader

folder = Path(sys.argv[1])
i, j = np.indices((5, 7))
numbers = ((1000 * i + 37 * j) ** 2 % 65521).astype(np.uint16)
fields = {
    "is_odd": numbers % 2 == 1,
    "numbers": numbers,
    "phases": np.where(numbers % 3 == 0, 7, 0).astype(np.uint8),
}
reader = vtkXMLImageDataReader()
reader.SetFileName(str(folder / "all.vti"))
reader.Update()
image = reader.GetOutput()
bounds = np.array([image.GetCell(n).GetBounds() for n in range(image.GetNumberOfCells())])
corners = np.rint(bounds[:, [0, 2]] / image.GetSpacing()[:2]).astype(int)
for name, expected in fields.items():
    assert_array_equal(np.load(folder / f"{name}.npy"), expected, strict=True)
    assert_array_equal(vtk_to_numpy(image.GetCellData().GetArray(name)), expected[*corners.T])
print(f"checked {len(fields)}")

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import pyvista

# The rows and the columns of a symmetric tensor's six entries: in a six-vector's order, and in VTK's.
_VOIGT_ENTRIES = [0, 1, 2, 1, 0, 0], [0, 1, 2, 2, 2, 1]
_VTK_ENTRIES = [0, 1, 2, 0, 1, 0], [0, 1, 2, 1, 2, 2]


def _tensor_map(direction: NDArray[np.float64], shear: float) -> NDArray[np.float64]:
    """Row k is VTK's tensor in the world for the k-th unit six-vector along the image's axes."""
    rows, columns = _VOIGT_ENTRIES
    units = np.zeros((6, 3, 3))
    units[range(6), rows, columns] = units[range(6), columns, rows] = [1, 1, 1, shear, shear, shear]
    turned: NDArray[np.float64] = (direction @ units @ direction.T)[:, _VTK_ENTRIES[0], _VTK_ENTRIES[1]]
    return turned


@dataclass(frozen=True, eq=False)
class Result:
    """What `feconv.solve` found.

    Attributes:
        summary: What summary.json holds.
        fields: By load case, then by name: arrays with the axes [z][y][x], and a last one for the components
            of a vector. Six-vectors are xx, yy, zz, yz, xz, xy, with engineering shear strain.
        solid: [z][y][x], false where a voxel is void or was removed. None if no field was asked for.
    """

    summary: dict[str, Any]
    fields: dict[str, dict[str, NDArray[np.floating[Any]]]] = field(repr=False)
    solid: NDArray[np.bool_] | None = field(repr=False)

    @property
    def stiffness(self) -> NDArray[np.float64] | None:
        """The 6 x 6 effective stiffness, with NaN in any column not asked for. None in other analyses."""
        rows = self.summary.get("stiffness")
        return None if rows is None else np.array(rows, dtype=np.float64)

    @property
    def conductivity(self) -> NDArray[np.float64] | None:
        """The 3 x 3 effective conductivity, likewise."""
        rows = self.summary.get("conductivity")
        return None if rows is None else np.array(rows, dtype=np.float64)

    def to_pyvista(self, case: str | None = None) -> "pyvista.ImageData":
        """The fields of a load case, by default the first, on a grid that overlays the image.

        Tensors are as in the result files: XX, YY, ZZ, XY, YZ, XZ, with tensor shear strain. As there,
        vectors and tensors are along the world's axes. The cell array `solid` is 1 in the solid and 0
        elsewhere.
        """
        import pyvista

        if self.solid is None:
            raise ValueError("this result has no fields. Name some in output.fields, and see its warnings")
        mesh = self.summary["mesh"]
        nodes = [count + 1 for count in mesh["size"]]
        grid = pyvista.ImageData(dimensions=nodes, spacing=mesh["spacing"], origin=mesh["origin"])
        direction = np.array(mesh["direction"])
        grid.SetDirectionMatrix(direction.ravel())
        grid.cell_data["solid"] = self.solid.ravel().astype(np.uint8)
        for name, array in self.fields[self.summary["cases"][0]["name"] if case is None else case].items():
            values = array.reshape(-1, *array.shape[3:])
            if name in ("strain", "stress"):
                values = values @ _tensor_map(direction, 0.5 if name == "strain" else 1).astype(values.dtype)
            elif name in ("displacement", "reaction", "flux", "gradient"):
                values = values @ direction.T.astype(values.dtype)
            (grid.cell_data if array.shape[:3] == self.solid.shape else grid.point_data)[name] = values
        return grid

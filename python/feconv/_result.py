from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import pyvista

# From xx, yy, zz, yz, xz, xy to VTK's order.
_VTK_ORDER = [0, 1, 2, 5, 3, 4]
_TENSOR_SHEAR = np.array([1, 1, 1, 0.5, 0.5, 0.5], np.float32)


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

    def to_pyvista(self, case: str | None = None) -> "pyvista.ImageData":
        """The fields of a load case, by default the first, on a grid that overlays the image.

        Tensors are as in the result files: XX, YY, ZZ, XY, YZ, XZ, with tensor shear strain. The cell array
        `solid` is 1 in the solid and 0 elsewhere.
        """
        import pyvista

        if self.solid is None:
            raise ValueError("this result has no fields. Name some in output.fields")
        mesh = self.summary["mesh"]
        nodes = [count + 1 for count in mesh["size"]]
        grid = pyvista.ImageData(dimensions=nodes, spacing=mesh["spacing"], origin=mesh["origin"])
        grid.cell_data["solid"] = self.solid.ravel().astype(np.uint8)
        for name, array in self.fields[next(iter(self.fields)) if case is None else case].items():
            values = array.reshape(-1, *array.shape[3:])
            if name in ("strain", "stress"):
                values = values[:, _VTK_ORDER] * (_TENSOR_SHEAR if name == "strain" else 1)
            (grid.cell_data if array.shape[:3] == self.solid.shape else grid.point_data)[name] = values
        return grid

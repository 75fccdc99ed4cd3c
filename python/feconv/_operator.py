from collections.abc import Sequence
from typing import Any, Literal, TypeVar

import numpy as np

from . import _native
from ._arrays import current_stream, empty_like, exported, is_contiguous
from ._errors import InputError

Array = TypeVar("Array")
Spacing = float | Sequence[float]
Periodic = bool | Sequence[bool]
Element = Literal["full", "bbar", "hybrid"]


def plain_settings(
    poisson: float, spacing: Spacing, periodic: Periodic, element: Element
) -> tuple[float, list[float], list[bool], str]:
    """In Python's own types, with a value for each axis."""
    wraps = _per_axis("periodic", periodic)
    if any(wrap not in (False, True) for wrap in wraps):
        raise InputError(f"periodic must be True, False, or one of them for each axis, not {periodic!r}")
    lengths = [float(length) for length in _per_axis("spacing", spacing)]
    return float(poisson), lengths, [bool(wrap) for wrap in wraps], str(element)


def _per_axis(name: str, value: object) -> list[Any]:
    values = np.ravel(np.asarray(value)).tolist()
    if len(values) not in (1, 3):
        raise InputError(f"{name} must be one value, or three as [x, y, z], not {value!r}")
    return list(values) * (3 // len(values))


class Operator:
    """The stiffness matrices K of a batch of images, which are applied but never stored.

    Arrays are NumPy's, PyTorch's or CuPy's, or any other with DLPack, in float32 or float64, and all on one
    device. Contiguous ones are used where they lie, so a later change to `young` changes K. On a GPU the work
    is queued on the library's current stream.

    Args:
        young: Each voxel's Young's modulus, [image][z][y][x], with 0 for void.
        poisson: Poisson's ratio.
        spacing: The voxels' edge, or their edges as [x, y, z].
        periodic: Whether the images wrap around, or whether they do along each of [x, y, z].
        element: "full", "bbar" or "hybrid", as a config's `solver.element`.
    """

    def __init__(
        self,
        young: Any,
        poisson: float = 0.3,
        spacing: Spacing = 1,
        periodic: Periodic = False,
        element: Element = "full",
    ) -> None:
        settings = plain_settings(poisson, spacing, periodic, element)
        self._images = _native.Images(exported("young", young), *settings)

    def __call__(self, u: Array, out: Array | None = None) -> Array:
        """The nodal forces K u, in an array like `u`.

        Args:
            u: Displacements, [image][3 * cases][z][y][x], as x, y and z of each case in turn. A periodic axis
                has one node a voxel, and any other has one more.
            out: A contiguous array to fill, which must not overlap `u`. Libraries other than NumPy, PyTorch
                and CuPy need it.

        Raises:
            InputError: A shape or a device is wrong.
            TypeError: A type is wrong.
        """
        if out is not None and not is_contiguous(out):
            raise InputError("out must be writable and C-contiguous")
        with current_stream(u) as stream:
            field = exported("u", u)
            forces: Array = empty_like(u) if out is None else out
            self._images.apply(field, exported("out", forces), stream)
        return forces

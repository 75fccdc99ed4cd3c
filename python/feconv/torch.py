"""The stiffness operator, and a cell's stiffness and conductivity, as differentiable functions in PyTorch."""

from typing import Any

import torch
from torch import Tensor

from ._operator import Element, Periodic, Spacing, plain_settings
from ._torch_rules import Conduction, Homogenization, Product, solve_cells

__all__ = ["apply", "conductivity", "homogenize"]


def apply(
    u: Tensor,
    young: Tensor,
    poisson: float = 0.3,
    spacing: Spacing = 1,
    periodic: Periodic = False,
    element: Element = "full",
) -> Tensor:
    """The nodal forces K(young) u, differentiable any number of times in `u` and `young`.

    Args:
        u: Displacements, [image][3 * cases][z][y][x]. A periodic axis has one node a voxel, and any other has
            one more.
        young: Each voxel's Young's modulus, [image][z][y][x], with 0 for void.
        poisson: Poisson's ratio.
        spacing: The voxels' edge, or their edges as [x, y, z].
        periodic: Whether the images wrap around, or whether they do along each of [x, y, z].
        element: "full", "bbar" or "hybrid", as a config's `solver.element`.
    """
    forces: Tensor = _apply(_operand("u", u), _operand("young", young), poisson, spacing, periodic, element)
    return forces


def homogenize(
    young: Tensor,
    poisson: float = 0.3,
    *,
    tolerance: float = 1e-6,
    max_iterations: int = 5000,
    element: Element = "full",
) -> Tensor:
    """The effective stiffness of periodic cells, [image][6][6], differentiable once in `young`.

    The order is xx, yy, zz, yz, xz, xy, with engineering shear strain. A void voxel, and a piece that does
    not join up with its periodic copy, add nothing and have no gradient: give a small modulus to voxels that
    should be able to grow.

    Args:
        young: Each cubic voxel's Young's modulus, [image][z][y][x], with 0 for void.
        poisson: Poisson's ratio.
        tolerance: As a config's `solver.tolerance`.
        max_iterations: For each load case.
        element: "full", "bbar" or "hybrid", as a config's `solver.element`.

    Raises:
        feconv.InputError: A modulus is negative or not finite.
        feconv.NotConverged: A cell did not converge.
    """
    stiffness: Tensor = _homogenize(_operand("young", young), poisson, tolerance, max_iterations, element)
    return stiffness


def conductivity(conductivity: Tensor, *, tolerance: float = 1e-6, max_iterations: int = 5000) -> Tensor:
    """The effective conductivity of periodic cells, [image][3][3], differentiable once.

    The order is x, y, z. An insulating voxel, and a piece that does not join up with its periodic copy, add
    nothing and have no gradient: give a small conductivity to voxels that should be able to grow.

    Args:
        conductivity: That of each cubic voxel, [image][z][y][x], with 0 for an insulator.
        tolerance: As a config's `solver.tolerance`.
        max_iterations: For each axis.

    Raises:
        feconv.InputError: A conductivity is negative or not finite.
        feconv.NotConverged: A cell did not converge.
    """
    effective: Tensor = _conduct(_operand("conductivity", conductivity), tolerance, max_iterations)
    return effective


# torch.compile cannot read a rule for forward mode. So it calls these, and records their operators.
@torch.compiler.allow_in_graph
def _apply(u: Tensor, young: Tensor, *settings: Any) -> Any:
    return Product.apply(u, young, *plain_settings(*settings))


@torch.compiler.allow_in_graph
def _homogenize(young: Tensor, poisson: float, tolerance: float, iterations: int, element: Element) -> Any:
    settings = plain_settings(poisson, 1, True, element)
    return solve_cells(Homogenization, young, float(tolerance), iterations, *settings)[0]


@torch.compiler.allow_in_graph
def _conduct(values: Tensor, tolerance: float, iterations: int) -> Any:
    settings = plain_settings(0, 1, True, "full")
    return solve_cells(Conduction, values, float(tolerance), iterations, *settings)[0]


def _operand(name: str, value: object) -> Tensor:
    """Under autocast, 16-bit numbers become float32, as they do for PyTorch's own solvers."""
    if not isinstance(value, Tensor):
        raise TypeError(f"{name} must be a torch.Tensor, not a {type(value).__name__}")
    narrow = value.dtype in (torch.float16, torch.bfloat16)
    return value.float() if narrow and torch.is_autocast_enabled(value.device.type) else value

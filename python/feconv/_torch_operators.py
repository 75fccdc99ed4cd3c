"""The native functions as PyTorch's custom operators, with the shapes that its compiler needs to know."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from . import _native
from ._arrays import current_stream, exported

ENTRIES = [(row, column) for row in range(6) for column in range(row, 6)]
"""A stiffness's upper triangle, in the order in which `homogenize` gives its derivatives."""


def _images(young: Tensor, *settings: Any) -> _native.Images:
    """Every operator's last arguments are these settings, as `plain_settings` gives them."""
    return _native.Images(exported("young", young), *settings)


def _empty_forces(u: Tensor, *_: Any) -> Tensor:
    return u.new_empty(u.shape)


def _product(u: Tensor, young: Tensor, *settings: Any) -> Tensor:
    """K(young) u."""
    forces = _empty_forces(u)
    with current_stream(u) as stream:
        _images(young, *settings).apply(exported("u", u), exported("out", forces), stream)
    return forces


def _empty_work(u: Tensor, v: Tensor, young: Tensor, *_: Any) -> Tensor:
    return u.new_empty(young.shape)


def _voxel_work(u: Tensor, v: Tensor, young: Tensor, *settings: Any) -> Tensor:
    """The derivative of v . K(young) u with respect to young, of which only the shape matters."""
    work = _empty_work(u, v, young)
    with current_stream(u) as stream:
        images = _images(young, *settings)
        images.gradient(exported("u", u), exported("v", v), exported("out", work), stream)
    return work


def _empty_cells(young: Tensor, wanted: bool, *_: Any) -> tuple[Tensor, Tensor]:
    images, entries = young.shape[0], len(ENTRIES) if wanted else 0
    return young.new_empty(images, 6, 6), young.new_empty(images, entries, *young.shape[1:])


def _homogenize(
    young: Tensor, wanted: bool, tolerance: float, max_iterations: int, *settings: Any
) -> tuple[Tensor, Tensor]:
    """The stiffness, and its derivatives as [image][entry][z][y][x], with no entries if not wanted."""
    with current_stream(young) as stream:
        images = _images(young, *settings)
        stiffness, derivatives = _empty_cells(young, wanted)
        into = exported("derivatives", derivatives) if wanted else None
        found = images.homogenize(tolerance, max_iterations, into, stream)
    return stiffness.copy_(young.new_tensor(found).reshape(-1, 6, 6)), derivatives


def _define(kernel: Callable[..., Any], empty: Callable[..., Any], arguments: str, results: str) -> Any:
    """Not through torch.library.custom_op, whose checks at each call take longer than a small product."""
    name = kernel.__name__.lstrip("_")
    settings = "float poisson, float[] spacing, bool[] periodic, str element"
    schema = f"({arguments}, {settings}) -> {results}"
    torch.library.define(f"feconv::{name}", schema, tags=[torch.Tag.pt2_compliant_tag])
    torch.library.impl(f"feconv::{name}", "default", kernel)
    torch.library.register_fake(f"feconv::{name}", empty)
    return getattr(torch.ops.feconv, name).default


product = _define(_product, _empty_forces, "Tensor u, Tensor young", "Tensor")
voxel_work = _define(_voxel_work, _empty_work, "Tensor u, Tensor v, Tensor young", "Tensor")
homogenize = _define(
    _homogenize,
    _empty_cells,
    "Tensor young, bool wanted, float tolerance, int iterations",
    "(Tensor, Tensor)",
)

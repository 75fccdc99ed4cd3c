"""The native functions as PyTorch's custom operators, with the shapes that its compiler needs to know."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from . import _native
from ._arrays import current_stream, exported


def upper_triangle(size: int) -> list[tuple[int, int]]:
    """A tensor's entries, in the order in which `homogenize` and `conduct` give their derivatives."""
    return [(row, column) for row in range(size) for column in range(row, size)]


def _images(young: Tensor, *settings: Any, name: str = "young") -> _native.Images:
    """Every operator's last arguments are these settings, as `plain_settings` gives them."""
    poisson, spacing, periodic, element = settings
    return _native.Images(exported(name, young), poisson, spacing, periodic, element, name)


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


def _cell_operator(name: str, argument: str, size: int) -> Any:
    """It gives a tensor of that size, and its derivatives as [image][entry][z][y][x] if they are wanted."""

    def empty(young: Tensor, wanted: bool, *_: Any) -> tuple[Tensor, Tensor]:
        images, entries = young.shape[0], len(upper_triangle(size)) if wanted else 0
        return young.new_empty(images, size, size), young.new_empty(images, entries, *young.shape[1:])

    def solve(young: Tensor, wanted: bool, tolerance: float, iterations: int, *settings: Any) -> Any:
        with current_stream(young) as stream:
            images = _images(young, *settings, name=argument)
            tensors, derivatives = empty(young, wanted)
            into = exported("derivatives", derivatives) if wanted else None
            found = getattr(images, name)(tolerance, iterations, into, stream)
        return tensors.copy_(young.new_tensor(found).reshape(-1, size, size)), derivatives

    arguments = "Tensor young, bool wanted, float tolerance, int iterations"
    return _define(name, solve, empty, arguments, "(Tensor, Tensor)")


def _define(
    name: str, kernel: Callable[..., Any], empty: Callable[..., Any], arguments: str, results: str
) -> Any:
    """Not through torch.library.custom_op, whose checks at each call take longer than a small product."""
    settings = "float poisson, float[] spacing, bool[] periodic, str element"
    schema = f"({arguments}, {settings}) -> {results}"
    torch.library.define(f"feconv::{name}", schema, tags=[torch.Tag.pt2_compliant_tag])
    torch.library.impl(f"feconv::{name}", "default", kernel)
    torch.library.register_fake(f"feconv::{name}", empty)
    return getattr(torch.ops.feconv, name).default


product = _define("product", _product, _empty_forces, "Tensor u, Tensor young", "Tensor")
voxel_work = _define("voxel_work", _voxel_work, _empty_work, "Tensor u, Tensor v, Tensor young", "Tensor")
homogenize = _cell_operator("homogenize", "young", 6)
conduct = _cell_operator("conduct", "conductivity", 3)

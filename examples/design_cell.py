"""Designs a periodic cell for the greatest bulk modulus at a given volume of solid.

Each voxel has a density, which is smoothed and then pushed towards 0 or 1. The optimality criteria method
moves material to where the gradient says that it is worth most.
"""

import argparse
import math

import numpy as np
import torch
from torch import Tensor

import feconv.torch

POISSON = 0.3
BULK = 1 / (3 * (1 - 2 * POISSON))
SHEAR = 1 / (2 * (1 + POISSON))
# Void voxels have no gradient, so the emptiest keep this modulus until the end.
SOFTEST = 1e-3
# Half the density gives an eighth of the modulus, so that grey does not pay.
PENALTY = 3


def hashin_shtrikman(volume: float) -> float:
    """The greatest bulk modulus that any arrangement of this much solid can have."""
    return 4 * volume * BULK * SHEAR / (4 * SHEAR + 3 * (1 - volume) * BULK)


def bulk_modulus(young: Tensor) -> Tensor:
    return feconv.torch.homogenize(young[None], POISSON, tolerance=1e-4)[0, :3, :3].mean()


def solid_share(density: Tensor, sharpness: float) -> Tensor:
    for axis in range(3):
        density = (density.roll(1, axis) + 2 * density + density.roll(-1, axis)) / 4
    return 0.5 + 0.5 * torch.tanh(sharpness * (density - 0.5)) / math.tanh(sharpness / 2)


def improved(density: Tensor, sharpness: float, volume: float) -> Tensor:
    """Scales each density by its worth over a price, which bisection sets so that the volume is kept."""
    solid = solid_share(density.requires_grad_(), sharpness)
    bulk = bulk_modulus(SOFTEST + solid**PENALTY)
    print(f"bulk modulus {bulk.item():.4f} at {solid.mean().item():.1%}")
    (gain,) = torch.autograd.grad(bulk, density, retain_graph=True)
    (cost,) = torch.autograd.grad(solid.mean(), density)
    density, worth = density.detach(), gain.clamp(min=0) / cost
    low, high = 0.0, 100.0
    for _ in range(40):
        price = (low + high) / 2
        trial = (density * (worth / price).sqrt()).clamp(density - 0.1, density + 0.1).clamp(0.01, 1)
        low, high = (price, high) if solid_share(trial, sharpness).mean() > volume else (low, price)
    return trial


def design(size: int, volume: float, steps: int, device: str) -> Tensor:
    """A cell of ones and zeros."""
    # A uniform cell has the same gradient everywhere, so start with a soft ball in the middle.
    x = torch.linspace(-1, 1, size, device=device, dtype=torch.float64) ** 2
    density = 0.05 + 0.5 * (x[:, None, None] + x[:, None] + x > 0.8).double()
    for step in range(steps):
        density = improved(density, sharpness=1 + 11 * step / steps, volume=volume)
    solid = solid_share(density, sharpness=1)
    return (solid >= solid.quantile(1 - volume) - 1e-6).double()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=32, help="voxels along an edge")
    parser.add_argument("--volume", type=float, default=0.3, help="the solid's share")
    parser.add_argument("--steps", type=int, default=30)
    parser.add_argument("--output", default="cell.npy", help="an image that feconv-solve reads")
    options = parser.parse_args()
    on_gpu = torch.cuda.is_available() and feconv.cuda_available()
    cell = design(options.size, options.volume, options.steps, "cuda" if on_gpu else "cpu")
    np.save(options.output, cell.byte().cpu().numpy())
    volume, bulk = float(cell.mean()), float(bulk_modulus(cell))
    bound = hashin_shtrikman(volume)
    print(f"The cell is {volume:.1%} solid, and its bulk modulus is {bulk:.4f}.")
    print(f"That is {bulk / bound:.1%} of the Hashin-Shtrikman bound, {bound:.4f}.")

"""Times feconv.torch against the same product in plain PyTorch, and the homogenization of a batch."""

import argparse
import itertools
import statistics
import time
from collections.abc import Callable

import torch
from torch import Tensor

import feconv.torch

# As (x, y, z), with x the fastest.
CORNERS = [corner[::-1] for corner in itertools.product((0, 1), repeat=3)]
VOIGT = [[0, 5, 4], [5, 1, 3], [4, 3, 2]]


def element_matrix(poisson: float) -> Tensor:
    """A unit cube of unit modulus, by Gauss quadrature. Its rows are [component][corner]."""
    shear = 1 / (2 * (1 + poisson))
    law = torch.diag(torch.tensor([2 * shear] * 3 + [shear] * 3, dtype=torch.float64))
    law[:3, :3] += 2 * shear * poisson / (1 - 2 * poisson)
    signs = 2 * torch.tensor(CORNERS, dtype=torch.float64) - 1
    matrix = torch.zeros(24, 24, dtype=torch.float64)
    for point in signs / 3**0.5:
        factors = (1 + signs * point) / 2
        gradients = signs * factors.prod(1, keepdim=True) / factors
        strain = torch.zeros(6, 3, 8, dtype=torch.float64)
        for component, axis in itertools.product(range(3), repeat=2):
            strain[VOIGT[component][axis], component] = gradients[:, axis]
        matrix += strain.reshape(6, 24).T @ law @ strain.reshape(6, 24) / 8
    return matrix


def plain_product(size: int, like: Tensor) -> Callable[[Tensor, Tensor], Tensor]:
    """Gather, multiply by the element matrix, scatter-add."""
    matrix = element_matrix(0.3).to(like)
    numbers = torch.arange((size + 1) ** 3, device=like.device).reshape(3 * [size + 1])
    nodes = torch.cat([numbers[z : z + size, y : y + size, x : x + size].flatten() for x, y, z in CORNERS])

    def product(u: Tensor, young: Tensor) -> Tensor:
        flat = u.flatten(2)
        corners = flat.index_select(2, nodes).reshape(len(u), -1, 24, size**3)
        forces = (matrix @ corners) * young.reshape(len(u), 1, 1, -1)
        return torch.zeros_like(flat).index_add_(2, nodes, forces.reshape(*u.shape[:2], -1)).reshape(u.shape)

    return product


def seconds(work: Callable[[], object], calls: int, device: str) -> float:
    """The time of a call: the median of five rounds, after one to warm up."""
    rounds = []
    for _ in range(6):
        start = time.perf_counter()
        for _ in range(calls):
            work()
        if device == "cuda":
            torch.cuda.synchronize()
        rounds.append((time.perf_counter() - start) / calls)
    return statistics.median(rounds[1:])


def time_product(
    product: Callable[[Tensor, Tensor], Tensor], u: Tensor, young: Tensor, v: Tensor
) -> tuple[list[float], list[Tensor]]:
    """The seconds forward and backward, and the forces with both gradients."""
    forces = product(u, young)

    def backward() -> list[Tensor]:
        return list(torch.autograd.grad(forces, (u, young), v, retain_graph=True))

    times = [seconds(work, 20, u.device.type) for work in (lambda: product(u, young), backward)]
    return times, [forces, *backward()]


def compare_products(images: int, size: int, device: str) -> None:
    young = torch.rand(images, *3 * [size], device=device, requires_grad=True)
    u = torch.randn(images, 18, *3 * [size + 1], device=device, requires_grad=True)
    v = torch.randn_like(u)
    ours, found = time_product(feconv.torch.apply, u, young, v)
    plain, expected = time_product(plain_product(size, u), u, young, v)
    torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-4)
    print(f"K u for {images} images of {size}^3 x 6 cases, in float32")
    for name, mine, other in zip(("forward", "backward"), ours, plain, strict=True):
        print(f"  {name:8}  {1e3 * mine:.3f} ms, plain PyTorch {1e3 * other:.3f} ms: {other / mine:.1f} x")


def random_cells(count: int, size: int, device: str) -> Tensor:
    """Periodic, half solid and half void, with features about a quarter of the cell across."""
    waves = torch.fft.fftfreq(size, 1 / size, device=device) ** 2
    smoothing = torch.exp(-(waves[:, None, None] + waves[:, None] + waves) / 8)
    noise = torch.fft.fftn(torch.randn(count, *3 * [size], device=device), dim=(1, 2, 3))
    field = torch.fft.ifftn(noise * smoothing, dim=(1, 2, 3)).real
    return (field > field.flatten(1).median(1).values[:, None, None, None]).float()


def time_homogenization(count: int, size: int, device: str) -> None:
    solid = random_cells(count, size, device)
    feconv.torch.homogenize(solid[:1])
    print(f"Homogenization of {count} cells of {size}^3, with gradients")
    for name, young in (("solid and void", solid), ("contrast of 10", 1 + 9 * solid)):
        start = time.perf_counter()
        feconv.torch.homogenize(young.requires_grad_()).sum().backward()
        if device == "cuda":
            torch.cuda.synchronize()
        print(f"  {name}  {time.perf_counter() - start:.2f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--size", type=int, default=40, help="voxels along an edge")
    parser.add_argument("--images", type=int, default=32, help="in a product")
    parser.add_argument("--cells", type=int, default=256, help="to homogenize")
    options = parser.parse_args()
    torch.manual_seed(0)
    compare_products(options.images, options.size, options.device)
    time_homogenization(options.cells, options.size, options.device)

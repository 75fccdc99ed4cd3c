import os
import signal
import threading
from functools import partial
from typing import Any

import numpy as np
import pytest
from numpy.testing import assert_allclose
from reference import homogenized, isotropic, node_shape

pytest.importorskip("torch")

import design_cell
import torch
import torch_operator

import feconv
from feconv.torch import apply, conductivity, homogenize

gpu_only = pytest.mark.parametrize("device", ["cuda"], indirect=True)


def random(device: str, *shape: int) -> Any:
    values = np.random.default_rng(shape).uniform(0.2, 2, shape)
    return torch.tensor(values, device=device, requires_grad=True)


@pytest.mark.parametrize(("spacing", "periodic"), [(0.5, (False,) * 3), ((1, 2, 0.7), (True, False, True))])
def test_apply_has_true_gradients(device: str, spacing: Any, periodic: tuple[bool, ...]) -> None:
    inputs = random(device, 2, 6, *node_shape((2, 1, 3), periodic)), random(device, 2, 2, 1, 3)
    product = partial(apply, poisson=0.2, spacing=spacing, periodic=periodic)
    assert torch.autograd.gradcheck(product, inputs)
    assert torch.autograd.gradgradcheck(product, inputs, fast_mode=True)


@pytest.mark.parametrize("young_type", [torch.float32, torch.float64])
def test_apply_equals_plain_pytorch_in_float(device: str, young_type: Any) -> None:
    u, young = random(device, 3, 6, 10, 10, 10), random(device, 3, 9, 9, 9)
    found = apply(u.float(), young.to(young_type)).double()
    expected = torch_operator.plain_product(9, u)(u, young)
    answers = [(forces, *torch.autograd.grad((forces**2).sum(), (u, young))) for forces in (found, expected)]
    torch.testing.assert_close(*answers, rtol=1e-4, atol=1e-4)


@gpu_only
def test_work_keeps_its_place_in_the_callers_stream(device: str) -> None:
    u, young = random(device, 1, 3, 4, 4, 4).detach(), random(device, 1, 3, 3, 3).detach()
    expected = apply(u, young), homogenize(young)
    late_u, late_young = torch.zeros_like(u), torch.zeros_like(young)
    stream = torch.cuda.Stream()
    with torch.cuda.stream(stream):
        apply(u, young)
        torch.cuda.synchronize()
        torch.cuda._sleep(10**9)
        forces = apply(late_u.copy_(u), late_young.copy_(young))
        assert not stream.query(), "apply waited for the GPU"
        torch.testing.assert_close((forces, homogenize(late_young)), expected)


@gpu_only
def test_refuses_tensors_on_two_devices(device: str) -> None:
    with pytest.raises(feconv.InputError, match="u is on the CPU, but young is on GPU 0"):
        apply(random("cpu", 1, 3, 2, 2, 2), random(device, 1, 1, 1, 1))


@pytest.mark.parametrize(("dtype", "error"), [(torch.float64, 1e-9), (torch.float32, 1e-6)])
@pytest.mark.parametrize("unit", [1e-20, 1, 1e11])
def test_homogenize_equals_a_direct_solution(device: str, dtype: Any, error: float, unit: float) -> None:
    young = random("cpu", 11, 3, 4, 5).detach().numpy()
    young[1:, 1, :2, 2:] = 0
    expected = [homogenized(image, 0.27) for image in young[:3]]
    found = homogenize(torch.tensor(unit * young, dtype=dtype, device=device), 0.27)
    assert (found.shape, found.dtype, found.device.type) == ((11, 6, 6), dtype, device)
    assert_allclose(found[:3].cpu().double() / unit, expected, rtol=0, atol=error)


def test_homogenize_has_true_gradients(device: str) -> None:
    assert torch.autograd.gradcheck(homogenize, random(device, 2, 2, 2, 3))


@pytest.mark.parametrize("element", ["bbar", "hybrid"])
def test_other_elements_have_their_own_values_and_gradients(device: str, element: Any) -> None:
    young = random(device, 1, 2, 2, 3)
    expected = homogenized(young[0].detach().cpu().numpy(), 0.3, element)
    assert_allclose(homogenize(young, element=element)[0].detach().cpu(), expected, rtol=0, atol=1e-9)
    assert torch.autograd.gradcheck(partial(homogenize, element=element), young)
    assert torch.autograd.gradcheck(partial(apply, element=element), (random(device, 1, 3, 3, 3, 4), young))


def test_voids_and_loose_pieces_add_nothing(device: str) -> None:
    young = torch.zeros(3, 6, 6, 6, dtype=torch.float64, device=device)
    young[1:, 3, 3, 3] = 5
    young[2, 0] = 2
    stiffness = homogenize(young.requires_grad_())
    assert not stiffness[:2].any()
    # A sheet is in plane stress.
    in_plane = np.ix_([0, 1, 5], [0, 1, 5])
    sheet = np.zeros((6, 6))
    sheet[in_plane] = np.linalg.inv(np.linalg.inv(isotropic(2, 0.3))[in_plane]) / 6
    assert_allclose(stiffness[2].detach().cpu(), sheet, atol=1e-10)
    (gradient,) = torch.autograd.grad(stiffness[:, 0, 0].sum(), young)
    assert_allclose(gradient.cpu(), (young == 2).cpu().numpy() * sheet[0, 0] / (2 * 36), atol=1e-8)


def test_homogenize_names_what_is_wrong(device: str) -> None:
    young = random(device, 4, 8, 8, 8)
    with pytest.raises(feconv.NotConverged, match=r"image \d did not converge"):
        homogenize(young, max_iterations=1)
    with pytest.raises(feconv.InputError, match="tolerance"):
        homogenize(young, tolerance=0)
    with pytest.raises(TypeError, match="float32 or float64"):
        homogenize(young.half())
    with pytest.raises(TypeError, match="torch.Tensor"):
        homogenize(np.ones((1, 2, 2, 2)))
    for wrong in (-1, np.nan, np.inf):
        young.data[2, 1, 1, 1] = wrong
        with pytest.raises(feconv.InputError, match=f"image 2 holds {wrong}"):
            homogenize(young)


def test_ctrl_c_stops_a_batch() -> None:
    young = torch.rand(3000, 12, 12, 12)
    # Were the batch to go on, it would reach this.
    young[-1] = -1
    threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt) as caught:
        homogenize(young)
    assert caught.value.__context__ is None


def test_the_designed_cell_comes_near_the_bound(device: str) -> None:
    cell = design_cell.design(12, 0.5, 8, device)
    assert float(cell.mean()) == pytest.approx(0.5, abs=0.03)
    assert 0.9 < float(design_cell.bulk_modulus(cell)) / design_cell.hashin_shtrikman(float(cell.mean())) < 1


def test_conductivity_of_layers_and_its_gradient_are_the_closed_forms(device: str) -> None:
    layers = random(device, 2, 5, 1, 1)
    found = conductivity(layers.expand(2, 5, 3, 4), tolerance=1e-10)
    along, across = layers.mean((1, 2, 3)), 1 / (1 / layers).mean((1, 2, 3))
    exact = torch.diag_embed(torch.stack([along, along, across], 1))
    weights = random(device, 2, 3, 3).detach()
    torch.testing.assert_close(
        *[(k, *torch.autograd.grad((weights * k).sum(), layers)) for k in (found, exact)]
    )


def test_conductivity_has_true_gradients(device: str) -> None:
    exact = partial(conductivity, tolerance=1e-12)
    assert torch.autograd.gradcheck(exact, random(device, 1, 2, 3, 3), atol=1e-6, check_forward_ad=True)


def test_conductivity_maps_and_leaves_out_islands(device: str) -> None:
    cells = torch.zeros(2, 1, 4, 4, 4, device=device)
    cells[:, :, :, 0, 0] = 8
    cells[1, 0, 2, 2, 2] = 1
    torch.testing.assert_close(torch.vmap(conductivity)(cells)[:, 0, 2, 2], cells.new_tensor([0.5, 0.5]))
    with pytest.raises(feconv.InputError, match="conductivity must be finite and not negative"):
        conductivity(-cells[0])
    with pytest.raises(feconv.InputError, match="conductivity must have the axes"):
        conductivity(cells)


def test_conductivity_does_not_leak_through_edges(device: str) -> None:
    cell = torch.eye(2, device=device).expand(1, 3, 2, 2).clone().requires_grad_()
    found = conductivity(cell)
    torch.testing.assert_close(found[0], torch.diag(found.new_tensor([0, 0, 0.5])))
    assert not torch.autograd.grad(found[0, 0, 0], cell)[0].any()

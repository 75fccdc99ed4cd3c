"""feconv.torch under torch.func, torch.compile and autocast, beside the same functions in plain PyTorch."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pytest
from reference import element_matrix, isotropic, strain_matrices, unknowns_of

pytest.importorskip("torch")

import torch
from torch import func
from torch.autograd.functional import hessian, jacobian

import feconv
from feconv.torch import apply, homogenize

Function = Callable[..., Any]
assert_close = partial(torch.testing.assert_close, rtol=1e-6, atol=1e-7)
exact_homogenize = partial(homogenize, tolerance=1e-10)


def random(device: str, *shape: int) -> Any:
    return torch.tensor(np.random.default_rng(shape).uniform(0.2, 2, shape), device=device)


def picks_of(voxels: tuple[int, ...], nodes: tuple[int, ...]) -> Any:
    """[voxel][unknown of the image][unknown of the voxel]: 1 where the two are the same."""
    return np.array([np.eye(3 * math.prod(nodes))[:, unknowns_of(at, nodes)] for at in np.ndindex(*voxels)])


def plain_apply(u: Any, young: Any) -> Any:
    picks = picks_of(young.shape[1:], u.shape[2:])
    matrices = torch.tensor(picks @ element_matrix(0.3, [1, 1, 1]) @ picks.transpose(0, 2, 1)).to(u)
    cases = u.reshape(len(u), -1, matrices.shape[1])
    return torch.einsum("nv,vij,ncj->nci", young.flatten(1), matrices, cases).reshape(u.shape)


def plain_homogenize(young: Any) -> Any:
    """The Schur complement of the assembled matrix, with the first node held."""
    shape, size = young.shape[1:], young[0].numel()
    picks = np.delete(picks_of(shape, shape), [0, size, 2 * size], axis=1)
    law = isotropic(1, 0.3)
    matrices = picks @ element_matrix(0.3, [1, 1, 1]) @ picks.transpose(0, 2, 1)
    loads = picks @ strain_matrices([1, 1, 1]).mean(0).T @ law
    matrix, forces, mean = (
        torch.einsum("nv,vij->nij", young.flatten(1), torch.tensor(terms, device=young.device))
        for terms in (matrices, loads, np.array(size * [law]))
    )
    return (mean - forces.mT @ torch.linalg.inv(matrix) @ forces) / size


def loss(function: Function) -> Function:
    """Its weights differ from entry to entry, so that no transposition goes unseen."""

    def weighted(*inputs: Any) -> Any:
        values = function(*inputs).flatten()
        return (values.sin() * torch.arange(len(values), device=values.device)).mean()

    return weighted


def mapped(function: Function) -> Function:
    """Over a new second axis of the last input alone."""

    def over_last(*inputs: Any) -> Any:
        batch = torch.stack([inputs[-1], inputs[-1].square(), 1 + inputs[-1]], 1)
        return func.vmap(function, (*[None] * (len(inputs) - 1), 1))(*inputs[:-1], batch)

    return over_last


# Each takes a function and the numbers of all its arguments.
FIRST_ORDER: dict[str, Function] = {
    "grad": lambda f, every: func.grad(loss(f), every),
    "vmap": lambda f, every: mapped(f),
    "vmap of vmap": lambda f, every: mapped(mapped(f)),
    "vmap of grad": lambda f, every: mapped(func.grad(loss(f), every)),
    "grad of vmap": lambda f, every: func.grad(loss(mapped(f)), every),
    "grad through a constant of an inner grad": lambda f, every: func.grad(
        lambda *x: func.grad(lambda scale: scale * loss(f)(*x))(x[0].new_ones(())), every
    ),
    "jacrev": func.jacrev,
    "jacfwd": func.jacfwd,
    "jacfwd for one input": lambda f, every: func.jacfwd(f),
    "vectorised jacobian": lambda f, every: lambda *x: jacobian(f, x, vectorize=True),
    "forward jacobian": lambda f, every: lambda *x: jacobian(f, x, vectorize=True, strategy="forward-mode"),
}
SECOND_ORDER: dict[str, Function] = {
    "jacfwd of jacrev": lambda f, every: func.hessian(loss(f), every),
    "jacrev of jacrev": lambda f, every: func.jacrev(func.jacrev(loss(f), every), every),
    "jacrev of jacfwd": lambda f, every: func.jacrev(func.jacfwd(loss(f), every), every),
    "jacfwd of jacfwd": lambda f, every: func.jacfwd(func.jacfwd(loss(f), every), every),
    "vectorised hessian": lambda f, every: lambda *x: hessian(loss(f), x, vectorize=True),
}


@pytest.mark.parametrize("name", [*FIRST_ORDER, *SECOND_ORDER])
def test_transforms_of_apply(device: str, name: str) -> None:
    transform = (FIRST_ORDER | SECOND_ORDER)[name]
    inputs = random(device, 1, 3, 3, 3, 3), random(device, 1, 2, 2, 2)
    assert_close(transform(apply, (0, 1))(*inputs), transform(plain_apply, (0, 1))(*inputs))


@pytest.mark.parametrize("name", FIRST_ORDER)
def test_transforms_of_homogenize(device: str, name: str) -> None:
    transform, young = FIRST_ORDER[name], random(device, 2, 2, 2, 3)
    assert_close(transform(exact_homogenize, (0,))(young), transform(plain_homogenize, (0,))(young))


@pytest.mark.parametrize("name", SECOND_ORDER)
def test_homogenize_refuses_a_second_derivative(device: str, name: str) -> None:
    with pytest.raises(RuntimeError, match="no second derivative"):
        SECOND_ORDER[name](homogenize, (0,))(random(device, 1, 2, 2, 2))


@pytest.mark.parametrize("axes", [(0, 0), (2, None), (None, 4), (5, 1)])
def test_vmap_equals_a_loop(device: str, axes: tuple[int | None, ...]) -> None:
    batches = random(device, 4, 2, 6, 3, 3, 3), random(device, 4, 2, 2, 2, 2)
    inputs = [x[0] if axis is None else x.movedim(0, axis) for x, axis in zip(batches, axes, strict=True)]
    expected = [
        plain_apply(*[x[0 if axis is None else k] for x, axis in zip(batches, axes, strict=True)])
        for k in range(4)
    ]
    assert_close(func.vmap(apply, axes)(*inputs), torch.stack(expected))


@pytest.mark.parametrize("name", ["grad", "vmap of grad", "grad of vmap", "jacrev"])
def test_a_gradient_solves_the_cells_once(name: str) -> None:
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        FIRST_ORDER[name](homogenize, (0,))(random("cpu", 1, 2, 2, 2))
    assert [event.name for event in profile.events()].count("feconv::homogenize") == 1


def with_gradients(function: Function, *inputs: Any) -> Any:
    leaves = [x.detach().requires_grad_() for x in inputs]
    value = function(*leaves)
    return value, *torch.autograd.grad(value, leaves)


def compiled(function: Function) -> Any:
    """This back end traces both passes as the default one does, and generates no code."""
    torch.compiler.reset()
    return torch.compile(function, fullgraph=True, backend="aot_eager")


def test_compiles_into_one_graph(device: str) -> None:
    def total(product: Function, cells: Function, u: Any, young: Any) -> Any:
        return loss(product)(u, young.square()) + loss(cells)(young)

    function = compiled(partial(total, apply, exact_homogenize))
    inputs = random(device, 2, 6, 3, 3, 3), random(device, 2, 2, 2, 2)
    expected = with_gradients(partial(total, plain_apply, plain_homogenize), *inputs)
    assert_close(with_gradients(function, *inputs), expected)


def test_one_graph_serves_batches_of_any_size(device: str) -> None:
    function = compiled(lambda u, young: (apply(u, young), exact_homogenize(young)))
    first = random(device, 2, 3, 3, 3, 3), random(device, 2, 2, 2, 2)
    for tensor in first:
        torch._dynamo.mark_dynamic(tensor, 0)  # The compiler fails if the graph comes to depend on the size.
    for u, young in (first, (random(device, 5, 3, 3, 3, 3), random(device, 5, 2, 2, 2))):
        assert_close(function(u, young), (plain_apply(u, young), plain_homogenize(young)))


def test_compiles_settings_and_transforms(device: str) -> None:
    u, young = random(device, 1, 3, 2, 3, 2), random(device, 1, 2, 2, 2)

    def gradients(poisson: float) -> Any:
        product = partial(apply, poisson=poisson, spacing=(1, 2, 0.5), periodic=[True, False, True])
        return func.vmap(func.grad(lambda moduli: (u * product(u, moduli)).sum()))(young[None])

    function = compiled(gradients)
    for poisson in (0.1, 0.4):
        assert_close(function(poisson), gradients(poisson))
    with pytest.raises(feconv.InputError, match="u must have the shape"):
        compiled(apply)(u, young)


def test_an_exported_graph_has_gradients(device: str) -> None:
    class Energy(torch.nn.Module):  # type: ignore[misc]
        def forward(self, u: Any, young: Any) -> Any:
            return (u * apply(u, young)).sum()

    inputs = random(device, 1, 3, 3, 3, 3), random(device, 1, 2, 2, 2)
    exported = torch.export.export(Energy(), inputs, strict=False).module()
    expected = with_gradients(lambda u, young: (u * plain_apply(u, young)).sum(), *inputs)
    assert_close(with_gradients(exported, *inputs), expected)


def test_the_operators_keep_pytorchs_rules(device: str) -> None:
    u, young = random(device, 2, 3, 2, 2, 3).requires_grad_(), random(device, 2, 2, 3, 2).mT.requires_grad_()
    settings = 0.3, [1.0] * 3, [True] * 3, "full"
    checks = "test_schema", "test_autograd_registration", "test_faketensor"
    for operator, inputs in [
        (torch.ops.feconv.product, (u, young)),
        (torch.ops.feconv.voxel_work, (u, 2 * u.detach(), young)),
        (torch.ops.feconv.homogenize, (young, True, 1e-6, 100)),
        (torch.ops.feconv.homogenize, (young, False, 1e-6, 100)),
    ]:
        outcomes = torch.library.opcheck(operator, (*inputs, *settings), test_utils=checks)
        assert set(outcomes.values()) == {"SUCCESS"}


@pytest.mark.parametrize("narrow", [torch.float16, torch.bfloat16])
def test_autocast_works_in_float32(device: str, narrow: Any) -> None:
    u, young = random(device, 2, 3, 3, 3, 3).to(narrow), random(device, 2, 2, 2, 2).to(narrow)
    with torch.autocast(device, narrow):
        found = apply(u, young), homogenize(young)
        assert apply(u.double(), young).dtype == torch.float64
    expected = plain_apply(u.double(), young.double()), plain_homogenize(young.double())
    assert_close(found, tuple(x.float() for x in expected), atol=1e-5)


@pytest.mark.parametrize("prepare", [lambda function: function, compiled], ids=["eager", "compiled"])
def test_a_network_trains_under_autocast(device: str, prepare: Function) -> None:
    u, features = random(device, 2, 3, 3, 3, 3).float(), random(device, 2, 2, 2, 2, 4).float()

    def step(weights: Any) -> Any:
        with torch.autocast(device, torch.bfloat16):
            young = features @ weights
            return (u * apply(u, young[..., 0])).sum() + homogenize(young[..., 1]).sum()

    def plain_step(weights: Any) -> Any:
        young = (features @ weights).double()
        return (
            (u * plain_apply(u.double(), young[..., 0])).sum() + plain_homogenize(young[..., 1]).sum()
        ).float()

    weights = random(device, 4, 2).float()
    assert_close(with_gradients(prepare(step), weights), with_gradients(plain_step, weights), rtol=2e-2)

"""How the custom operators are differentiated, backwards and forwards, and how they are batched.

These are autograd.Functions, since torch.func refuses the derivative that an operator registers for itself.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from . import _torch_operators as operators


def _as_more_images(function: Callable[..., Any], size: int, axes: Sequence[Any], *arguments: Any) -> Any:
    """Calls the function once for a whole vmap of that size, whose axis joins that of the images."""
    joined = list(arguments)
    for index, (tensor, axis) in enumerate(zip(arguments, axes, strict=True)):
        if isinstance(tensor, Tensor):
            batch = tensor.expand(size, *tensor.shape) if axis is None else tensor.movedim(axis, 0)
            leading, joined[index] = batch.shape[:2], batch.flatten(0, 1)
    results = function(*joined)
    if isinstance(results, Tensor):
        return results.unflatten(0, leading), 0
    return tuple(result.unflatten(0, leading) for result in results), (0,) * len(results)


def _save(ctx: Any, tensors: Sequence[Tensor], settings: Sequence[Any]) -> None:
    ctx.save_for_backward(*tensors)
    ctx.save_for_forward(*tensors)
    ctx.settings = settings


def _for_all_inputs(ctx: Any, *gradients: Tensor | None) -> tuple[Tensor | None, ...]:
    return *gradients, *[None] * len(ctx.settings)


class _Sum(torch.autograd.Function):
    """Within a rule for forward mode, a plain sum would lose the tangents of an enclosing torch.func.jvp."""

    generate_vmap_rule = True

    @staticmethod
    def forward(first: Tensor, second: Tensor) -> Tensor:
        return first + second

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Tensor) -> None:
        """A sum's derivatives need neither of its terms."""

    @staticmethod
    def backward(ctx: Any, weights: Tensor) -> tuple[Tensor, Tensor]:
        return weights, weights

    @staticmethod
    def jvp(ctx: Any, first: Tensor, second: Tensor) -> Any:
        return _Sum.apply(first, second)


class Product(torch.autograd.Function):
    """K(young) u. K is symmetric, so the gradient for u is the same product."""

    @staticmethod
    def forward(*inputs: Any) -> Any:
        return operators.product(*inputs)

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Tensor) -> None:
        _save(ctx, inputs[:2], inputs[2:])

    @staticmethod
    def backward(ctx: Any, v: Tensor) -> tuple[Tensor | None, ...]:
        u, young = ctx.saved_tensors
        v = v.contiguous()
        return _for_all_inputs(
            ctx,
            Product.apply(v, young, *ctx.settings) if ctx.needs_input_grad[0] else None,
            _VoxelWork.apply(u, v, young.detach(), *ctx.settings) if ctx.needs_input_grad[1] else None,
        )

    @staticmethod
    def jvp(ctx: Any, u_tangent: Tensor, young_tangent: Tensor, *_: None) -> Any:
        u, young = ctx.saved_tensors
        return _Sum.apply(
            Product.apply(u_tangent, young, *ctx.settings), Product.apply(u, young_tangent, *ctx.settings)
        )

    @staticmethod
    def vmap(info: Any, axes: Sequence[Any], *inputs: Any) -> Any:
        return _as_more_images(Product.apply, info.batch_size, axes, *inputs)


class _VoxelWork(torch.autograd.Function):
    @staticmethod
    def forward(*inputs: Any) -> Any:
        return operators.voxel_work(*inputs)

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Tensor) -> None:
        _save(ctx, inputs[:3], inputs[3:])

    @staticmethod
    def backward(ctx: Any, weights: Tensor) -> tuple[Tensor | None, ...]:
        u, v, _ = ctx.saved_tensors
        return _for_all_inputs(
            ctx, Product.apply(v, weights, *ctx.settings), Product.apply(u, weights, *ctx.settings), None
        )

    @staticmethod
    def jvp(ctx: Any, u_tangent: Tensor, v_tangent: Tensor, *_: Any) -> Any:
        u, v, young = ctx.saved_tensors
        return _Sum.apply(
            _VoxelWork.apply(u_tangent, v, young, *ctx.settings),
            _VoxelWork.apply(u, v_tangent, young, *ctx.settings),
        )

    @staticmethod
    def vmap(info: Any, axes: Sequence[Any], *inputs: Any) -> Any:
        return _as_more_images(_VoxelWork.apply, info.batch_size, axes, *inputs)


def solve_cells(rules: Any, young: Tensor, *settings: Any, wanted: bool = False) -> Any:
    """The effective tensor and its derivatives, which are kept if a backward pass may follow."""
    backwards = torch.is_grad_enabled() and young.requires_grad
    return rules.apply(young, wanted or backwards, *settings)


def _cell_rules(operator: Any, size: int) -> Any:
    """For the operator that gives a cell's tensor of that size."""
    triangle = operators.upper_triangle(size)

    class Rules(torch.autograd.Function):
        """Keeps the derivatives of the tensor's upper triangle, which the solutions give for free."""

        @staticmethod
        def forward(*inputs: Any) -> Any:
            return operator(*inputs)

        @staticmethod
        def setup_context(ctx: Any, inputs: Any, output: tuple[Tensor, Tensor]) -> None:
            _save(ctx, (inputs[0], output[1]), inputs[1:])
            ctx.mark_non_differentiable(output[1])
            ctx.set_materialize_grads(False)

        @staticmethod
        def _derivatives(ctx: Any) -> Any:
            young, derivatives = ctx.saved_tensors
            kept, *settings = ctx.settings
            if not kept:  # Forward mode gives no notice, nor does an enclosing torch.func.grad.
                _, derivatives = Rules.apply(young.detach(), True, *settings)
            return _LastDerivative.apply(derivatives, young).unbind(1)

        @staticmethod
        def backward(ctx: Any, weights: Tensor | None, _: None) -> tuple[Tensor | None, ...]:
            if weights is None:
                return _for_all_inputs(ctx, None)
            folded = (weights.triu() + weights.tril(-1).mT).reshape(-1, size * size, 1, 1, 1).unbind(1)
            gradient = weights.new_zeros(())
            # Not a matrix product, which PyTorch may be set to round to fewer digits.
            for (row, column), derivative in zip(triangle, Rules._derivatives(ctx), strict=True):
                gradient = torch.addcmul(gradient, derivative, folded[size * row + column])
            return _for_all_inputs(ctx, gradient)

        @staticmethod
        def jvp(ctx: Any, tangent: Tensor, *_: None) -> tuple[Tensor, None]:
            changes = [(derivative * tangent).sum((1, 2, 3)) for derivative in Rules._derivatives(ctx)]
            entries = [
                changes[triangle.index((min(i, j), max(i, j)))] for i in range(size) for j in range(size)
            ]
            return torch.stack(entries, 1).reshape(-1, size, size), None

        @staticmethod
        def vmap(info: Any, axes: Sequence[Any], *inputs: Any) -> Any:
            def solve(young: Tensor, wanted: bool, *settings: Any) -> Any:
                return solve_cells(Rules, young, *settings, wanted=wanted)

            return _as_more_images(solve, info.batch_size, axes, *inputs)

    return Rules


Homogenization = _cell_rules(operators.homogenize, 6)
Conduction = _cell_rules(operators.conduct, 3)


class _LastDerivative(torch.autograd.Function):
    """Hands the derivatives on, and refuses to differentiate them. They would else pass for constants."""

    generate_vmap_rule = True

    @staticmethod
    def forward(derivatives: Tensor, young: Tensor) -> Tensor:
        return derivatives.view_as(derivatives)

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Tensor) -> None:
        """A refusal needs nothing."""

    @staticmethod
    def backward(ctx: Any, *_: Any) -> None:
        raise RuntimeError("feconv.torch has no second derivative of a cell's stiffness or conductivity")

    jvp = backward


# For graphs that hold the bare operators, as torch.export's do.
for _operator, _rules in (
    (operators.product, Product),
    (operators.voxel_work, _VoxelWork),
    (operators.homogenize, Homogenization),
    (operators.conduct, Conduction),
):
    torch.library.register_autograd(_operator, _rules.backward, setup_context=_rules.setup_context)

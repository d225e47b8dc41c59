"""Differentiable kernels as functions of PyTorch."""

from typing import Any

import torch

from ._errors import ArgumentError
from ._interface import Part
from ._kernel import Kernel

__all__ = ["function"]


def _values_of(part: Part) -> Part:
    return part.members["values"]


def function(kernel: Kernel) -> type[torch.autograd.Function]:
    """Returns a `torch.autograd.Function` for a `[Differentiable]` kernel.

    Its `apply` takes the kernel's arguments, and returns a new tensor for each `DiffOutput`. The argument for a
    `DiffOutput` is its shape, which by default is that of the first `DiffInput`.
    """
    interface, derivative = kernel._interface, kernel.backward
    buffers = {name: _values_of(part) for name, part in interface.parts.items() if part.has_gradients}
    outputs = [name for name, part in buffers.items() if part.parameter and part.parameter.writes]
    inputs = [name for name in buffers if name not in outputs]
    if not inputs or not outputs:
        raise ArgumentError(f"{interface.entry} needs a DiffInput and a DiffOutput among its parameters")

    class Function(torch.autograd.Function):  # type: ignore[misc]
        @classmethod
        def apply(cls, /, *positional: Any, **named: Any) -> Any:
            given = interface.sort(positional, named)
            for name in inputs:
                if not isinstance(given.get(name), torch.Tensor):
                    raise ArgumentError(f'parameter "{name}" of {interface.entry} takes a torch.Tensor')
            tensors = {name: given.pop(name) for name in list(given) if isinstance(given[name], torch.Tensor)}
            for name, tensor in tensors.items():
                if name in outputs:
                    raise ArgumentError(f'parameter "{name}" of {interface.entry} takes the shape of the output')
                if name not in inputs and tensor.requires_grad:
                    raise ArgumentError(
                        f'parameter "{name}" of {interface.entry} needs a gradient, but is no DiffInput'
                    )
            return super().apply(given, list(tensors), *tensors.values())

        @staticmethod
        def forward(context: Any, others: dict[str, Any], names: list[str], *tensors: torch.Tensor) -> Any:
            given = {name: each.contiguous() if name in inputs else each for name, each in zip(names, tensors)}
            first = given[inputs[0]]
            made = {
                name: first.new_zeros(others.get(name, first.shape), dtype=getattr(torch, str(buffers[name].dtype)))
                for name in outputs
            }
            kernel(**(others | given | made))
            context.others, context.names = others, names
            context.save_for_backward(*given.values())
            return made[outputs[0]] if len(outputs) == 1 else tuple(made.values())

        @staticmethod
        @torch.autograd.function.once_differentiable  # type: ignore[untyped-decorator]
        def backward(context: Any, *incoming: torch.Tensor) -> Any:
            given = dict(zip(context.names, context.saved_tensors))
            gradients = {name: torch.zeros_like(given[name]) for name in inputs}
            # The derivative writes both halves of an output, and neither may be PyTorch's.
            used_up = [each.clone(memory_format=torch.contiguous_format) for each in incoming]
            pairs = {name: (given[name], gradients[name]) for name in inputs}
            pairs |= {name: (torch.empty_like(each), each) for name, each in zip(outputs, used_up)}
            derivative(**(context.others | given | pairs))
            return None, None, *(gradients.get(name) for name in context.names)

    Function.__name__ = Function.__qualname__ = interface.entry
    return Function

"""Tells apart the tensors that autograd computed. A snapshot never holds their graphs."""

from __future__ import annotations

import functools
from typing import Any

import torch

REFUSAL = (
    "is in an autograd graph that backward() can still run through, and a snapshot cannot hold a "
    "graph. Keep tensor.detach() instead, compute it under torch.no_grad(), or save after "
    "backward()"
)


def viewed_leaf(tensor: Any) -> Any:
    """The parameter, or other leaf, of which the tensor is just a view; else None."""
    node = tensor.grad_fn
    while node is not None and len(node.next_functions) == 1 and not _is_custom(node):
        node = node.next_functions[0][0]
    leaf = getattr(node, "variable", None)
    if leaf is None or (leaf.dtype, leaf.is_conj()) != (tensor.dtype, tensor.is_conj()):
        return None
    is_dense = tensor.layout == leaf.layout == torch.strided
    return leaf if is_dense and leaf.untyped_storage() is tensor.untyped_storage() else None


def is_in_live_graph(tensor: Any) -> bool:
    """False once backward() has freed what the graph needs: then only the values matter."""
    if tensor.grad_fn is None or viewed_leaf(tensor) is not None:
        return False
    pending, seen = [tensor.grad_fn], set()
    for node in pending:
        if node is not None and node not in seen:
            if _is_spent(node):
                return False
            seen.add(node)
            pending += (each for each, _ in node.next_functions)
    return True


def _is_spent(node: Any) -> bool:
    try:
        for name in ("saved_tensors",) if _is_custom(node) else _saved_names(node.__class__):
            getattr(node, name)
    except RuntimeError:
        return True
    return False


def _is_custom(node: Any) -> bool:
    return isinstance(node, torch.autograd.function.BackwardCFunction)


@functools.cache
def _saved_names(cls: Any) -> list[str]:
    """torch's notes on autograd describe these attributes."""
    return [name for name in dir(cls) if name.startswith("_saved_")]

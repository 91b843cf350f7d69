"""Sparse and quantized tensors, taken apart into dense ones and put together again."""

from __future__ import annotations

from typing import Any

from simsnap.model.errors import UnsupportedError

import torch

_BY_ROWS = (torch.sparse_csr, torch.sparse_bsr)
_BY_COLUMNS = (torch.sparse_csc, torch.sparse_bsc)
_PER_TENSOR = (torch.per_tensor_affine, torch.per_tensor_symmetric)


def parts_of(tensor: Any) -> dict[str, Any]:
    """Those of a sparse tensor share its memory."""
    parts = {"layout": tensor.layout, "shape": tuple(tensor.shape)}
    if tensor.is_quantized:
        parts |= {"dtype": tensor.dtype, "values": tensor.int_repr().contiguous()}
        if tensor.qscheme() in _PER_TENSOR:
            return parts | {"quantizer": (tensor.q_scale(), tensor.q_zero_point())}
        scales, zeros = tensor.q_per_channel_scales(), tensor.q_per_channel_zero_points()
        return parts | {"quantizer": (scales, zeros, tensor.q_per_channel_axis())}
    if tensor.layout == torch.sparse_coo:
        # torch's manual names these two for a tensor that is not coalesced.
        stored = {"indices": tensor._indices(), "values": tensor._values()}
        return parts | stored | {"is coalesced": tensor.is_coalesced()}
    if tensor.layout in _BY_ROWS:
        starts, indices = tensor.crow_indices(), tensor.col_indices()
    elif tensor.layout in _BY_COLUMNS:
        starts, indices = tensor.ccol_indices(), tensor.row_indices()
    else:
        raise UnsupportedError(f"a tensor of layout {tensor.layout} cannot be captured")
    return parts | {"starts": starts, "indices": indices, "values": tensor.values()}


def from_parts(parts: dict[str, Any], *, check: bool) -> Any:
    """With `check`, indices that would lead torch outside the tensor are refused."""
    shape, values = parts["shape"], parts["values"]
    if "quantizer" in parts:
        return _quantized(shape, parts["dtype"], parts["quantizer"], values)
    if parts["layout"] == torch.sparse_coo:
        options = {"is_coalesced": parts["is coalesced"], "check_invariants": check}
        return torch.sparse_coo_tensor(parts["indices"], values, shape, **options)
    options = {"layout": parts["layout"], "check_invariants": check}
    return torch.sparse_compressed_tensor(
        parts["starts"], parts["indices"], values, shape, **options
    )


def assign(tensor: Any, made: Any) -> None:
    """Give `tensor` the contents of `made`, which is of the same layout."""
    if made.layout in (*_BY_ROWS, *_BY_COLUMNS):
        tensor.resize_as_sparse_(made).copy_(made)
    else:
        tensor.data = made


def _quantized(shape: Any, dtype: Any, quantizer: tuple[Any, ...], values: Any) -> Any:
    quantize = torch.quantize_per_tensor if len(quantizer) == 2 else torch.quantize_per_channel
    made = quantize(
        torch.zeros(shape, dtype=torch.float32, device=values.device), *quantizer, dtype
    )
    stored = torch.empty(0, dtype=values.dtype, device=values.device).set_(made.untyped_storage())
    # The dtypes of less than a byte leave the end of their storage unused.
    stored[: values.numel()] = values.flatten()
    return made

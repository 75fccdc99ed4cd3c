"""What DLPack leaves to each array library: how to make an array, and which stream is current."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

import numpy as np

_DLPACK_CUDA = 2
# DLPack's names for "order nothing" and for CUDA's default stream.
_NO_STREAM = -1
_DEFAULT_STREAM = 1


def _is_from(library: str, kind: str, array: object) -> ModuleType | None:
    module = sys.modules.get(library)
    return module if module and isinstance(array, getattr(module, kind)) else None


def exported(name: str, array: Any) -> object:
    """What the native module takes: the array's own memory if it is contiguous, or else a copy."""
    if isinstance(array, np.ndarray):
        if array.dtype not in (np.float32, np.float64):
            raise TypeError(f"{name} must be float32 or float64, not {array.dtype}")
        return np.require(array, requirements=["C_CONTIGUOUS", "ALIGNED"])
    if torch := _is_from("torch", "Tensor", array):
        return torch.utils.dlpack.to_dlpack(array.detach().resolve_neg().contiguous())
    if cupy := _is_from("cupy", "ndarray", array):
        return cupy.ascontiguousarray(array).__dlpack__(stream=_NO_STREAM)
    if not hasattr(array, "__dlpack__"):
        raise TypeError(
            f"{name} must be an array of NumPy's or one with DLPack, not a {type(array).__name__}"
        )
    on_gpu = array.__dlpack_device__()[0] == _DLPACK_CUDA
    return array.__dlpack__(stream=_DEFAULT_STREAM if on_gpu else None)


def empty_like(array: Any) -> Any:
    """A contiguous array from the same library."""
    if isinstance(array, np.ndarray):
        return np.empty(array.shape, array.dtype)
    if _is_from("torch", "Tensor", array):
        return array.new_empty(array.shape)
    if cupy := _is_from("cupy", "ndarray", array):
        return cupy.empty(array.shape, array.dtype)
    raise TypeError(f"feconv cannot make a {type(array).__name__}. Give it one to fill, as out")


def is_contiguous(array: Any) -> bool:
    """Whether `exported` hands over the array itself."""
    if _is_from("torch", "Tensor", array):
        return bool(array.is_contiguous())
    if isinstance(array, np.ndarray):
        return array.flags.carray
    return not _is_from("cupy", "ndarray", array) or bool(array.flags.c_contiguous)


@contextmanager
def current_stream(array: Any) -> Iterator[int]:
    """Makes the array's GPU the current one for a while, and gives the stream that its library is on."""
    if (torch := _is_from("torch", "Tensor", array)) and array.is_cuda:
        with torch.cuda.device(array.device):
            yield torch.cuda.current_stream().cuda_stream
    elif cupy := _is_from("cupy", "ndarray", array):
        with array.device:
            yield cupy.cuda.get_current_stream().ptr
    else:
        yield 0

"""Where an array lives, and the few things that its library is asked to do."""

from __future__ import annotations

import functools
import sys
from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = Any
"""A NumPy, PyTorch or CuPy array. Only NumPy is imported, so the others cannot be named."""


class Place:
    """Host memory, through NumPy. Each subclass is one library on one GPU."""

    on_gpu = False

    def __init__(self, library: Any = np, index: int = -1) -> None:
        self.library = library
        self.index = index
        self.device = f"cuda:{index}" if self.on_gpu else "cpu"

    def stream(self) -> int:
        """The handle of the library's current stream."""
        return 0

    def address(self, array: Array) -> int:
        return int(array.ctypes.data)

    def is_packed(self, array: Array) -> bool:
        return bool(array.flags.c_contiguous)

    def strides(self, array: Array) -> tuple[int, ...]:
        """In bytes."""
        return tuple(array.strides)

    def empty(self, shape: tuple[int, ...], dtype: str) -> Array:
        return np.empty(shape, dtype)

    def zeros(self, shape: tuple[int, ...], dtype: str) -> Array:
        return np.zeros(shape, dtype)

    def packed(self, array: Array, dtype: str) -> Array:
        """The array with this type and no gaps, here; a copy only if need be."""
        return np.require(array, dtype, ["C", "ALIGNED"])

    def view(self, array: Array, dtype: str) -> Array:
        return array.view(dtype)

    def detached(self, array: Array) -> Array:
        """The array in a form that pickles as its own elements alone."""
        return array

    def to_numpy(self, array: Array) -> Array:
        return array


class _Torch(Place):
    on_gpu = True

    @functools.cached_property
    def _device(self) -> Any:
        return self.library.device(self.device)

    @functools.cache  # noqa: B019 (a place lasts as long as the process)
    def _empty_of(self, dtype: str) -> Array:
        """Its `new_empty` is quicker than naming a type and a device."""
        return self.library.empty(0, dtype=getattr(self.library, dtype), device=self._device)

    def stream(self) -> int:
        # What Triton calls too: `cuda.current_stream` takes as long as a kernel's launch.
        return int(self.library._C._cuda_getCurrentRawStream(self.index))

    def address(self, array: Array) -> int:
        return int(array.data_ptr())

    def is_packed(self, array: Array) -> bool:
        return bool(array.is_contiguous())

    def strides(self, array: Array) -> tuple[int, ...]:
        size = array.element_size()
        return tuple([stride * size for stride in array.stride()])

    def empty(self, shape: tuple[int, ...], dtype: str) -> Array:
        return self._empty_of(dtype).new_empty(*shape)

    def zeros(self, shape: tuple[int, ...], dtype: str) -> Array:
        return self.empty(shape, dtype).zero_()

    def packed(self, array: Array, dtype: str) -> Array:
        tensor = self.library.as_tensor(array).detach()
        return tensor.to(self._device, getattr(self.library, dtype)).contiguous()

    def view(self, array: Array, dtype: str) -> Array:
        return array.view(getattr(self.library, dtype))

    def detached(self, array: Array) -> Array:
        return array.clone()

    def to_numpy(self, array: Array) -> Array:
        return array.numpy(force=True)


class _Cupy(Place):
    on_gpu = True

    def stream(self) -> int:
        if self.library.cuda.runtime.getDevice() == self.index:
            return int(self.library.cuda.get_current_stream().ptr)
        with self.library.cuda.Device(self.index):  # CuPy 12 cannot be asked for another device's.
            return self.stream()

    def address(self, array: Array) -> int:
        return int(array.data.ptr)

    def empty(self, shape: tuple[int, ...], dtype: str) -> Array:
        if self.library.cuda.runtime.getDevice() == self.index:
            return self.library.ndarray(shape, dtype)
        with self.library.cuda.Device(self.index):
            return self.empty(shape, dtype)

    def zeros(self, shape: tuple[int, ...], dtype: str) -> Array:
        with self.library.cuda.Device(self.index):
            return self.library.zeros(shape, dtype)

    def packed(self, array: Array, dtype: str) -> Array:
        with self.library.cuda.Device(self.index):
            return self.library.asarray(array, dtype, order="C")

    def to_numpy(self, array: Array) -> Array:
        return array.get()


HOST = Place()


@functools.cache
def _place(kind: type[Place], library: Any, index: int) -> Place:
    return kind(library, index)


def locate(array: Array, name: str) -> tuple[Array, Place]:
    """The array's place. Any array in host memory comes back as NumPy's view of it."""
    if type(array) is np.ndarray:
        return array, HOST
    torch = sys.modules.get("torch")
    if torch and isinstance(array, torch.Tensor):
        if array.is_cuda:
            return array, _place(_Torch, torch, array.get_device())
        # NumPy has no bfloat16.
        return (array.float() if array.dtype == torch.bfloat16 else array).numpy(force=True), HOST
    cupy = sys.modules.get("cupy")
    if cupy and isinstance(array, cupy.ndarray):
        return array, _place(_Cupy, cupy, array.device.id)
    if hasattr(array, "__array__") or hasattr(array, "__array_interface__"):
        return np.asarray(array), HOST
    if hasattr(array, "__dlpack__"):
        return np.from_dlpack(array), HOST
    raise TypeError(
        f"{name} is a {type(array).__name__}; it must be a NumPy, PyTorch or CuPy array"
    )


def common(first: Place, second: Place) -> Place:
    """Where the result of arrays from both goes: a GPU if either is on one."""
    if first is second or not second.on_gpu:
        return first
    if not first.on_gpu:
        return second
    raise ValueError(
        f"arrays of {first.library.__name__} on {first.device} and of {second.library.__name__} "
        f"on {second.device} cannot be mixed: they have no stream in common"
    )


def to_numpy(array: Array) -> Array:
    """Waits for the current stream if the array is on a GPU."""
    array, place = locate(array, "array")
    return place.to_numpy(array)


@functools.cache
def dtype_name(dtype: object) -> str:
    return str(dtype).removeprefix("torch.")

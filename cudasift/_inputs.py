"""Checks the caller's arrays, and makes the library's views of them."""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass
from typing import Literal, TypedDict

import numpy as np

from . import _core
from ._files import is_file, open_file
from ._options import unknown_option
from ._places import HOST, Array, Place, common, dtype_name, locate, to_numpy

Channels = Literal["rgb", "bgr", "rgba", "bgra"]


class ImageOptions(TypedDict, total=False):
    channels: Channels | None
    """The order of a colour array's channels."""
    white_level: float | None
    """By default 255 for uint8. For deeper pixels, both levels follow from the image's range."""
    black_level: float | None
    page: int | None
    """Of a file that has several, from 0."""


_CONVERSIONS = {">u2": "uint16", ">i2": "int16", ">u4": "uint32", ">i4": "int32", "int8": "int16"}
_CONVERSIONS |= dict.fromkeys(["float16", "bfloat16", "float64", ">f4", ">f8"], "float32")
_BYTES = {name: np.dtype(name).itemsize for name in _core.Depth.__members__}
_LARGEST_INT = 2**31 - 1
_NO_MASK = _core.MaskView()


@dataclass(slots=True)
class Frame:
    image: _core.ImageView
    mask: _core.MaskView
    place: Place
    arrays: tuple[Array, Array]  # What the views point into.

    @property
    def size(self) -> tuple[int, int]:
        height, width = self.arrays[0].shape[:2]
        return width, height


def _check_size(shape: tuple[int, ...], name: str) -> None:
    """Before any copy: a broadcast or mapped array can be far larger than the memory."""
    if max(shape[0], shape[1], shape[0] * shape[1]) > _LARGEST_INT:
        raise ValueError(f"{name} has the shape {tuple(shape)}, which is past the limit")


def rows_of(array: Array, place: Place, dtype: str, name: str) -> tuple[Array, int]:
    """The array as `dtype` with no gap within a row, copied only if need be, and its pitch."""
    shape = tuple(array.shape)
    if len(array) > _LARGEST_INT:
        raise ValueError(f"{name} has {len(array)} rows, which is past the limit")
    is_usable = dtype_name(array.dtype) == dtype
    if is_usable and place.is_packed(array):
        return array, _BYTES[dtype] * math.prod(shape[1:])
    strides = place.strides(array)
    row_bytes = _BYTES[dtype]
    for axis in range(len(shape) - 1, 0, -1):
        is_usable &= shape[axis] == 1 or strides[axis] == row_bytes
        row_bytes *= shape[axis]
    if is_usable and row_bytes <= strides[0] <= _LARGEST_INT:
        return array, strides[0]
    return place.packed(array, dtype), row_bytes


def has_channels_first(shape: tuple[int, ...], channels: str | None) -> bool:
    return bool(channels) and len(shape) == 3 and shape[0] in (3, 4) and shape[2] not in (1, 3, 4)


def _layout(shape: tuple[int, ...], channels: str | None) -> _core.Channels:
    if len(shape) == 2 or shape[2:] == (1,):
        return _core.Channels.grey
    if len(shape) != 3 or shape[2] not in (3, 4):
        raise ValueError(
            f"image has the shape {tuple(shape)}; it must be (height, width) or "
            "(height, width, channels), with 1, 3 or 4 channels last, or with `channels` first"
        )
    if channels is None:
        raise ValueError("image is in colour: give channels='rgb' or channels='bgr'")
    if len(channels) > shape[2]:
        raise ValueError(f"channels is {channels!r}, but image has {shape[2]} channels")
    return _core.Channels[channels[:3] + "a" * (shape[2] - 3)]


@functools.lru_cache(maxsize=256)
def _format(
    shape: tuple[int, ...], dtype: object, channels: str | None
) -> tuple[_core.Depth, _core.Channels, bool]:
    """The type that the library takes, the layout, and whether the image has that type already."""
    layout = _layout(shape, channels)
    _check_size(shape, "image")
    given = dtype_name(dtype)
    taken = _CONVERSIONS.get(given, given)
    if taken not in _BYTES:
        raise TypeError(
            f"image has the type {given}; it must be an integer of up to 32 bits, or floating point"
        )
    return _core.Depth[taken], layout, taken == given


def _mask_view(mask: Array) -> tuple[_core.MaskView, Place, Array]:
    mask, place = locate(mask, "mask")
    if mask.ndim != 2:
        raise ValueError(f"mask has the shape {tuple(mask.shape)}; it must be (height, width)")
    _check_size(mask.shape, "mask")
    if dtype_name(mask.dtype) not in ("bool", "uint8"):
        mask = mask != 0
    mask, pitch = rows_of(place.view(mask, "uint8"), place, "uint8", "mask")
    height, width = mask.shape
    if height * width == 0:
        raise ValueError(f"mask has the shape {tuple(mask.shape)}; it must be the image's")
    return _core.MaskView(place.address(mask), width, height, pitch, place.on_gpu), place, mask


def host_mask(mask: Array | None) -> tuple[_core.MaskView, Array]:
    """The mask of a file, and what it points into."""
    if mask is None:
        return _NO_MASK, None
    view, _, array = _mask_view(to_numpy(mask))
    return view, array


def levels(options: ImageOptions) -> tuple[float, float]:
    """White and black, after a check of the options' names."""
    if unknown := options.keys() - ImageOptions.__optional_keys__:
        raise unknown_option(min(unknown), ImageOptions.__optional_keys__)
    return float(options.get("white_level") or 0), float(options.get("black_level") or 0)


def frame(image: Array, mask: Array | None, options: ImageOptions) -> Frame:
    white_level, black_level = levels(options) if options else (0.0, 0.0)
    if not hasattr(image, "shape") and is_file(image):
        decoded = open_file(image).decode(options.get("page"))
        mask_view, mask = host_mask(mask)
        view = decoded.view(white_level, black_level)
        return Frame(view, decoded.mask_with(mask_view), HOST, (decoded.pixels(), mask))
    channels = options.get("channels")
    image, place = locate(image, "image")
    if channels not in (None, "rgb", "bgr", "rgba", "bgra"):
        raise ValueError(f"channels is {channels!r}; it must be 'rgb', 'bgr', 'rgba' or 'bgra'")
    if has_channels_first(image.shape, channels):
        image = place.library.moveaxis(image, 0, 2)
    shape = image.shape
    if channels in ("rgb", "bgr") and shape[2:] == (3,) and place.strides(image)[2] < 0:
        # As in bgr[..., ::-1]: turning the view back costs nothing, and packing it a great deal.
        image, channels = image[..., ::-1], "bgr" if channels == "rgb" else "rgb"
    depth, layout, has_dtype = _format(shape, image.dtype, channels)
    pitch = 0
    if not (has_dtype and place.is_packed(image)):
        image, pitch = rows_of(image, place, depth.name, "image")
    view = _core.ImageView(
        place.address(image),
        shape[1],
        shape[0],
        pitch,
        depth,
        layout,
        white_level,
        black_level,
        place.on_gpu,
    )
    if mask is None:
        return Frame(view, _NO_MASK, place, (image, None))
    mask_view, mask_place, mask = _mask_view(mask)
    return Frame(view, mask_view, common(place, mask_place), (image, mask))

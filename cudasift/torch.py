"""SIFT as a PyTorch module, for LightGlue and other learned matchers."""

from __future__ import annotations

import functools
import json
import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, TypeAlias

import torch

from . import _core
from ._extractor import Extractor
from ._features import colmap_columns
from ._options import SiftOptions, sift_options, with_preset
from ._places import Array

if TYPE_CHECKING:
    from typing_extensions import Unpack

Batch: TypeAlias = dict[str, Array]

# LightGlue's weights were trained on COLMAP's features.
_DEFAULTS = {"max_features": 4096, "contrast_threshold": 0.02, "root_sift": True}
# About one feature in six is another angle at a pixel that has one already.
_FOUND_FOR_EACH_KEPT = 4 / 3


@functools.cache
def _extractor(device: str, options: str) -> Extractor:
    """It is never destroyed, as a captured graph may use its memory."""
    values = json.loads(options)
    values["max_features"] = math.ceil(_FOUND_FOR_EACH_KEPT * values["max_features"])
    return Extractor(device, **values)


def _strongest_at_each_pixel(keypoints: Array, images: Array, rows: int) -> tuple[Array, Array]:
    """The numbers of `rows` rows of each image, strongest first, and which of them count."""
    count, _, height, width = images.shape
    response, order = keypoints[..., -1].sort(dim=1, descending=True, stable=True)
    x, y = (keypoints[..., :2] + 0.5).long().unbind(2)
    pixels = x.add(y, alpha=width).gather(1, order)
    ranks = torch.arange(order.shape[1], dtype=torch.int32, device=order.device).expand_as(order)
    # Only the pixels that have a feature are ever written or read.
    firsts = ranks.new_empty(count, height * width)
    firsts.scatter_reduce_(1, pixels, ranks, "amin", include_self=False)
    is_first = (firsts.gather(1, pixels) == ranks) & (response > 0)
    wanted = ranks[:, :rows].long()
    kept = torch.searchsorted(is_first.cumsum(1), wanted, right=True)
    return order.gather(1, kept % order.shape[1]), kept < order.shape[1]


def _extract(images: Array, options: str, rows: int) -> tuple[Array, Array, Array, Array]:
    """Keypoints, descriptors, the mask of their rows, and each image's status."""
    found = _extractor(str(images.device), options).extract_async(
        images.movedim(1, 3).contiguous(),
        channels="rgb" if images.shape[1] == 3 else None,
        white_level=1 if images.is_floating_point() else None,
    )
    keypoints, descriptors, status = map(
        torch.as_tensor, (found.keypoints, found.descriptors, found.status)
    )
    kept, mask = _strongest_at_each_pixel(keypoints, images, rows)
    keypoints, descriptors = (
        array.take_along_dim(kept[..., None], 1) * mask[..., None]
        for array in (keypoints, descriptors.view(torch.int64))  # Eight bytes at a time.
    )
    # An operator's results may not share memory.
    return keypoints, descriptors.view(torch.uint8), mask, status.clone()


def _empty_results(images: Array, options: str, rows: int) -> tuple[Array, Array, Array, Array]:
    count = images.shape[0]
    return (
        images.new_empty(count, rows, _core.OCTAVE_WORD, dtype=torch.float32),
        images.new_empty(count, rows, _core.DESCRIPTOR_BYTES, dtype=torch.uint8),
        images.new_empty(count, rows, dtype=torch.bool),
        images.new_empty(count, dtype=torch.int32),
    )


_operator = torch.library.custom_op(
    "cudasift::extract",
    _extract,
    mutates_args=(),
    schema="(Tensor images, str options, int rows) -> (Tensor, Tensor, Tensor, Tensor)",
)
_operator.register_fake(_empty_results)


class SIFT(torch.nn.Module):  # type: ignore[misc]
    """Takes images of shape (B, 1 or 3, H, W), and gives LightGlue's dict on their device.

    Floating-point pixels run from 0 to 1. On a GPU it only enqueues, on the current stream.
    """

    def __init__(self, **options: Unpack[SiftOptions]) -> None:
        super().__init__()
        values = _DEFAULTS | with_preset(options, "extraction")
        if "max_features" not in options:
            values["max_features"] = values["max_features"] or _DEFAULTS["max_features"]
        checked = sift_options(values)
        checked.validate()
        if checked.max_features < 1:
            raise ValueError(f"max_features is {checked.max_features}; it must be 1 or more")
        self._rows = checked.max_features
        self._options = json.dumps({name: getattr(checked, name) for name in sorted(values)})

    def forward(self, images: Array | Mapping[str, Array]) -> Batch:
        """As LightGlue's extractors do, it also takes a dict with the key "image"."""
        if isinstance(images, Mapping):
            images = images["image"]
        if images.ndim != 4 or images.shape[1] not in (1, 3):
            raise ValueError(
                f"images has the shape {tuple(images.shape)}; it must be (B, 1 or 3, H, W)"
            )
        keypoints, descriptors, mask, status = _operator(images.detach(), self._options, self._rows)
        xy, scales, angles = colmap_columns(keypoints)
        # Filled on the device, as a copy from the host would wait for the stream.
        sides = [keypoints.new_full(status.shape, images.shape[axis]) for axis in (3, 2)]
        return {
            "keypoints": xy,
            "scales": scales,
            "oris": angles,
            "descriptors": torch.nn.functional.normalize(descriptors.float(), dim=2),
            "keypoint_scores": keypoints[..., -1],
            "image_size": torch.stack(sides, 1),
            "mask": mask,
            "status": status,
        }


def to_hloc(features: Batch) -> Batch:
    """The result of SIFT, as hloc's own SIFT extractor gives it."""
    return {
        "keypoints": features["keypoints"],
        "scales": features["scales"],
        "oris": features["oris"].rad2deg(),
        "scores": features["keypoint_scores"],
        "descriptors": features["descriptors"].mT,
    }


def to_kornia(features: Batch) -> tuple[Array, Array, Array]:
    """The result of SIFT, as kornia's local affine frames, responses and descriptors."""
    radius = 6 * features["scales"]
    cos, sin = radius * features["oris"].cos(), radius * features["oris"].sin()
    x, y = (features["keypoints"] - 0.5).unbind(2)
    frames = torch.stack([cos, -sin, x, sin, cos, y], 2).unflatten(2, (2, 3))
    return frames, features["keypoint_scores"], features["descriptors"]

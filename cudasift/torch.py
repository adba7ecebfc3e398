"""SIFT as a PyTorch module, for LightGlue and other learned matchers."""

from __future__ import annotations

import functools
import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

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
_OPERATOR = "cudasift::extract"


@functools.cache
def _extractor(device: Any, options: str) -> Extractor:
    """It is never destroyed, as a captured graph may use its memory."""
    return Extractor(str(device), float_descriptors=True, **json.loads(options))


def _extract(images: Array, options: str, rows: int) -> tuple[Array, Array, Array]:
    """Keypoints, descriptors of unit length, and each image's counts."""
    found = _extractor(images.device, options).extract_async(
        images.movedim(1, 3).contiguous(),
        capacity=rows,
        channels="rgb" if images.shape[1] == 3 else None,
        white_level=1 if images.is_floating_point() else None,
    )
    keypoints, descriptors, counts = map(
        torch.as_tensor, (found.keypoints, found.descriptors, found.counts)
    )
    # One pass over the descriptors, where `normalize` takes two.
    weights = descriptors.new_full(descriptors.shape[2:], _core.DESCRIPTOR_BYTES**-0.5)
    descriptors = torch.nn.functional.rms_norm(descriptors, weights.shape, weights)
    return keypoints.clone(), descriptors, counts.clone()  # Results may not share memory.


def _empty_results(images: Array, options: str, rows: int) -> tuple[Array, Array, Array]:
    count = images.shape[0]
    return (
        images.new_empty(count, rows, _core.OCTAVE_WORD, dtype=torch.float32),
        images.new_empty(count, rows, _core.DESCRIPTOR_BYTES, dtype=torch.float32),
        images.new_empty(count, _core.COUNTS_WORDS, dtype=torch.int32),
    )


# `custom_op` would add a layer of Python for gradients, while the card waits for its first kernel.
torch.library.define(
    _OPERATOR, "(Tensor images, str options, int rows) -> (Tensor, Tensor, Tensor)"
)
torch.library.impl(_OPERATOR, "default", _extract)
torch.library.register_fake(_OPERATOR, _empty_results)


class SIFT(torch.nn.Module):  # type: ignore[misc]
    """Takes images of shape (B, 1 or 3, H, W), and gives LightGlue's dict on their device.

    Floating-point pixels run from 0 to 1. On a GPU it only enqueues, on the current stream.
    """

    def __init__(self, **options: Unpack[SiftOptions]) -> None:
        super().__init__()
        values = _DEFAULTS | with_preset(options, "extraction")
        if "max_features" not in options:
            values["max_features"] = values["max_features"] or _DEFAULTS["max_features"]
        values.setdefault("one_per_pixel", not values.get("tilts"))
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
        keypoints, descriptors, counts = torch.ops.cudasift.extract(
            images.detach(), self._options, self._rows
        )
        xy, scales, angles = colmap_columns(keypoints)
        # Filled on the device, as a copy from the host would wait for the stream.
        sides = [keypoints.new_full(counts.shape[:1], images.shape[axis]) for axis in (3, 2)]
        return {
            "keypoints": xy,
            "scales": scales,
            "oris": angles,
            "descriptors": descriptors,
            "keypoint_scores": keypoints[..., -1],
            "image_size": torch.stack(sides, 1),
            "mask": keypoints[..., 2] > 0,
            "status": counts[:, _core.STATUS_WORD],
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

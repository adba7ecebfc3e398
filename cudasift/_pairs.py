"""Many pairs in one call: the library's views of sets of features and of a list of pairs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from . import _core
from ._core import COUNTS_WORDS, DESCRIPTOR_BYTES, KEYPOINT_WORDS, OCTAVE_WORD
from ._features import Features, PaddedFeatures, PaddedLayout, Recipe
from ._options import require_on
from ._places import HOST, Array, Place, common, dtype_name, locate, to_numpy

FeatureSets: TypeAlias = "PaddedFeatures | Sequence[Features] | Array"
"""A batch's features, a list of features, or uint8 (sets, n, 128) descriptors."""
SetPairs: TypeAlias = "Sequence[tuple[int, int]] | Array"
Camera: TypeAlias = "Sequence[float] | Array"
"""fx, fy, cx and cy, or the 3x3 matrix that holds them."""


def descriptor_bytes(source: object, name: str) -> tuple[Array, Place]:
    """The descriptors of features, or an array of them, as uint8."""
    array, place = locate(getattr(source, "descriptors", source), name)
    dtype = dtype_name(array.dtype)
    if dtype == "uint8":
        return array, place
    # A bare array of floats may be another library's, on another scale, so it must be checked.
    is_ours = isinstance(source, (Features, PaddedFeatures))
    if dtype != "float32" or (place.on_gpu and not is_ours):
        raise TypeError(f"{name} has descriptors of type {array.dtype}; it must be uint8")
    # Looking at the values on a GPU would wait for its stream.
    if not place.on_gpu and not np.array_equal(array, array.clip(0, 255).round()):
        raise ValueError(f"{name} has float descriptors that are not whole numbers from 0 to 255")
    return place.packed(array, "uint8"), place


def stack(sets: Sequence[Features]) -> PaddedFeatures:
    """Copies features into one batch, on the GPU that holds any of them."""
    place = HOST
    for features in sets:
        place = common(place, locate(features.keypoints, "sets")[1])
    capacity = max((len(features) for features in sets), default=0)
    kinds = {features.recipe.root_sift for features in sets} - {None}
    if len(kinds) > 1:
        raise ValueError("some sets have RootSIFT descriptors and some plain SIFT")
    recipe = Recipe(next(iter(kinds), None), any(each.recipe.has_twins for each in sets))
    layout = PaddedLayout(capacity, has_shapes=any(each.shapes is not None for each in sets))
    memory = place.zeros((layout.bytes_for(len(sets)),), "uint8")
    batch = layout.view(place, memory, [each.image_size for each in sets], recipe)
    for i, features in enumerate(sets):
        rows = len(features)
        batch.keypoints[i, :rows] = place.packed(features.keypoints, "float32")
        batch.descriptors[i, :rows] = place.packed(descriptor_bytes(features, "sets")[0], "uint8")
        batch.octaves[i, :rows] = place.packed(features.octaves, "int32")
        if batch.shapes is not None:
            shapes = np.eye(2) if features.shapes is None else features.shapes
            batch.shapes[i, :rows] = place.packed(shapes, "float32")
    counts = np.array([len(features) for features in sets])
    batch.count[...] = batch.found[...] = place.packed(counts, "int32")
    return batch


def camera_values(camera: Camera | None, name: str) -> tuple[float, ...]:
    """fx, fy, cx and cy, which are zeros for no camera."""
    if camera is None:
        return (0.0,) * 4
    values: Array = np.asarray(camera if isinstance(camera, Sequence) else to_numpy(camera), float)
    if values.shape == (3, 3):
        values = values[[0, 1, 0, 1], [0, 1, 2, 2]]
    if values.shape != (4,):
        raise ValueError(f"{name} has the shape {values.shape}; it must be (fx, fy, cx, cy) or 3x3")
    _core.check_camera(values.tolist())
    return tuple(values.tolist())


class PairInput(NamedTuple):
    sets: _core.FeatureSetsView
    recipe: Recipe
    pairs: _core.PairsView
    size: int
    capacity: int
    place: Place
    arrays: tuple[Array, ...]  # What the views point into.


def pair_input(
    sets: FeatureSets,
    pairs: SetPairs,
    device: str,
    *,
    with_points: bool,
    cameras: Sequence[Camera | None] | Array | None = None,
) -> PairInput:
    if isinstance(sets, Sequence):
        sets = stack(sets)
    descriptors, place = descriptor_bytes(sets, "sets")
    if descriptors.ndim != 3 or descriptors.shape[2] != DESCRIPTOR_BYTES:
        shape = tuple(descriptors.shape)
        raise ValueError(f"sets has descriptors of shape {shape}; it must be (sets, n, 128)")
    require_on(device, place)
    size, capacity, _ = descriptors.shape
    keypoints = counts = None
    recipe = getattr(sets, "recipe", Recipe())
    with_points |= recipe.has_twins
    if isinstance(sets, PaddedFeatures):
        counts = packed_counts(sets.counts, size, place)
        keypoints = _keypoint_rows(sets, (size, capacity), place) if with_points else None
    elif with_points:
        raise TypeError("sets has only descriptors; this call needs features")
    arrays = (keypoints, place.packed(descriptors, "uint8"), counts, _cameras(cameras, size, place))
    at = [0 if array is None else place.address(array) for array in arrays]
    view = _core.FeatureSetsView(at[0], at[1], at[2], capacity, size, place.on_gpu, at[3])

    indices, origin = _indices(pairs)
    common(place, origin)
    listed = _core.PairsView(origin.address(indices), len(indices), origin.on_gpu)
    return PairInput(view, recipe, listed, len(indices), capacity, place, (*arrays, indices))


def packed_counts(counts: Array, size: int, place: Place) -> Array:
    if tuple(counts.shape) != (size, COUNTS_WORDS):
        raise ValueError(f"counts has the shape {tuple(counts.shape)}; it must be ({size}, 3)")
    return place.packed(counts, "int32")


def _keypoint_rows(sets: PaddedFeatures, shape: tuple[int, int], place: Place) -> Array:
    """The keypoints as the library's structs. An extractor's are not copied."""
    keypoints, origin = locate(sets.keypoints, "sets")
    if tuple(keypoints.shape) != (*shape, OCTAVE_WORD):
        given = tuple(keypoints.shape)
        raise ValueError(f"sets has keypoints of shape {given}; it must be {(*shape, OCTAVE_WORD)}")
    pitch = 4 * KEYPOINT_WORDS
    is_usable = origin is place and dtype_name(keypoints.dtype) == "float32"
    if is_usable and place.strides(keypoints) == (shape[1] * pitch, pitch, 4):
        return keypoints
    rows = place.zeros((*shape, KEYPOINT_WORDS), "float32")
    rows[..., :OCTAVE_WORD] = place.packed(keypoints, "float32")
    return rows


def _cameras(cameras: Sequence[Camera | None] | Array | None, size: int, place: Place) -> Array:
    if cameras is None:
        return None
    if isinstance(cameras, Sequence) or not locate(cameras, "cameras")[1].on_gpu:
        cameras = np.array([camera_values(camera, "each of cameras") for camera in cameras])
    if tuple(cameras.shape) != (size, 4):
        raise ValueError(f"cameras has the shape {tuple(cameras.shape)}; it must be ({size}, 4)")
    return place.packed(cameras, "float32")


def _indices(pairs: SetPairs) -> tuple[Array, Place]:
    if isinstance(pairs, Sequence):
        pairs = np.array(pairs) if pairs else np.zeros((0, 2), int)
    indices, place = locate(pairs, "pairs")
    if indices.shape[1:] != (2,):
        raise ValueError(f"pairs has the shape {tuple(indices.shape)}; it must be (n, 2)")
    if "int" not in dtype_name(indices.dtype):
        raise TypeError(f"pairs has the type {indices.dtype}; it must be an integer")
    return place.packed(indices, "int32"), place

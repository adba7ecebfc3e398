"""The results of extraction."""

from __future__ import annotations

import math
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import IO, Any, NamedTuple, TypeAlias

import numpy as np

from . import _core
from ._core import COUNTS_WORDS, DESCRIPTOR_BYTES, KEYPOINT_WORDS, OCTAVE_WORD, SHAPE_WORDS, Status
from ._pickling import Result
from ._places import Array, Place, dtype_name, locate, to_numpy

Size: TypeAlias = tuple[int, int]
_COLUMNS = ("x", "y", "size", "angle", "response")


class Recipe(NamedTuple):
    """How features were made, as far as a matcher must know."""

    root_sift: bool | None = None
    """None where it is not known. A matcher refuses two sets that are known to differ."""
    has_twins: bool = False
    """Whether one spot may be listed several times, as tilted views do it."""

    @staticmethod
    def of(options: _core.Options) -> Recipe:
        return Recipe(options.root_sift, options.tilts)


UNKNOWN = Recipe()


@dataclass(frozen=True, eq=False)
class Features(Result):
    """One image's features. Index it with a slice, a mask or row numbers to pick some."""

    keypoints: Array
    """float32 (n, 5): x, y, size, angle in degrees, response."""
    descriptors: Array
    """uint8 (n, 128), unless floats were asked for; (n, 0) after detection alone."""
    octaves: Array
    """int32 (n,), packed as in cv2.KeyPoint."""
    image_size: Size | None = None
    """The image's width and height, where they are known."""
    shapes: Array | None = None
    """float32 (n, 2, 2), with `affine_shapes` or `tilts`: how each turned window is stretched."""
    recipe: Recipe = UNKNOWN

    @property
    def xy(self) -> Array:
        return self.keypoints[:, :2]

    def __len__(self) -> int:
        return len(self.keypoints)

    def __getitem__(self, rows: Any) -> Features:
        picked = _mapped(self, lambda array: array[rows])
        if picked.keypoints.ndim != 2:
            raise TypeError("index features with a slice, a mask or a list of rows")
        return picked

    def strongest(self, count: int) -> Features:
        """The `count` with the highest response, in their present order. Waits for their stream."""
        if count < 0:
            raise ValueError(f"count is {count}; it must be 0 or more")
        responses = to_numpy(self.keypoints[:, _COLUMNS.index("response")])
        return self[np.sort(np.argsort(-responses, kind="stable")[:count])]

    def to_numpy(self) -> Features:
        return _mapped(self, to_numpy)

    def to_cv_keypoints(self) -> list[Any]:
        """A cv2.KeyPoint for each row. Needs OpenCV."""
        import cv2

        return list(map(cv2.KeyPoint, *self.keypoints.T.tolist(), self.octaves.tolist()))

    def to_cv_image_features(self, index: int) -> Any:
        """For the stitching of cv2.detail, whose own finders must be a cv2.Feature2D."""
        import cv2

        if self.image_size is None:
            raise ValueError("image_size is None; set it with dataclasses.replace")
        features = cv2.detail.ImageFeatures()
        features.img_idx, features.img_size = index, self.image_size
        features.keypoints = self.to_cv_keypoints()
        features.descriptors = cv2.UMat(to_numpy(self.descriptors).astype("float32"))
        return features

    def to_pycolmap(self) -> tuple[Array, Any]:
        """What a pycolmap.Database writes as keypoints and descriptors. It expects `root_sift`."""
        import pycolmap

        host = self.to_numpy()
        kind = pycolmap.FeatureExtractorType.SIFT
        descriptors = pycolmap.FeatureDescriptors(kind, host.descriptors.astype("uint8"))
        xy, scales, angles = colmap_columns(host.keypoints)
        if host.shapes is None:
            return np.column_stack([xy, scales, angles]), descriptors
        cos, sin = scales * np.cos(angles), scales * np.sin(angles)
        frames = host.shapes @ np.stack([cos, -sin, sin, cos], 1).reshape(-1, 2, 2)
        return np.column_stack([xy, frames.reshape(-1, SHAPE_WORDS)]), descriptors

    def save(self, file: str | os.PathLike[str] | IO[bytes]) -> None:
        """Writes the structured array that `cudasift extract` writes."""
        host = self.to_numpy()
        columns = dict(zip(_COLUMNS, host.keypoints.T, strict=True), octave=host.octaves)
        fields: list[Any] = [*[(name, "<f4") for name in _COLUMNS], ("octave", "<i4")]
        if host.descriptors.shape[1] > 0:
            columns["descriptor"] = host.descriptors
            name = ("root_sift", "descriptor") if self.recipe.root_sift else "descriptor"
            fields.append((name, "u1", DESCRIPTOR_BYTES))
        if host.shapes is not None:
            columns["shape"] = host.shapes
            fields.append((("tilts", "shape") if self.recipe.has_twins else "shape", "<f4", (2, 2)))
        records = np.empty(len(self), fields)
        for field, column in columns.items():
            records[field] = column
        np.save(file, records)


def _mapped(source: Features | PaddedFeatures, change: Callable[[Array], Array]) -> Features:
    keypoints, descriptors, octaves = map(
        change, (source.keypoints, source.descriptors, source.octaves)
    )
    shapes = None if source.shapes is None else change(source.shapes)
    return Features(keypoints, descriptors, octaves, source.image_size, shapes, source.recipe)


def colmap_columns(keypoints: Array) -> tuple[Array, Array, Array]:
    """Positions with the first pixel's centre at 0.5, sigmas, and radians in (-pi, pi]."""
    degrees = 180 - (180 - keypoints[..., 3]) % 360
    return keypoints[..., :2] + 0.5, keypoints[..., 2] / 2, degrees * (math.pi / 180)


def load(file: str | os.PathLike[str] | IO[bytes]) -> Features:
    """Reads what `Features.save` or `cudasift extract` wrote."""
    try:
        records = np.load(file)
        keypoints = np.stack([records[name] for name in _COLUMNS], axis=1)
        octaves = np.ascontiguousarray(records["octave"])
        names = records.dtype.fields
    except (AttributeError, EOFError, LookupError, ValueError) as error:
        raise OSError(f"{file}: not a whole array of features as cudasift writes it") from error
    descriptors = (
        records["descriptor"] if "descriptor" in names else np.empty((len(records), 0), "uint8")
    )
    shapes = np.ascontiguousarray(records["shape"]) if "shape" in names else None
    recipe = Recipe("root_sift" in names or None, "tilts" in names)
    return Features(keypoints, np.ascontiguousarray(descriptors), octaves, None, shapes, recipe)


def as_features(source: Any) -> Any:
    """A list of cv2.KeyPoints as Features with no descriptors. Anything else stays as it is."""
    if not isinstance(source, (list, tuple)) or not all(hasattr(each, "pt") for each in source):
        return source
    rows = [(*each.pt, each.size, each.angle, each.response) for each in source]
    return Features(
        np.array(rows, "float32").reshape(-1, len(_COLUMNS)),
        np.empty((len(rows), 0), "uint8"),
        np.array([each.octave for each in source], "int32"),
    )


def from_rows(
    rows: Array,
    descriptors: Array,
    shapes: Array | None = None,
    size: Size | None = None,
    recipe: Recipe = UNKNOWN,
) -> Features:
    """Takes the library's structs apart in place, as JAX refuses an array with gaps."""
    count = len(rows)
    octaves = np.empty(count, "int32")
    _core.split_keypoints(rows.ctypes.data, count, octaves.ctypes.data)
    keypoints = rows.reshape(-1)[: count * OCTAVE_WORD].reshape(count, OCTAVE_WORD)
    matrices = None if shapes is None else shapes.reshape(count, 2, 2)
    return Features(keypoints, descriptors, octaves, size, matrices, recipe)


class Counted(Result):
    """A padded result, whose counts stay on the device."""

    counts: Array

    @property
    def count(self) -> Array:
        """int32 (): the rows written."""
        return self.counts[..., _core.COUNT_WORD]

    @property
    def status(self) -> Array:
        """int32 (): a value of Status."""
        return self.counts[..., _core.STATUS_WORD]


def require_no_overflow(status: int) -> None:
    if status == Status.OVERFLOW:
        raise RuntimeError("an image had more features than the extractor reserved room for")


@dataclass(frozen=True, eq=False)
class PaddedFeatures(Counted):
    """Features and their counts on the device, with zeros past each count.

    For a batch, every array has one more axis in front, and indexing gives one image.
    """

    keypoints: Array
    descriptors: Array
    octaves: Array
    counts: Array
    """int32 (3,): `count`, `found` and `status`."""
    image_size: Any = None
    """As in Features; for a batch, a list."""
    shapes: Array | None = None
    recipe: Recipe = UNKNOWN

    @property
    def found(self) -> Array:
        """The features before `max_features` and the capacity cut them."""
        return self.counts[..., _core.FOUND_WORD]

    def __getitem__(self, image: int) -> PaddedFeatures:
        if self.counts.ndim == 1:
            raise TypeError("these are one image's features, not a batch's")
        return PaddedFeatures(
            self.keypoints[image],
            self.descriptors[image],
            self.octaves[image],
            self.counts[image],
            self.image_size and self.image_size[image],
            None if self.shapes is None else self.shapes[image],
            self.recipe,
        )

    def trim(self) -> Features:
        """Waits for the current stream, and gives the rows written."""
        if self.counts.ndim != 1:
            raise TypeError("these are a batch's features: trim each image of it")
        count, found, status = self.counts.tolist()
        if status == Status.OVERFLOW:
            raise RuntimeError(f"the image has at least {found} features: reserve room for more")
        _, place = locate(self.counts, "counts")
        return _mapped(self, lambda array: place.packed(array[:count], dtype_name(array.dtype)))


class PaddedLayout(NamedTuple):
    """What the enqueuing call writes: the descriptors, keypoints, any shapes, and the counts."""

    capacity: int
    as_floats: bool = False
    has_shapes: bool = False

    def _starts(self, images: int) -> tuple[int, int, int]:
        rows = images * self.capacity
        keypoints = rows * DESCRIPTOR_BYTES * (4 if self.as_floats else 1)
        shapes = keypoints + rows * 4 * KEYPOINT_WORDS
        return keypoints, shapes, shapes + rows * 4 * SHAPE_WORDS * self.has_shapes

    def bytes_for(self, images: int) -> int:
        return self._starts(images)[-1] + images * 4 * COUNTS_WORDS

    def view(
        self, place: Place, memory: Array, size: Size | list[Any], recipe: Recipe
    ) -> PaddedFeatures:
        batch = (len(size),) if isinstance(size, list) else ()
        first_keypoint, first_shape, first_count = self._starts(batch[0] if batch else 1)
        keypoints = place.view(memory[first_keypoint:first_shape], "float32")
        descriptors = memory[:first_keypoint]
        if self.as_floats:
            descriptors = place.view(descriptors, "float32")
        rows = (*batch, self.capacity)
        structs = keypoints.reshape(*rows, KEYPOINT_WORDS)
        keypoints, octaves = (
            structs[..., :OCTAVE_WORD],
            place.view(structs, "int32")[..., OCTAVE_WORD],
        )
        shapes = None
        if self.has_shapes:
            shapes = place.view(memory[first_shape:first_count], "float32").reshape(*rows, 2, 2)
        counts = place.view(memory[first_count:], "int32").reshape(*batch, COUNTS_WORDS)
        return PaddedFeatures(
            keypoints,
            descriptors.reshape(*rows, DESCRIPTOR_BYTES),
            octaves,
            counts,
            size,
            shapes,
            recipe,
        )

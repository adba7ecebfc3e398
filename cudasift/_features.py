"""The results of extraction."""

from __future__ import annotations

import math
import os
from dataclasses import dataclass
from typing import IO, Any, TypeAlias

import numpy as np

from . import _core
from ._core import COUNTS_WORDS, DESCRIPTOR_BYTES, KEYPOINT_WORDS, OCTAVE_WORD, Status
from ._pickling import Result
from ._places import Array, Place, to_numpy

Size: TypeAlias = tuple[int, int]
_COLUMNS = ("x", "y", "size", "angle", "response")
_RECORD = np.dtype(
    [
        *[(name, "<f4") for name in _COLUMNS],
        ("octave", "<i4"),
        ("descriptor", "u1", DESCRIPTOR_BYTES),
    ]
)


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

    @property
    def xy(self) -> Array:
        return self.keypoints[:, :2]

    def __len__(self) -> int:
        return len(self.keypoints)

    def __getitem__(self, rows: Any) -> Features:
        keypoints = self.keypoints[rows]
        if keypoints.ndim != 2:
            raise TypeError("index features with a slice, a mask or a list of rows")
        return Features(keypoints, self.descriptors[rows], self.octaves[rows], self.image_size)

    def strongest(self, count: int) -> Features:
        """The `count` with the highest response, in their present order. Waits for their stream."""
        if count < 0:
            raise ValueError(f"count is {count}; it must be 0 or more")
        responses = to_numpy(self.keypoints[:, _COLUMNS.index("response")])
        return self[np.sort(np.argsort(-responses, kind="stable")[:count])]

    def to_numpy(self) -> Features:
        arrays = (self.keypoints, self.descriptors, self.octaves)
        keypoints, descriptors, octaves = map(to_numpy, arrays)
        return Features(keypoints, descriptors, octaves, self.image_size)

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
        return np.column_stack(colmap_columns(host.keypoints)), descriptors

    def save(self, file: str | os.PathLike[str] | IO[bytes]) -> None:
        """Writes the structured array that `cudasift extract` writes."""
        host = self.to_numpy()
        columns = dict(zip(_COLUMNS, host.keypoints.T, strict=True), octave=host.octaves)
        if host.descriptors.shape[1] > 0:
            columns["descriptor"] = host.descriptors
        records = np.empty(len(self), [(name, _RECORD[name]) for name in columns])
        for name, column in columns.items():
            records[name] = column
        np.save(file, records)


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
        is_described = "descriptor" in records.dtype.names
    except (AttributeError, EOFError, LookupError, ValueError) as error:
        raise OSError(f"{file}: not a whole array of features as cudasift writes it") from error
    descriptors = records["descriptor"] if is_described else np.empty((len(records), 0), "uint8")
    return Features(keypoints, np.ascontiguousarray(descriptors), octaves)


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


def from_rows(place: Place, rows: Array, descriptors: Array, size: Size | None = None) -> Features:
    """Views the library's keypoint structs."""
    octaves = place.view(rows, "int32")[..., OCTAVE_WORD]
    return Features(rows[..., :OCTAVE_WORD], descriptors, octaves, size)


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
        )

    def trim(self) -> Features:
        """Waits for the current stream, and views the rows written."""
        if self.counts.ndim != 1:
            raise TypeError("these are a batch's features: trim each image of it")
        count, found, status = self.counts.tolist()
        if status == Status.OVERFLOW:
            raise RuntimeError(f"the image has at least {found} features: reserve room for more")
        return Features(self.keypoints, self.descriptors, self.octaves, self.image_size)[:count]


def _descriptor_bytes(as_floats: bool) -> int:
    return 4 * DESCRIPTOR_BYTES if as_floats else DESCRIPTOR_BYTES


def padded_bytes(images: int, capacity: int, as_floats: bool) -> int:
    row = _descriptor_bytes(as_floats) + 4 * KEYPOINT_WORDS
    return images * (capacity * row + 4 * COUNTS_WORDS)


def from_bytes(
    place: Place, memory: Array, size: Size | list[Any], capacity: int, as_floats: bool
) -> PaddedFeatures:
    """Views what the enqueuing call writes: the descriptors, the keypoints, and the counts."""
    batch = (len(size),) if isinstance(size, list) else ()
    rows = capacity * (batch[0] if batch else 1)
    first_keypoint = rows * _descriptor_bytes(as_floats)
    first_count = first_keypoint + rows * 4 * KEYPOINT_WORDS
    keypoints = place.view(memory[first_keypoint:first_count], "float32")
    descriptors = memory[:first_keypoint]
    if as_floats:
        descriptors = place.view(descriptors, "float32")
    features = from_rows(
        place,
        keypoints.reshape(*batch, capacity, KEYPOINT_WORDS),
        descriptors.reshape(*batch, capacity, DESCRIPTOR_BYTES),
    )
    counts = place.view(memory[first_count:], "int32").reshape(*batch, COUNTS_WORDS)
    return PaddedFeatures(features.keypoints, features.descriptors, features.octaves, counts, size)

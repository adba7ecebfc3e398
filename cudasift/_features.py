"""The results of extraction."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import IO, Any

import numpy as np

from . import _core
from ._core import COUNTS_WORDS, DESCRIPTOR_BYTES, KEYPOINT_WORDS, OCTAVE_WORD, Status
from ._places import Array, Place, to_numpy

_COLUMNS = ("x", "y", "size", "angle", "response")
_RECORD = np.dtype(
    [
        *[(name, "<f4") for name in _COLUMNS],
        ("octave", "<i4"),
        ("descriptor", "u1", DESCRIPTOR_BYTES),
    ]
)


@dataclass(frozen=True, eq=False)
class Features:
    """One image's features. Index it with a slice, a mask or row numbers to pick some."""

    keypoints: Array
    """float32 (n, 5): x, y, size, angle in degrees, response."""
    descriptors: Array
    """uint8 (n, 128), unless floats were asked for; (n, 0) after detection alone."""
    octaves: Array
    """int32 (n,), packed as in cv2.KeyPoint."""

    def __len__(self) -> int:
        return len(self.keypoints)

    def __getitem__(self, rows: Any) -> Features:
        keypoints = self.keypoints[rows]
        if keypoints.ndim != 2:
            raise TypeError("index features with a slice, a mask or a list of rows")
        return Features(keypoints, self.descriptors[rows], self.octaves[rows])

    def to_numpy(self) -> Features:
        return Features(
            to_numpy(self.keypoints), to_numpy(self.descriptors), to_numpy(self.octaves)
        )

    def to_cv_keypoints(self) -> list[Any]:
        """A cv2.KeyPoint for each row. Needs OpenCV."""
        import cv2

        rows = zip(self.keypoints.tolist(), self.octaves.tolist(), strict=True)
        return [
            cv2.KeyPoint(x, y, size, angle, response, octave)
            for (x, y, size, angle, response), octave in rows
        ]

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


def from_rows(place: Place, rows: Array, descriptors: Array) -> Features:
    """Views the library's keypoint structs."""
    return Features(
        rows[..., :OCTAVE_WORD], descriptors, place.view(rows, "int32")[..., OCTAVE_WORD]
    )


class Counted:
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

    @property
    def found(self) -> Array:
        """The features before `max_features` and the capacity cut them."""
        return self.counts[..., _core.FOUND_WORD]

    def __getitem__(self, image: int) -> PaddedFeatures:
        if self.counts.ndim == 1:
            raise TypeError("these are one image's features, not a batch's")
        arrays = (self.keypoints, self.descriptors, self.octaves, self.counts)
        return PaddedFeatures(*[array[image] for array in arrays])

    def trim(self) -> Features:
        """Waits for the current stream, and views the rows written."""
        if self.counts.ndim != 1:
            raise TypeError("these are a batch's features: trim each image of it")
        count, found, status = self.counts.tolist()
        if status == Status.OVERFLOW:
            raise RuntimeError(f"the image has at least {found} features: reserve room for more")
        return Features(self.keypoints[:count], self.descriptors[:count], self.octaves[:count])


def _descriptor_bytes(as_floats: bool) -> int:
    return 4 * DESCRIPTOR_BYTES if as_floats else DESCRIPTOR_BYTES


def padded_bytes(images: int, capacity: int, as_floats: bool) -> int:
    row = _descriptor_bytes(as_floats) + 4 * KEYPOINT_WORDS
    return images * (capacity * row + 4 * COUNTS_WORDS)


def from_bytes(
    place: Place, memory: Array, batch: tuple[int, ...], capacity: int, as_floats: bool
) -> PaddedFeatures:
    """Views what the enqueuing call writes: the descriptors, the keypoints, and the counts."""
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
    return PaddedFeatures(features.keypoints, features.descriptors, features.octaves, counts)

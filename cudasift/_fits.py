"""The results of fitting."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from . import _core
from ._core import MODEL_BYTES
from ._features import require_no_overflow
from ._pickling import Result
from ._places import Array, locate, to_numpy

Model: TypeAlias = Literal[
    "translation", "rigid", "similarity", "affine", "homography", "fundamental", "essential"
]


@dataclass(frozen=True, eq=False)
class Fit(Result):
    b_from_a: Array
    """float64 (3, 3): takes (x, y, 1) in A's pixels to B, or to its epipolar line there."""
    inliers: Array
    """bool (n,): one for each match."""
    residual: float
    """The root mean square of the inliers' errors, in pixels."""
    model: str = "homography"
    essential: Array | None = None
    rotation: Array | None = None
    translation: Array | None = None
    """For "essential": X in A's frame is `rotation @ X + translation` in B's. Its length is 1."""

    @property
    def matrix(self) -> Array:
        """The matrix that `model` names."""
        return self.essential if self.model == "essential" else self.b_from_a


@dataclass(frozen=True, eq=False)
class Verification:
    verdict: str
    """One of "calibrated", "uncalibrated", "planar_or_panoramic", "overlay" and "none"."""
    fit: Fit | None
    """The model that explains the pair; None for the last two verdicts."""
    plane: Array | None
    """float64 (3, 3): the homography of the largest plane, if there is one."""


@dataclass(frozen=True, eq=False)
class PaddedFit(Result):
    """The fields of Fit and their counts, on the device. With no model, they are zero.

    For many pairs, every array has one more axis in front, and indexing gives one pair.
    """

    record: Array
    """uint8: the library's struct, which the properties view."""
    inliers: Array

    def _as(self, dtype: str) -> Array:
        record, place = locate(self.record, "record")
        return place.view(record, dtype)

    def _matrix(self, first: int) -> Array:
        return self._as("float64")[..., first : first + 9].reshape(*self.record.shape[:-1], 3, 3)

    @property
    def b_from_a(self) -> Array:
        return self._matrix(_core.B_FROM_A_DOUBLE)

    @property
    def essential(self) -> Array:
        return self._matrix(_core.ESSENTIAL_DOUBLE)

    @property
    def rotation(self) -> Array:
        return self._matrix(_core.ROTATION_DOUBLE)

    @property
    def translation(self) -> Array:
        return self._as("float64")[..., _core.TRANSLATION_DOUBLE : _core.TRANSLATION_DOUBLE + 3]

    @property
    def plane(self) -> Array:
        return self._matrix(_core.PLANE_DOUBLE)

    @property
    def residual(self) -> Array:
        return self._as("float32")[..., _core.RESIDUAL_WORD]

    @property
    def match_count(self) -> Array:
        return self._as("int32")[..., _core.MATCH_COUNT_WORD]

    @property
    def inlier_count(self) -> Array:
        return self._as("int32")[..., _core.INLIER_COUNT_WORD]

    @property
    def status(self) -> Array:
        return self._as("int32")[..., _core.MODEL_STATUS_WORD]

    def __getitem__(self, pair: int) -> PaddedFit:
        if self.record.ndim == 1:
            raise TypeError("this is one pair's fit, not that of many")
        return PaddedFit(self.record[pair], self.inliers[pair])

    def _on_host(self) -> PaddedFit:
        if self.record.ndim != 1:
            raise TypeError("these are the fits of many pairs: index one of them first")
        host = PaddedFit(to_numpy(self.record), None)
        require_no_overflow(int(host.status))
        return host

    def _trimmed(self, host: PaddedFit) -> Fit | None:
        if host.inlier_count == 0:
            return None
        model = _core.model_name(host._as("int32")[_core.KIND_WORD].item())
        pose = (self.essential, self.rotation, self.translation) if model == "essential" else ()
        inliers = self.inliers[: int(host.match_count)]
        return Fit(self.b_from_a, inliers, float(host.residual), model, *pose)

    def trim(self) -> Fit | None:
        """Waits for the current stream."""
        return self._trimmed(self._on_host())

    def verification(self) -> Verification:
        """For a Verifier's result. Waits for the current stream."""
        host = self._on_host()
        verdict = _core.verdict_name(host._as("int32")[_core.VERDICT_WORD].item())
        return Verification(verdict, self._trimmed(host), self.plane if host.plane.any() else None)


def guide_record(guide: Fit | PaddedFit) -> Array:
    """The library's struct, with as much of a model as guided matching reads."""
    if isinstance(guide, PaddedFit):
        return guide.record
    if not isinstance(guide, Fit):
        raise TypeError(f"guide is a {type(guide).__name__}; it must be a Fit or a PaddedFit")
    padded = PaddedFit(np.zeros(MODEL_BYTES, np.uint8), None)
    padded.b_from_a[...] = to_numpy(guide.b_from_a)
    padded.record.view(np.int32)[_core.KIND_WORD] = _core.model_number(guide.model)
    return padded.record

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

from . import _core
from ._core import MATCH_WORDS, MATRIX_BYTES, MODEL_BYTES
from ._features import Features, PaddedFeatures, require_no_overflow
from ._inputs import rows_of
from ._matcher import Matches, PaddedMatches, Rows, rows_view
from ._options import HomographyOptions, filled, parse_device, require_on
from ._places import Array, Place, common, dtype_name, locate, to_numpy

if TYPE_CHECKING:
    from typing_extensions import Unpack

Points: TypeAlias = "Features | PaddedFeatures | Array"
Pairs: TypeAlias = "Matches | PaddedMatches | Array"


@dataclass(frozen=True, eq=False)
class Homography:
    b_from_a: Array
    """float64 (3, 3): takes (x, y, 1) in A to B."""
    inliers: Array
    """bool (n,): one for each match."""
    residual: float
    """The root mean square of the inliers' errors, in B's pixels."""


@dataclass(frozen=True, eq=False)
class PaddedHomography:
    """The fields of Homography and their counts, on the device. With no model, they are zero."""

    b_from_a: Array
    inliers: Array
    residual: Array
    match_count: Array
    inlier_count: Array
    status: Array

    def trim(self) -> Homography | None:
        """Waits for the current stream."""
        if int(self.inlier_count) == 0:
            require_no_overflow(int(self.status))
            return None
        return Homography(
            self.b_from_a, self.inliers[: int(self.match_count)], float(self.residual)
        )


class HomographyEstimator:
    """Fits a homography by seeded RANSAC on one device.

    `a` and `b` are features, or matrices whose rows begin with x and y. `matches` comes from a
    Matcher, or is an integer matrix (n, 2) of their row numbers.
    """

    def __init__(
        self, device: object = "auto", *, threads: int = 0, **options: Unpack[HomographyOptions]
    ) -> None:
        chosen = parse_device(device, threads)
        self._core = _core.HomographyEstimator(filled(_core.HomographyOptions(), options), chosen)
        self.device = str(chosen)

    def reserve(self, matches: int) -> None:
        self._core.reserve(matches)

    def homography(self, a: Points, b: Points, matches: Pairs) -> Homography | None:
        """None where the matches support no model. Waits for the current stream."""
        fit = self._fit(a, b, matches, may_wait=True).trim()
        _require_rows(a, b, matches.trim() if isinstance(matches, PaddedMatches) else matches)
        return fit

    def homography_async(self, a: Points, b: Points, matches: Pairs) -> PaddedHomography:
        """Only enqueues, once the estimator has room for the size."""
        return self._fit(a, b, matches, may_wait=False)

    def _fit(self, a: Points, b: Points, matches: Pairs, may_wait: bool) -> PaddedHomography:
        inputs = (_points(a, "a"), _points(b, "b"), _matches(matches))
        first, second, pairs = inputs
        place = common(common(first.place, second.place), pairs.place)
        memory = place.zeros((MODEL_BYTES + pairs.capacity,), "uint8")
        arguments = (first.view, second.view, pairs.view, place.address(memory))
        if may_wait and not place.on_gpu:
            self._core.homography(*arguments)
        else:
            require_on(self.device, place)
            self._core.homography_async(*arguments, place.stream(), (inputs, memory))
        return _from_bytes(place, memory)


def _from_bytes(place: Place, memory: Array) -> PaddedHomography:
    words = place.view(memory[:MODEL_BYTES], "int32")
    return PaddedHomography(
        b_from_a=place.view(memory[:MATRIX_BYTES], "float64").reshape(3, 3),
        inliers=place.view(memory[MODEL_BYTES:], "bool"),
        residual=place.view(words, "float32")[..., _core.RESIDUAL_WORD],
        match_count=words[..., _core.MATCH_COUNT_WORD],
        inlier_count=words[..., _core.INLIER_COUNT_WORD],
        status=words[..., _core.MODEL_STATUS_WORD],
    )


def _require_rows(a: Points, b: Points, matches: Matches | Array) -> None:
    """The library counts a match that names no row as an outlier, which would hide a mistake."""
    indices = to_numpy(matches.rows if isinstance(matches, Matches) else matches)
    for name, points, named in (("a", a, indices[:, 0]), ("b", b, indices[:, 1])):
        rows = int(points.count) if isinstance(points, PaddedFeatures) else len(points)
        if len(beyond := named[(named < 0) | (named >= rows)]):
            raise ValueError(
                f"matches names row {beyond[0]} of {name}, which has {rows}; are a and b swapped?"
            )


def _points(source: Points, name: str) -> Rows:
    array, place = locate(getattr(source, "keypoints", source), name)
    if array.ndim != 2 or array.shape[1] < 2:
        raise ValueError(f"{name} has the shape {tuple(array.shape)}; it needs rows of x and y")
    return rows_view(*rows_of(array, place, "float32", name), source, place)


def _matches(source: Pairs) -> Rows:
    if isinstance(source, (Matches, PaddedMatches)):
        rows, place = locate(source.rows, "matches")
        if rows.shape[1:] != (MATCH_WORDS,):
            raise ValueError(f"matches.rows has the shape {tuple(rows.shape)}; it must be (n, 3)")
        return rows_view(place.packed(rows, "int32"), 0, source, place)
    indices, place = locate(source, "matches")
    if indices.shape[1:] != (2,):
        raise ValueError(f"matches has the shape {tuple(indices.shape)}; it must be (n, 2)")
    if "int" not in dtype_name(indices.dtype):
        raise TypeError(f"matches has the type {indices.dtype}; it must be an integer")
    rows = place.zeros((len(indices), MATCH_WORDS), "int32")
    rows[:, :2] = indices
    return rows_view(rows, 0, None, place)

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, TypeAlias

from . import _core
from ._core import MATCH_WORDS, MODEL_BYTES
from ._features import Features, PaddedFeatures, as_features
from ._fits import Fit, Model, PaddedFit, Verification
from ._matcher import Matches, PaddedMatches, Rows, points_of, rows_view
from ._options import FitOptions, filled, parse_device, require_on, unknown_option
from ._pairs import Camera, FeatureSets, SetPairs, camera_values, packed_counts, pair_input
from ._pickling import MadeFromArguments
from ._places import Array, Place, common, dtype_name, locate, to_numpy

if TYPE_CHECKING:
    from typing_extensions import TypedDict, Unpack

    class Cameras(TypedDict, total=False):
        camera: Camera | None
        """That of both images."""
        camera_a: Camera | None
        camera_b: Camera | None


Points: TypeAlias = "Features | PaddedFeatures | Array"
Pairs: TypeAlias = "Matches | PaddedMatches | Array"
CAMERA_NAMES = ("camera", "camera_a", "camera_b")


class _Fitting(MadeFromArguments):
    """What an estimator and a verifier share."""

    _core: _core.Estimator | _core.Verifier
    device: str

    def reserve(self, matches: int, pairs: int = 1) -> None:
        self._core.reserve(matches, pairs)

    def _wait(self, a: Points, b: Points, matches: Pairs | None, cameras: Cameras) -> PaddedFit:
        result = self._run(a, b, matches, cameras, may_wait=True)
        if matches is not None:
            _require_rows(a, b, matches.trim() if isinstance(matches, PaddedMatches) else matches)
        return result

    def _run(
        self, a: Points, b: Points, matches: Pairs | None, cameras: Cameras, may_wait: bool
    ) -> PaddedFit:
        if unknown := cameras.keys() - CAMERA_NAMES:
            raise unknown_option(min(unknown), CAMERA_NAMES)
        a, b = as_features(a), as_features(b)
        first, second = points_of(a, "a"), points_of(b, "b")
        listed = None if matches is None else _matches(matches)
        place = common(common(first.place, second.place), (listed or first).place)
        memory, result = _zeroed_fits(place, (), (listed or first).capacity)
        arguments = (
            _seen_by(a, first, cameras.get("camera_a"), cameras.get("camera")),
            _seen_by(b, second, cameras.get("camera_b"), cameras.get("camera")),
            listed.view if listed else None,
            place.address(memory),
        )
        if may_wait and not place.on_gpu:
            self._core.fit(*arguments)
        else:
            require_on(self.device, place)
            self._core.fit_async(*arguments, place.stream(), (first, second, listed, memory))
        return result

    def _run_pairs(
        self,
        sets: FeatureSets,
        pairs: SetPairs,
        matches: PaddedMatches,
        cameras: Sequence[Camera | None] | Array | None,
    ) -> PaddedFit:
        given = pair_input(sets, pairs, self.device, with_points=True, cameras=cameras)
        place = given.place
        if not isinstance(matches, PaddedMatches) or matches.rows.shape[::2] != (
            given.size,
            MATCH_WORDS,
        ):
            raise ValueError(f"matches must be what match_pairs_async gave for {given.size} pairs")
        rows = place.packed(matches.rows, "int32")
        counts = packed_counts(matches.counts, given.size, place)
        lists = _core.MatchListsView(
            place.address(rows), place.address(counts), rows.shape[1], given.size, place.on_gpu
        )
        memory, result = _zeroed_fits(place, (given.size,), rows.shape[1])
        arrays = (given, rows, counts, memory)
        self._core.fit_pairs_async(
            given.sets, given.pairs, lists, place.address(memory), place.stream(), arrays
        )
        return result


class Estimator(_Fitting):
    """Fits one kind of model by seeded RANSAC on one device.

    `a` and `b` are features, or matrices whose rows begin with x and y. `matches` comes from a
    Matcher, or is an integer matrix (n, 2) of their row numbers. Without it, they are paired row by
    row. "essential" needs `camera`, or `camera_a` and `camera_b`.
    """

    def __init__(
        self,
        device: object = "auto",
        *,
        model: Model = "homography",
        threads: int = 0,
        **options: Unpack[FitOptions],
    ) -> None:
        chosen = parse_device(device, threads)
        self._core = _core.Estimator(model, filled(_core.FitOptions(), options), chosen)
        self.device = str(chosen)

    def fit(
        self, a: Points, b: Points, matches: Pairs | None = None, **cameras: Unpack[Cameras]
    ) -> Fit | None:
        """None where the matches support no model. Waits for the current stream."""
        return self._wait(a, b, matches, cameras).trim()

    def fit_async(
        self, a: Points, b: Points, matches: Pairs | None = None, **cameras: Unpack[Cameras]
    ) -> PaddedFit:
        """Only enqueues, once the estimator has room for the size."""
        return self._run(a, b, matches, cameras, may_wait=False)

    def fit_pairs_async(
        self,
        sets: FeatureSets,
        pairs: SetPairs,
        matches: PaddedMatches,
        cameras: Sequence[Camera | None] | Array | None = None,
    ) -> PaddedFit:
        """Fits what Matcher.match_pairs_async gave. `cameras` has one for each set."""
        return self._run_pairs(sets, pairs, matches, cameras)


class HomographyEstimator(Estimator):
    """The estimator for the commonest model, under that model's names."""

    def __init__(
        self, device: object = "auto", *, threads: int = 0, **options: Unpack[FitOptions]
    ) -> None:
        super().__init__(device, model="homography", threads=threads, **options)

    homography = Estimator.fit
    homography_async = Estimator.fit_async


class Verifier(_Fitting):
    """Gives the verdict that a reconstruction needs on a pair. Its input is an Estimator's."""

    def __init__(
        self, device: object = "auto", *, threads: int = 0, **options: Unpack[FitOptions]
    ) -> None:
        chosen = parse_device(device, threads)
        self._core = _core.Verifier(filled(_core.FitOptions(), options), chosen)
        self.device = str(chosen)

    def verify(
        self, a: Points, b: Points, matches: Pairs | None = None, **cameras: Unpack[Cameras]
    ) -> Verification:
        """Waits for the current stream."""
        return self._wait(a, b, matches, cameras).verification()

    def verify_async(
        self, a: Points, b: Points, matches: Pairs | None = None, **cameras: Unpack[Cameras]
    ) -> PaddedFit:
        return self._run(a, b, matches, cameras, may_wait=False)

    def verify_pairs_async(
        self,
        sets: FeatureSets,
        pairs: SetPairs,
        matches: PaddedMatches,
        cameras: Sequence[Camera | None] | Array | None = None,
    ) -> PaddedFit:
        return self._run_pairs(sets, pairs, matches, cameras)


def _zeroed_fits(place: Place, pairs: tuple[int, ...], capacity: int) -> tuple[Array, PaddedFit]:
    """Memory for the models and, right behind them, their flags; and its view."""
    size = pairs[0] if pairs else 1
    memory = place.zeros((size * (MODEL_BYTES + capacity),), "uint8")
    records = memory[: size * MODEL_BYTES].reshape(*pairs, MODEL_BYTES)
    flags = place.view(memory[size * MODEL_BYTES :], "bool").reshape(*pairs, capacity)
    return memory, PaddedFit(records, flags)


def _seen_by(
    source: Points, rows: Rows, own: Camera | None, shared: Camera | None
) -> _core.PointsView:
    camera = camera_values(shared if own is None else own, "camera")
    has_sizes = isinstance(source, (Features, PaddedFeatures)) and source.keypoints.shape[1] > 3
    return _core.PointsView(rows.view, has_sizes, camera)


def _require_rows(a: Points, b: Points, matches: Matches | Array) -> None:
    """The library counts a match that names no row as an outlier, which would hide a mistake."""
    indices = to_numpy(matches.rows if isinstance(matches, Matches) else matches)
    for name, points, named in (("a", a, indices[:, 0]), ("b", b, indices[:, 1])):
        rows = int(points.count) if isinstance(points, PaddedFeatures) else len(points)
        if len(beyond := named[(named < 0) | (named >= rows)]):
            raise ValueError(
                f"matches names row {beyond[0]} of {name}, which has {rows}; are a and b swapped?"
            )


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

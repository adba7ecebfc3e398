from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from . import _core
from ._core import DESCRIPTOR_BYTES, MATCH_WORDS, MODEL_BYTES, NEIGHBOURS_WORDS
from ._features import UNKNOWN, Counted, Features, PaddedFeatures, require_no_overflow
from ._fits import Fit, PaddedFit, guide_record
from ._inputs import rows_of
from ._options import MatchOptions, filled, parse_device, require_on, with_preset
from ._pairs import FeatureSets, SetPairs, descriptor_bytes, pair_input
from ._pickling import MadeFromArguments, Result
from ._places import Array, Place, common, dtype_name, locate

if TYPE_CHECKING:
    from typing_extensions import Unpack

Described: TypeAlias = "Features | PaddedFeatures | Array"


@dataclass(frozen=True, eq=False)
class _MatchRows(Result):
    rows: Array
    """int32 (n, 3): the query, the train row, and the bits of the distance."""

    @property
    def indices(self) -> Array:
        """int32 (n, 2): the row in the query set, and the row in the train set."""
        return self.rows[..., :2]

    @property
    def distances(self) -> Array:
        """float32 (n,): L2, on the descriptors' bytes."""
        rows, place = locate(self.rows, "rows")
        return place.view(rows, "float32")[..., 2]


class Matches(_MatchRows):
    """In the order of the queries. Index it with a slice, a mask or row numbers to pick some."""

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: Any) -> Matches:
        picked = self.rows[rows]
        if picked.ndim != 2:
            raise TypeError("index matches with a slice, a mask or a list of rows")
        return Matches(picked)

    def to_cv_matches(self) -> list[Any]:
        """A cv2.DMatch for each row. Needs OpenCV."""
        import cv2

        rows = zip(self.indices.tolist(), self.distances.tolist(), strict=True)
        return [cv2.DMatch(query, train, distance) for (query, train), distance in rows]


@dataclass(frozen=True, eq=False)
class PaddedMatches(_MatchRows, Counted):
    """One row for each query, with zeros past the count.

    For many pairs, every array has one more axis in front, and indexing gives one pair.
    """

    counts: Array

    def __getitem__(self, pair: int) -> PaddedMatches:
        if self.counts.ndim == 1:
            raise TypeError("these are one pair's matches, not those of many")
        return PaddedMatches(self.rows[pair], self.counts[pair])

    def trim(self) -> Matches:
        """Waits for the current stream, and views the rows written."""
        if self.counts.ndim != 1:
            raise TypeError("these are the matches of many pairs: index one of them first")
        counts = self.counts.tolist()
        require_no_overflow(counts[_core.STATUS_WORD])
        return Matches(self.rows[: counts[_core.COUNT_WORD]])


class Neighbours(NamedTuple):
    """Each query's two nearest train rows; -1 and infinity where there are too few."""

    indices: Array
    distances: Array


class Rows(NamedTuple):
    view: _core.RowsView
    capacity: int
    place: Place
    arrays: tuple[Array, Array]  # What the view points into.


def rows_view(array: Array, pitch: int, source: object, place: Place) -> Rows:
    """`array` holds the rows of `source`, whose counts go with it if it has any."""
    counts, address = None, 0
    if isinstance(source, Counted):
        counts, origin = locate(source.counts, "counts")
        is_whole = counts.shape == (_core.COUNTS_WORDS,) and origin.is_packed(counts)
        if origin is not place or dtype_name(counts.dtype) != "int32" or not is_whole:
            raise ValueError("counts must be one result's int32 counts, beside its rows")
        address = place.address(counts)
    view = _core.RowsView(place.address(array), len(array), pitch, address, place.on_gpu)
    return Rows(view, len(array), place, (array, counts))


def _descriptors(source: Described, name: str) -> Rows:
    array, place = descriptor_bytes(source, name)
    if array.ndim != 2 or array.shape[1] != DESCRIPTOR_BYTES:
        raise ValueError(
            f"{name} has descriptors of shape {tuple(array.shape)}; it must be (n, 128)"
        )
    return rows_view(*rows_of(array, place, "uint8", name), source, place)


def points_of(source: Features | PaddedFeatures | Array, name: str, columns: int = 2) -> Rows:
    array, place = locate(getattr(source, "keypoints", source), name)
    if array.ndim != 2 or array.shape[1] < columns:
        needed = "x and y" if columns == 2 else "x, y, size and angle"
        raise ValueError(f"{name} has the shape {tuple(array.shape)}; it needs rows of {needed}")
    return rows_view(*rows_of(array, place, "float32", name), source, place)


def _guide(
    guide: Fit | PaddedFit, threshold: float, pairs: tuple[int, ...]
) -> tuple[_core.Guide, Array, Place]:
    record, place = locate(guide_record(guide), "guide")
    if tuple(record.shape) != (*pairs, MODEL_BYTES):
        raise ValueError("guide must hold one model for each pair")
    record = place.packed(record, "uint8")
    return _core.Guide(place.address(record), threshold, place.on_gpu), record, place


class _Pair(NamedTuple):
    queries: _core.DescriptorsView
    trains: _core.DescriptorsView
    capacity: int
    place: Place
    guide: _core.Guide | None
    arrays: object  # What the views point into.


def _pair(
    query: Described, train: Described, guide: Fit | PaddedFit | None = None, threshold: float = 0
) -> _Pair:
    sides = {"query": query, "train": train}
    recipes = [getattr(source, "recipe", UNKNOWN) for source in sides.values()]
    rows = [_descriptors(source, name) for name, source in sides.items()]
    points: list[Rows] = []
    if guide is not None or any(recipe.has_twins for recipe in recipes):
        if not (hasattr(query, "keypoints") and hasattr(train, "keypoints")):
            kind = "matching tilted views" if guide is None else "guided matching"
            raise TypeError(f"{kind} needs features, not descriptors alone")
        points = [points_of(source, name, columns=4) for name, source in sides.items()]
    place = functools.reduce(common, [each.place for each in rows + points])
    view, record, origin = (None, None, place) if guide is None else _guide(guide, threshold, ())
    queries, trains = (
        _core.DescriptorsView(
            rows[i].view, _core.Recipe(*recipes[i]), points[i].view if points else None
        )
        for i in (0, 1)
    )
    return _Pair(
        queries, trains, rows[0].capacity, common(place, origin), view, (rows, points, record)
    )


class Matcher(MadeFromArguments):
    """Matches features, or uint8 (n, 128) descriptors, by exact L2 distance on one device."""

    def __init__(
        self, device: object = "auto", *, threads: int = 0, **options: Unpack[MatchOptions]
    ) -> None:
        chosen = parse_device(device, threads)
        checked = filled(_core.MatchOptions(), with_preset(options, "matching"))
        self._core = _core.Matcher(checked, chosen)
        self.device = str(chosen)

    def reserve(self, query_rows: int, train_rows: int, pairs: int = 1) -> None:
        self._core.reserve(query_rows, train_rows, pairs)

    def match(
        self,
        query: Described,
        train: Described,
        *,
        guide: Fit | PaddedFit | None = None,
        threshold: float = 3,
    ) -> Matches:
        """The matches that pass the options' tests. Waits for the current stream.

        With a `guide`, a query meets only the rows within `threshold` pixels of that model.
        """
        pair = _pair(query, train, guide, threshold)
        if pair.place.on_gpu:
            return self._enqueue(pair).trim()
        return Matches(self._core.match(pair.queries, pair.trains, pair.guide))

    def match_async(
        self,
        query: Described,
        train: Described,
        *,
        guide: Fit | PaddedFit | None = None,
        threshold: float = 3,
    ) -> PaddedMatches:
        """Only enqueues, once the matcher has room for the sizes."""
        return self._enqueue(_pair(query, train, guide, threshold))

    def match_pairs_async(
        self,
        sets: FeatureSets,
        pairs: SetPairs,
        *,
        guide: PaddedFit | None = None,
        threshold: float = 3,
    ) -> PaddedMatches:
        """The same for each (a, b) of `pairs`, which number the `sets`, in one set of launches."""
        given = pair_input(sets, pairs, self.device, with_points=guide is not None)
        size, capacity, place = given.size, given.capacity, given.place
        view, record = (None, None) if guide is None else _guide(guide, threshold, (size,))[:2]
        memory = place.zeros((size * (capacity + 1), MATCH_WORDS), "int32")
        matches = PaddedMatches(memory[size:].reshape(size, capacity, MATCH_WORDS), memory[:size])
        output = _core.MatchListsView(
            place.address(matches.rows), place.address(memory), capacity, size, place.on_gpu
        )
        self._core.match_pairs_async(
            given.sets,
            _core.Recipe(*given.recipe),
            given.pairs,
            view,
            output,
            place.stream(),
            (given, record, memory),
        )
        return matches

    def neighbours(self, query: Described, train: Described) -> Neighbours:
        """One row for each query, unfiltered. For GPU arrays it only enqueues."""
        queries, trains, capacity, place, _, arrays = _pair(query, train)
        if place.on_gpu:
            require_on(self.device, place)
            rows = place.zeros((capacity, NEIGHBOURS_WORDS), "int32")
            self._core.neighbours_async(
                queries,
                trains,
                place.address(rows),
                place.stream(),
                (arrays, rows),
            )
        else:
            rows = self._core.neighbours(queries, trains)
        return Neighbours(rows[:, :2], place.view(rows, "float32")[:, 2:])

    def _enqueue(self, pair: _Pair) -> PaddedMatches:
        queries, trains, capacity, place, guide, _ = pair
        require_on(self.device, place)
        memory = place.zeros((capacity + 1, MATCH_WORDS), "int32")
        matches = PaddedMatches(memory[1:], memory[0])
        output = rows_view(matches.rows, 0, matches, place)
        self._core.match_async(queries, trains, guide, output.view, place.stream(), (pair, memory))
        return matches

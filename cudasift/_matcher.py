from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from . import _core
from ._core import DESCRIPTOR_BYTES, MATCH_WORDS, NEIGHBOURS_WORDS
from ._features import Counted, Features, PaddedFeatures, require_no_overflow
from ._inputs import rows_of
from ._options import MatchOptions, filled, parse_device, require_on
from ._places import Array, Place, common, dtype_name, locate

if TYPE_CHECKING:
    from typing_extensions import Unpack

Described: TypeAlias = "Features | PaddedFeatures | Array"


@dataclass(frozen=True, eq=False)
class _MatchRows:
    rows: Array
    """int32 (n, 3): the query, the train row, and the bits of the distance."""

    @property
    def indices(self) -> Array:
        """int32 (n, 2): the row in the query set, and the row in the train set."""
        return self.rows[:, :2]

    @property
    def distances(self) -> Array:
        """float32 (n,): L2, on the descriptors' bytes."""
        rows, place = locate(self.rows, "rows")
        return place.view(rows, "float32")[:, 2]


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
    """One row for each query, with zeros past the count."""

    counts: Array

    def trim(self) -> Matches:
        """Waits for the current stream, and views the rows written."""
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
    array, place = locate(getattr(source, "descriptors", source), name)
    if array.ndim != 2 or array.shape[1] != DESCRIPTOR_BYTES:
        raise ValueError(
            f"{name} has descriptors of shape {tuple(array.shape)}; it must be (n, 128)"
        )
    if dtype_name(array.dtype) != "uint8":
        raise TypeError(f"{name} has descriptors of type {array.dtype}; it must be uint8")
    return rows_view(*rows_of(array, place, "uint8", name), source, place)


def _pair(query: Described, train: Described) -> tuple[Rows, Rows, Place]:
    queries, trains = _descriptors(query, "query"), _descriptors(train, "train")
    return queries, trains, common(queries.place, trains.place)


class Matcher:
    """Matches features, or uint8 (n, 128) descriptors, by exact L2 distance on one device."""

    def __init__(
        self, device: object = "auto", *, threads: int = 0, **options: Unpack[MatchOptions]
    ) -> None:
        chosen = parse_device(device, threads)
        self._core = _core.Matcher(filled(_core.MatchOptions(), options), chosen)
        self.device = str(chosen)

    def reserve(self, query_rows: int, train_rows: int) -> None:
        self._core.reserve(query_rows, train_rows)

    def match(self, query: Described, train: Described) -> Matches:
        """The matches that pass the options' tests. Waits for the current stream."""
        queries, trains, place = _pair(query, train)
        if place.on_gpu:
            return self._enqueue(queries, trains, place).trim()
        return Matches(self._core.match(queries.view, trains.view))

    def match_async(self, query: Described, train: Described) -> PaddedMatches:
        """Only enqueues, once the matcher has room for the sizes."""
        return self._enqueue(*_pair(query, train))

    def neighbours(self, query: Described, train: Described) -> Neighbours:
        """One row for each query, unfiltered. For GPU arrays it only enqueues."""
        queries, trains, place = _pair(query, train)
        if place.on_gpu:
            require_on(self.device, place)
            rows = place.zeros((queries.capacity, NEIGHBOURS_WORDS), "int32")
            self._core.neighbours_async(
                queries.view,
                trains.view,
                place.address(rows),
                place.stream(),
                (queries, trains, rows),
            )
        else:
            rows = self._core.neighbours(queries.view, trains.view)
        return Neighbours(rows[:, :2], place.view(rows, "float32")[:, 2:])

    def _enqueue(self, queries: Rows, trains: Rows, place: Place) -> PaddedMatches:
        require_on(self.device, place)
        memory = place.zeros((queries.capacity + 1, MATCH_WORDS), "int32")
        matches = PaddedMatches(memory[1:], memory[0])
        output = rows_view(matches.rows, 0, matches, place)
        self._core.match_async(
            queries.view, trains.view, output.view, place.stream(), (queries, trains, memory)
        )
        return matches

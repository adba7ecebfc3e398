"""Jobs on a whole folder: its feature files, its overlaps, and its COLMAP database."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

from . import _core
from ._options import SiftOptions, filled, parse_device, with_preset

if TYPE_CHECKING:
    from typing_extensions import Unpack

Location: TypeAlias = "str | os.PathLike[str]"
Progress: TypeAlias = Callable[[str, int, int], object]
"""Gets the stage, how much of it is done, and its total. What it raises cancels the job."""


class FolderOptions(SiftOptions, total=False):
    device: object
    """Or several, in a list or with commas."""
    threads: int
    masks: Location
    white_level: float
    black_level: float
    page: int


class SceneOptions(FolderOptions, total=False):
    pairs: Literal["auto", "all", "sequence", "gps", "similar", "none"]
    neighbours: int
    loops: bool
    pair_list: Location
    image_list: Location
    ratio: float
    max_distance: float
    threshold: float
    guided: bool
    camera_model: str
    share_cameras: Literal["exif", "all", "folder", "none"]
    camera_params: Sequence[float]
    prune: bool


class Pair(NamedTuple):
    a: str
    b: str
    matches: int
    inliers: int


class Scene(NamedTuple):
    """Images are named by their paths below the folder."""

    pairs: list[Pair]
    """Those that were verified."""
    groups: list[list[str]]
    """The images that pairs connect, the largest group first. A lone image is a group too."""
    features: int
    errors: list[str]
    """What the job went on without. Each was also a warning."""


class FolderSummary(NamedTuple):
    features: dict[Path, int]
    """Of each image that this run did. A stack counts all its pages."""
    errors: list[str]
    """What the job went on without. Each was also a warning."""


def extract_folder(
    source: Location | Sequence[Location],
    output: Location,
    *,
    detect_only: bool = False,
    skip_done: bool = False,
    progress: Progress | None = None,
    **options: Unpack[FolderOptions],
) -> FolderSummary:
    """Writes the files of `cudasift extract`, for a folder or a list of files and folders."""
    _require_collections()
    extraction = _core.FileExtraction()
    _set_extraction(extraction, options)
    paths = [source] if isinstance(source, (str, os.PathLike)) else source
    log = _core.extract_paths(paths, output, detect_only, skip_done, extraction, progress)
    return FolderSummary(dict(log.features), _warned(log))


def pairs(
    folder: Location, *, progress: Progress | None = None, **options: Unpack[SceneOptions]
) -> Scene:
    """Which images of the folder overlap, and how they group."""
    return run_job(folder, None, scene_options(None, options), progress)


def colmap(
    folder: Location,
    database: Location,
    *,
    progress: Progress | None = None,
    **options: Unpack[SceneOptions],
) -> Scene:
    """Writes or goes on with a COLMAP database, whose stored options apply where none is given.

    Raises RuntimeError if it has nothing to reconstruct.
    """
    return run_job(folder, database, scene_options(database, options), progress)


def scene_options(database: Location | None, values: Mapping[str, Any]) -> _core.ColmapOptions:
    _require_collections()
    options = _core.ColmapOptions() if database is None else _core.stored_colmap_options(database)
    # A count of neighbours is for one rule, and parameters are for one model.
    if values.get("pairs", options.pairs) != options.pairs:
        options.neighbours = None
    if values.get("camera_model", options.camera_model) != options.camera_model:
        options.camera_params = []
    if "preset" in values:
        options.adopt(_core.Preset(values["preset"]).matching)
    for_files = {name: values[name] for name in values if name in FolderOptions.__annotations__}
    _set_extraction(options.extraction, for_files)
    return filled(options, {name: values[name] for name in values if name not in for_files})


def run_job(
    folder: Location,
    database: Location | None,
    options: _core.ColmapOptions,
    progress: Progress | None,
    cluster: object = None,
) -> Scene:
    summary, log = _core.run_job(folder, database, options, progress, cluster)
    if not summary.is_finished:
        raise OSError("; ".join(log.errors[:3]))
    names = [os.fspath(image) for image in summary.images()]
    scene = Scene(
        [Pair(names[a], names[b], matches, inliers) for a, b, matches, inliers in summary.pairs()],
        [[names[image] for image in group] for group in summary.groups()],
        summary.features,
        _warned(log),
    )
    if database is not None and options.pairs != "none" and not scene.pairs:
        raise RuntimeError(f"{database}: no pair was verified, so there is nothing to reconstruct")
    return scene


def _require_collections() -> None:
    if not hasattr(_core, "run_job"):
        raise RuntimeError("this build has no jobs on folders; install SQLiteCpp and build again")


def _set_extraction(extraction: _core.FileExtraction, values: Mapping[str, Any]) -> None:
    for_sift = {name: values[name] for name in values if name in SiftOptions.__annotations__}
    filled(extraction.options, with_preset(for_sift, "extraction"))
    others = {name: values[name] for name in values if name not in for_sift}
    device = others.pop("device", "auto")
    filled(extraction, others)
    if device != "auto":
        names = device if isinstance(device, (list, tuple)) else str(device).split(",")
        extraction.devices = [parse_device(name, extraction.threads) for name in names]


def _warned(log: _core.Log) -> list[str]:
    errors: list[str] = log.errors
    for error in errors:
        warnings.warn(error, RuntimeWarning, stacklevel=4)
    return errors

"""Does the jobs on a folder on a Ray cluster. Needs cudasift[ray].

python -m cudasift.ray s3://bucket/images -o s3://bucket/features
python -m cudasift.ray photos --colmap scene.db
"""

from __future__ import annotations

import argparse
import contextlib
import math
import os
import sys
import warnings
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, get_args

import ray
import ray.data

from . import _core
from ._collections import Location, Progress, Scene, SceneOptions, run_job, scene_options
from ._options import Preset, SiftOptions, sift_options
from ._ray_cluster import RETRIES, Cluster
from ._ray_files import IMAGES_PER_CORE_AND_TASK, FileJob, FileWorker, Input
from ._storage import Folder

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Summary(NamedTuple):
    """Both are keyed by the image's path below the source. A stack counts all its pages."""

    features: dict[str, int]
    errors: dict[str, str]


def extract_folder(
    source: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    device: Literal["auto", "cuda", "cpu"] = "auto",
    masks: Location | None = None,
    skip_done: bool = False,
    white_level: float | None = None,
    black_level: float | None = None,
    **options: Unpack[SiftOptions],
) -> Summary:
    """Writes `output/<path below source>.npy` for each image, as `cudasift extract` does.

    Every node must reach the folders. It runs one actor for each GPU of the cluster or, with
    none, for each CPU core. A bad file goes into the summary, and the others are done.
    """
    sift_options(options).validate()
    mask_folder = None if masks is None else Folder(masks)
    job = FileJob(Folder(source), Folder(output), mask_folder, white_level, black_level, options)
    inputs = job.list_inputs()
    if not inputs:
        raise ValueError(f"{source}: the folder holds no images")
    done = job.find_done() if skip_done else {}
    summary = Summary({each.name: done[each.key] for each in inputs if each.key in done}, {})
    rows = _extract_on_actors(job, [each for each in inputs if each.key not in done], device)
    for row in sorted(rows, key=lambda row: str(row["name"])):
        if row["error"]:
            summary.errors[row["name"]] = row["error"]
        else:
            summary.features[row["name"]] = int(row["features"])
    return summary


def _extract_on_actors(job: FileJob, inputs: list[Input], device: str) -> list[dict[str, Any]]:
    if not inputs:
        return []
    device, actors, cores = _plan_actors(device)
    tasks = math.ceil(len(inputs) / (IMAGES_PER_CORE_AND_TASK * cores))
    items = [each._asdict() for each in inputs]
    rows = ray.data.from_items(items, override_num_blocks=tasks).map_batches(
        FileWorker,
        fn_constructor_args=(job, device, cores),
        compute=ray.data.ActorPoolStrategy(
            min_size=1, max_size=min(actors, tasks), initial_size=min(actors, tasks)
        ),
        batch_size=None,
        num_cpus=cores,
        num_gpus=int(device == "cuda"),
        max_task_retries=RETRIES,
    )
    return list(rows.take_all())


def colmap(
    folder: Location,
    database: Location,
    *,
    progress: Progress | None = None,
    **options: Unpack[SceneOptions],
) -> Scene:
    """As `cudasift.colmap`, with every stage done on the cluster.

    Only this machine needs the folder and the database. `device` is "auto", "cuda" or "cpu".
    """
    device, actors, cores = _plan_actors(str(options.pop("device", "auto")))
    chosen = scene_options(database, options)
    with contextlib.closing(Cluster(chosen.extraction, device, actors, cores)) as cluster:
        return run_job(folder, database, chosen, progress, cluster)


def _plan_actors(device: str) -> tuple[Literal["cuda", "cpu"], int, int]:
    """The kind of device, the number of actors, and the cores of each."""
    if device not in ("auto", "cuda", "cpu"):
        raise ValueError(f"device is {device!r}; it must be 'auto', 'cuda' or 'cpu'")
    if not ray.is_initialized():
        ray.init(address="auto")
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    with_gpus = [node for node in nodes if node.get("GPU", 0) >= 1]
    if device == "cuda" and not with_gpus:
        raise _core.DeviceUnavailable("the Ray cluster has no GPU")
    if device == "cpu" or not with_gpus:
        return "cpu", max(int(sum(node.get("CPU", 0) for node in nodes)), 1), 1
    cores = min(node.get("CPU", 0) // node["GPU"] for node in with_gpus)
    return "cuda", int(sum(node["GPU"] for node in with_gpus)), max(int(cores), 1)


def _run_extraction(**arguments: Any) -> list[str]:
    summary = extract_folder(**arguments)
    print(f"{len(summary.features)} of {len(summary.features) + len(summary.errors)} done")
    return [f"{name}: {cause}" for name, cause in summary.errors.items()]


def _run_colmap(source: str, database: str, **options: Any) -> list[str]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # They are printed as errors.
        scene = colmap(source, database, **options)
    print(f"{scene.features} features and {len(scene.pairs)} verified pairs")
    for name in (group[0] for group in scene.groups if len(group) == 1):
        print(f"{name} is connected to nothing")
    return scene.errors


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="python -m cudasift.ray",
        description="Extract a folder or a bucket, or write a COLMAP database, on a Ray cluster.",
        argument_default=argparse.SUPPRESS,
    )
    parser.add_argument("source", help="a folder, or for -o a URI such as s3://bucket/images")
    job = parser.add_mutually_exclusive_group(required=True)
    job.add_argument("-o", "--output", help="the same, for feature files")
    job.add_argument("--colmap", dest="database", help="a new database, or one to go on with")
    parser.add_argument("--device", choices=["auto", "cuda", "cpu"])
    parser.add_argument("--preset", choices=get_args(Preset), help="as for `cudasift extract`")
    parser.add_argument("--max-features", type=int, help="keep this many an image")
    parser.add_argument("--root-sift", action="store_true", help="RootSIFT descriptors")
    parser.add_argument("--white-level", type=float, help="by default from deep pixels' range")
    parser.add_argument("--black-level", type=float, help="the same")
    parser.add_argument("--mask", dest="masks", help="a file, or a folder of them")
    parser.add_argument("--skip-done", action="store_true", help="with -o: go on after a stop")
    parser.add_argument("--pairs", help="with --colmap: as for `cudasift colmap`")
    parser.add_argument("--neighbours", type=int, help="the same")
    given = vars(parser.parse_args(arguments))
    if "output" in given and given.keys() & {"pairs", "neighbours"}:
        parser.error("--pairs and --neighbours need --colmap")
    if "database" in given and "skip_done" in given:
        parser.error("--skip-done needs -o; a database always goes on")
    try:
        errors = _run_extraction(**given) if "output" in given else _run_colmap(**given)
    except (OSError, RuntimeError, ValueError) as error:
        errors = [str(error)]
    for message in errors:
        print(f"cudasift: {message}", file=sys.stderr)
    return 1 if errors else 0


if __name__ == "__main__":
    sys.exit(main())

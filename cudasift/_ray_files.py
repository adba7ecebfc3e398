"""The feature files of a folder, which each of Ray's actors reads and writes for itself."""

from __future__ import annotations

import functools
import hashlib
import io
import json
import posixpath
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, NamedTuple

from . import _core
from ._dispatcher import Dispatcher
from ._options import SiftOptions, members, sift_options
from ._places import Array
from ._storage import Folder

IMAGES_PER_CORE_AND_TASK = 8
# A bucket's objects cannot be appended to, so each task writes a file of its own here.
_JOURNAL = ".cudasift-tasks"


class Input(NamedTuple):
    name: str
    mask: str
    """Its name among the masks; empty if there is none."""
    key: str
    """A digest of all that decides its features."""


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


@dataclass(frozen=True)
class FileJob:
    source: Folder
    output: Folder
    masks: Folder | None
    white_level: float | None
    black_level: float | None
    options: SiftOptions

    def list_inputs(self) -> list[Input]:
        """By the rules of the program, but from the files' names alone."""
        options = members(sift_options(self.options)) | {"memory_limit": 0}
        settings = (_core.version, options, self.white_level, self.black_level)
        images, masks = self.source.stamps(), self._mask_stamps()
        inputs = []
        for name in sorted(filter(_core.is_image_name, images)):
            if not self._is_mask(name):
                mask = self._mask_of(name, masks)
                key = _digest(settings, name, images[name], mask, masks.get(mask))
                inputs.append(Input(name, mask, key))
        return inputs

    def find_done(self) -> dict[str, int]:
        """The number of features for each key whose results are as an earlier run left them."""
        stamps = self.output.stamps(may_be_absent=True)
        tasks = [name for name in stamps if name.startswith(_JOURNAL) and name.endswith(".json")]
        with ThreadPoolExecutor() as threads:
            return {
                entry["key"]: entry["features"]
                for task in threads.map(self.output.read, tasks)
                for entry in json.loads(task)
                if entry["results"].items() <= stamps.items()
            }

    def read_mask(self, name: str) -> Array | None:
        if self.masks is None:
            return None
        return _core.ImageFile(self.masks.read(name), self.masks.path(name)).decode_mask().pixels()

    def _mask_stamps(self) -> dict[str, str]:
        if self.masks is None:
            return {}
        return {".": self.masks.stamp(".")} if self.masks.is_file() else self.masks.stamps()

    def _is_mask(self, name: str) -> bool:
        if self.masks is None or self.masks.path() == self.source.path():
            return False
        return posixpath.join(self.source.path(name), "").startswith(self.masks.path() + "/")

    def _mask_of(self, name: str, stamps: dict[str, str]) -> str:
        if self.masks is not None:
            for mask in (".", *map(str, _core.mask_names(name))):
                if mask in stamps and self.masks.path(mask) != self.source.path(name):
                    return mask
        return ""


class FileWorker:
    def __init__(self, job: FileJob, device: str, cores: int) -> None:
        self._job = job
        self._dispatcher = Dispatcher([device], threads=cores, **job.options)
        # One file may mask every image.
        self._read_mask = functools.lru_cache(maxsize=1)(job.read_mask)
        # More than the cores, as a thread also waits for the storage and for the card's decoder.
        self._threads = ThreadPoolExecutor(
            IMAGES_PER_CORE_AND_TASK * cores if device == "cuda" else 2
        )

    def __call__(self, batch: dict[str, Any]) -> dict[str, Any]:
        inputs = list(map(Input, *(map(str, batch[field]) for field in Input._fields)))
        entries = list(self._threads.map(self._try_to_extract, inputs))
        done = [entry for entry in entries if not entry["error"]]
        if done:
            self._job.output.write(f"{_JOURNAL}/{_digest(inputs)}.json", json.dumps(done).encode())
        return {field: [each[field] for each in entries] for field in ("name", "features", "error")}

    def _try_to_extract(self, image: Input) -> dict[str, Any]:
        try:
            count, results = self._extract(image)
        except (MemoryError, OSError, ValueError) as error:
            cause = str(error).removeprefix(f"{image.name}: ") or repr(error)
            return {"name": image.name, "features": 0, "error": cause}
        return image._asdict() | {"features": count, "error": "", "results": results}

    def _extract(self, image: Input) -> tuple[int, dict[str, str]]:
        """The number of features, and the stamp of each file written."""
        job, name = self._job, image.name
        if job.masks and not image.mask:
            raise OSError(f"it has no mask, such as {job.masks.path(name)}.png")
        mask = self._read_mask(image.mask)
        file = _core.ImageFile(job.source.read(name), name)
        count, results = 0, {}
        for page in range(file.pages):
            features = self._dispatcher.submit(
                file, mask, page=page, white_level=job.white_level, black_level=job.black_level
            ).result()
            result = f"{name}/{page}.npy" if file.pages > 1 else f"{name}.npy"
            features.save(contents := io.BytesIO())
            job.output.write(result, contents.getbuffer())
            results[result] = job.output.stamp(result)
            count += len(features)
        return count, results

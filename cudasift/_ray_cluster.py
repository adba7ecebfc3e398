"""Carries the work of a job to Ray's actors. The job, and its database, stay on the driver."""

from __future__ import annotations

import queue
import threading
from collections import OrderedDict
from collections.abc import Callable
from typing import Any

import ray

from . import _core
from ._options import parse_device

RETRIES = 5
"""A file that crashes its decoder would otherwise be tried for ever."""
_CALLS_PER_CORE = 2
_SHARED_BYTES = 2 << 30


class _SceneWorker:
    def __init__(
        self, settings: dict[str, str], memory_limit: int, device: str, cores: int
    ) -> None:
        self._core = _core.ClusterWorker(settings, memory_limit, parse_device(device, cores), cores)

    def extract(self, request: tuple[Any, ...]) -> object:
        return self._core.extract(request)

    def run(self, request: tuple[Any, ...], images: dict[int, Any]) -> object:
        # Only the images that the device lacks are fetched.
        return self._core.run(request, lambda image: ray.get(images[image]))


class Cluster:
    """What the library's job calls, from `threads` threads at once."""

    def __init__(
        self, extraction: _core.FileExtraction, device: str, actors: int, cores: int
    ) -> None:
        self.on_gpus = device == "cuda"
        calls = _CALLS_PER_CORE * cores
        self.threads = actors * calls
        worker = ray.remote(_SceneWorker).options(
            num_cpus=cores,
            num_gpus=int(self.on_gpus),
            max_concurrency=calls,
            max_restarts=-1,
            max_task_retries=RETRIES,
        )
        settings = _core.extraction_settings(extraction)
        limit = extraction.options.memory_limit
        self._actors = [worker.remote(settings, limit, device, cores) for _ in range(actors)]
        self._free: queue.SimpleQueue[Any] = queue.SimpleQueue()
        for actor in self._actors * calls:
            self._free.put(actor)
        self._lock = threading.Lock()
        self._shared: OrderedDict[tuple[bool, int], tuple[Any, int]] = OrderedDict()
        self._shared_bytes = 0

    def extract(self, request: tuple[Any, ...]) -> object:
        return self._call("extract", request)

    def run(
        self, request: tuple[Any, ...], stage: bool, images: list[int], load: Callable[[int], Any]
    ) -> object:
        shared = {image: self._share(stage, image, load) for image in images}
        return self._call("run", request, shared)

    def close(self) -> None:
        for actor in self._actors:
            ray.kill(actor)

    def _call(self, method: str, *arguments: object) -> object:
        actor = self._free.get()
        try:
            return ray.get(getattr(actor, method).remote(*arguments))
        finally:
            self._free.put(actor)

    def _share(self, stage: bool, image: int, load: Callable[[int], Any]) -> Any:
        """The image in Ray's object store, where those that were used last are kept."""
        key = (stage, image)
        with self._lock:
            if key not in self._shared:
                parts = load(image)
                self._shared[key] = ray.put(parts), sum(map(len, parts))
                self._shared_bytes += self._shared[key][1]
            self._shared.move_to_end(key)
            reference, _ = self._shared[key]
            while self._shared_bytes > _SHARED_BYTES:
                _, (_, size) = self._shared.popitem(last=False)
                self._shared_bytes -= size
            return reference

from __future__ import annotations

import math
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent import futures
from typing import TYPE_CHECKING, NamedTuple

from . import _core
from ._features import Features, Recipe, Size, from_rows
from ._files import is_file, open_file
from ._inputs import ImageOptions, frame, host_mask, levels
from ._options import SiftOptions, parse_device, sift_options
from ._places import Array

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

_SECONDS_BETWEEN_SIGNAL_CHECKS = 0.1


class DeviceReport(NamedTuple):
    device: str
    lanes: int
    images: int
    """How many it has finished."""
    stripes: int
    """How many it has done of other devices' images."""
    failure: str | None
    """Why it was retired, if it was."""


class Future:
    """The features of one submitted image, as NumPy arrays."""

    def __init__(self, core: _core.Future, recipe: Recipe, size: Size | None = None) -> None:
        self._core = core
        self._recipe = recipe
        self._size = size

    def done(self) -> bool:
        return self._core.wait(0)

    def result(self, timeout: float | None = None) -> Features:
        """Raises the image's error, or concurrent.futures' TimeoutError or CancelledError."""
        end = math.inf if timeout is None else time.monotonic() + timeout
        while not self._core.wait(min(end - time.monotonic(), _SECONDS_BETWEEN_SIGNAL_CHECKS)):
            if time.monotonic() >= end:
                raise futures.TimeoutError(f"the image was not done within {timeout} s")
        rows, descriptors, shapes = self._core.result()
        # The future keeps its own rows, for the next call.
        return from_rows(rows.copy(), descriptors, shapes, self._size, self._recipe)


class Dispatcher:
    """Spreads images over several devices: by default every GPU, or else the CPU.

    An image is an array, which must not change until its future is done, or a file's path or bytes.
    `threads` is that of each CPU worker, and the cores that decode files.
    """

    def __init__(
        self,
        devices: Sequence[object] | str = (),
        *,
        lanes: int = 0,
        queue_capacity: int = 0,
        threads: int = 0,
        **options: Unpack[SiftOptions],
    ) -> None:
        if devices == "auto" or not devices:
            devices = _core.cuda_devices() or ["cpu"]
        names = devices.split(",") if isinstance(devices, str) else devices
        chosen = [parse_device(name, threads) for name in names]
        checked = sift_options(options)
        self._recipe = Recipe.of(checked)
        self._core: _core.Dispatcher | None = _core.Dispatcher(
            checked, chosen, lanes, queue_capacity, threads
        )

    def submit(
        self,
        image: Array,
        mask: Array | None = None,
        **options: Unpack[ImageOptions],
    ) -> Future:
        """Blocks while the queue is full. A GPU array stays there, and follows its stream."""
        if is_file(image):
            file = open_file(image) if isinstance(image, bytes) else image
            page = options.get("page")
            future = self._open().submit_file(file, page, *levels(options), *host_mask(mask))
            return Future(future, self._recipe)
        inputs = frame(image, mask, options)
        stream = inputs.place.stream()
        return Future(
            self._open().submit(inputs.image, inputs.mask, stream, inputs.arrays),
            self._recipe,
            inputs.size,
        )

    def map(
        self,
        images: Iterable[Array],
        **options: Unpack[ImageOptions],
    ) -> Iterator[Features]:
        """Each image's features, in order. It takes only a few images ahead of its results."""
        ahead = 2 * sum(report.lanes for report in self.report())
        pending: deque[Future] = deque()
        for image in images:
            pending.append(self.submit(image, **options))
            if len(pending) > (2 * self._open().useful_threads() if is_file(image) else ahead):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()

    def cancel(self) -> None:
        """Drops every image that still waits for a lane."""
        self._open().cancel()

    def report(self) -> list[DeviceReport]:
        return [
            DeviceReport(str(each.device), each.lanes, each.images, each.stripes, each.failure)
            for each in self._open().report()
        ]

    def close(self) -> None:
        """Finishes every image that was submitted, and frees the devices' memory."""
        self._core = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _open(self) -> _core.Dispatcher:
        if self._core is None:
            raise RuntimeError("the dispatcher is closed")
        return self._core

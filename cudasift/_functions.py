"""One-line forms, which reuse the objects of earlier calls."""

from __future__ import annotations

import contextlib
import os
import threading
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

from ._estimator import Estimator, Pairs, Points, Verifier
from ._extractor import Extractor
from ._features import Features
from ._files import is_file
from ._fits import Fit, Model, PaddedFit, Verification
from ._inputs import Channels
from ._matcher import Described, Matcher, Matches
from ._options import FitOptions, MatchOptions, SiftOptions
from ._pairs import Camera
from ._places import Array, locate

if TYPE_CHECKING:
    from typing_extensions import Unpack

_Object = TypeVar("_Object")


class _Shelf:
    """The objects last used. Each is lent to one thread at a time, so threads run side by side."""

    _SIZE = 8

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._lock = threading.Lock()
        self._idle: list[tuple[object, Any]] = []

    @contextlib.contextmanager
    def lend(
        self, kind: Callable[..., _Object], device: object, options: Mapping[str, object]
    ) -> Iterator[_Object]:
        key = (kind, device, options)
        with self._lock:
            keys = [each for each, _ in self._idle]
            item = self._idle.pop(keys.index(key))[1] if key in keys else None
        if item is None:
            item = kind(device, **options)
        try:
            yield item
        finally:
            with self._lock:
                self._idle.insert(0, (key, item))
                del self._idle[self._SIZE :]


_shelf = _Shelf()
os.register_at_fork(after_in_child=_shelf.reset)


def _device_for(device: object, **inputs: object) -> object:
    """For "auto", the GPU that holds one of the inputs."""
    if device != "auto":
        return device
    for name, source in inputs.items():
        if is_file(source) or isinstance(source, (list, tuple)):
            continue
        _, place = locate(getattr(source, "keypoints", source), name)
        if place.on_gpu:
            return place.device
    return device


def extract(
    image: Array,
    mask: Array | None = None,
    *,
    channels: Channels | None = None,
    white_level: float | None = None,
    black_level: float | None = None,
    page: int | None = None,
    device: object = "auto",
    float_descriptors: bool = False,
    **options: Unpack[SiftOptions],
) -> Features:
    """As Extractor.extract, by default on the image's GPU, else the first, else the CPU."""
    settings = {"float_descriptors": float_descriptors, **options}
    with _shelf.lend(Extractor, _device_for(device, image=image), settings) as extractor:
        return extractor.extract(
            image,
            mask,
            channels=channels,
            white_level=white_level,
            black_level=black_level,
            page=page,
        )


def match(
    query: Described,
    train: Described,
    *,
    guide: Fit | PaddedFit | None = None,
    threshold: float = 3,
    device: object = "auto",
    **options: Unpack[MatchOptions],
) -> Matches:
    """As Matcher.match."""
    with _shelf.lend(Matcher, _device_for(device, query=query, train=train), options) as matcher:
        return matcher.match(query, train, guide=guide, threshold=threshold)


def fit(
    a: Points,
    b: Points,
    matches: Pairs | None = None,
    model: Model = "homography",
    *,
    camera: Camera | None = None,
    camera_a: Camera | None = None,
    camera_b: Camera | None = None,
    device: object = "auto",
    **options: Unpack[FitOptions],
) -> Fit | None:
    """As Estimator.fit."""
    chosen = _device_for(device, a=a, b=b)
    with _shelf.lend(Estimator, chosen, {"model": model, **options}) as estimator:
        return estimator.fit(a, b, matches, camera=camera, camera_a=camera_a, camera_b=camera_b)


def homography(
    a: Points,
    b: Points,
    matches: Pairs | None = None,
    *,
    device: object = "auto",
    **options: Unpack[FitOptions],
) -> Fit | None:
    """`fit` for that model."""
    return fit(a, b, matches, "homography", device=device, **options)


def verify(
    a: Points,
    b: Points,
    matches: Pairs | None = None,
    *,
    camera: Camera | None = None,
    camera_a: Camera | None = None,
    camera_b: Camera | None = None,
    device: object = "auto",
    **options: Unpack[FitOptions],
) -> Verification:
    """As Verifier.verify."""
    with _shelf.lend(Verifier, _device_for(device, a=a, b=b), options) as verifier:
        return verifier.verify(a, b, matches, camera=camera, camera_a=camera_a, camera_b=camera_b)


def free_memory() -> None:
    """Frees the workspaces that the functions above keep between calls."""
    _shelf.reset()

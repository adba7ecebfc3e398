"""The keyword arguments. Their defaults and ranges are those of the C++ library."""

from __future__ import annotations

import difflib
from collections.abc import Iterable, Mapping
from typing import Literal, TypedDict, TypeVar

from . import _core
from ._places import Place


class SiftOptions(TypedDict, total=False):
    layers: int
    contrast_threshold: float
    edge_threshold: float
    sigma: float
    max_features: int
    keep: Literal["strongest", "largest"]
    double_image: bool
    upright: bool
    root_sift: bool
    memory_limit: int


class MatchOptions(TypedDict, total=False):
    ratio: float
    mutual: bool
    symmetric: bool
    max_distance: float


class FitOptions(TypedDict, total=False):
    threshold: float
    hypotheses: int
    min_inliers: int
    seed: int


_Options = TypeVar("_Options")


def unknown_option(name: str, known: Iterable[str]) -> TypeError:
    nearest = difflib.get_close_matches(name, known, n=1, cutoff=0)
    return TypeError(f"there is no option {name!r}; the nearest is {nearest[0]!r}")


def filled(options: _Options, values: Mapping[str, object]) -> _Options:
    for name, value in values.items():
        try:
            setattr(options, name, value)
        except AttributeError:
            known = [each for each, kind in vars(type(options)).items() if type(kind) is property]
            raise unknown_option(name, known) from None
        except TypeError:
            kind = type(getattr(options, name)).__name__
            raise TypeError(f"{name} is {value!r}; it must be of type {kind}, in range") from None
    return options


def parse_device(name: object, threads: int) -> _core.Device:
    """Takes whatever prints as a device's name, such as a torch.device."""
    device = _core.Device.parse(str(name))
    return device if device.is_cuda else _core.Device.cpu(threads)


def require_on(device: str, place: Place) -> None:
    """An enqueuing call leaves its result beside its input, and that must be on the device."""
    if place.device != device:
        raise ValueError(f"the arrays are on {place.device}; this call needs them on {device}")

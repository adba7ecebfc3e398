"""The keyword arguments. Their defaults and ranges are those of the C++ library."""

from __future__ import annotations

import difflib
from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypedDict, TypeVar

from . import _core
from ._places import Place

Preset = Literal["opencv", "colmap", "quality", "steep"]


class SiftOptions(TypedDict, total=False):
    preset: Preset
    layers: int
    contrast_threshold: float
    edge_threshold: float
    sigma: float
    max_features: int
    keep: Literal["strongest", "largest"]
    double_image: bool
    upright: bool
    one_per_pixel: bool
    root_sift: bool
    pooling: bool
    affine_shapes: bool
    tilts: bool
    memory_limit: int


class MatchOptions(TypedDict, total=False):
    preset: Preset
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


def members(options: object) -> dict[str, Any]:
    kinds = vars(type(options)).items()
    return {name: getattr(options, name) for name, kind in kinds if getattr(kind, "fset", None)}


def with_preset(values: Mapping[str, Any], half: str) -> dict[str, Any]:
    """The values of a preset's "extraction" or "matching" in its place, under the others."""
    others = dict(values)
    if "preset" not in others:
        return others
    return members(getattr(_core.Preset(str(others.pop("preset"))), half)) | others


def sift_options(values: Mapping[str, object]) -> _core.Options:
    return filled(_core.Options(), with_preset(values, "extraction"))


def filled(options: _Options, values: Mapping[str, object]) -> _Options:
    for name, value in values.items():
        try:
            setattr(options, name, value)
        except AttributeError:
            raise unknown_option(name, members(options)) from None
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

"""OpenCV's SIFT features, matching and two-view geometry on NVIDIA GPUs and on the CPU."""

import importlib
import pkgutil
from types import ModuleType

# In a checkout, this folder hides the installed or built one, which holds the compiled module.
__path__ = pkgutil.extend_path(__path__, __name__)

from . import _core
from ._collections import FolderSummary, Pair, Scene, colmap, extract_folder, pairs
from ._core import CudaError, DeviceUnavailable, Status, built_with_cuda, image_formats
from ._dispatcher import DeviceReport, Dispatcher, Future
from ._drop_in import SIFT, SIFT_create
from ._estimator import Estimator, HomographyEstimator, Verifier
from ._extractor import Extractor
from ._features import Features, PaddedFeatures, Recipe, load
from ._files import count_pages, read_image
from ._fits import Fit, PaddedFit, Verification
from ._functions import extract, fit, free_memory, homography, match, verify
from ._matcher import Matcher, Matches, Neighbours, PaddedMatches
from ._pairs import stack

Homography = Fit
PaddedHomography = PaddedFit

__version__ = _core.version
__all__ = [
    "SIFT",
    "CudaError",
    "DeviceReport",
    "DeviceUnavailable",
    "Dispatcher",
    "Estimator",
    "Extractor",
    "Features",
    "Fit",
    "FolderSummary",
    "Future",
    "Homography",
    "HomographyEstimator",
    "Matcher",
    "Matches",
    "Neighbours",
    "PaddedFeatures",
    "PaddedFit",
    "PaddedHomography",
    "PaddedMatches",
    "Pair",
    "Recipe",
    "SIFT_create",
    "Scene",
    "Status",
    "Verification",
    "Verifier",
    "built_with_cuda",
    "colmap",
    "count_pages",
    "cuda_devices",
    "extract",
    "extract_folder",
    "fit",
    "free_memory",
    "homography",
    "image_formats",
    "load",
    "match",
    "pairs",
    "read_image",
    "stack",
    "verify",
]


def cuda_devices() -> list[str]:
    """Every GPU, as "cuda:N"."""
    return [str(device) for device in _core.cuda_devices()]


def __getattr__(name: str) -> ModuleType:
    """`cudasift.torch` is imported when first named, as PyTorch is optional and slow to load."""
    if name != "torch":
        raise AttributeError(f"module 'cudasift' has no attribute {name!r}")
    return importlib.import_module("cudasift.torch")

"""OpenCV's SIFT features, matching and homographies on NVIDIA GPUs and on the CPU."""

import pkgutil

# In a checkout, this folder hides the installed or built one, which holds the compiled module.
__path__ = pkgutil.extend_path(__path__, __name__)

from . import _core
from ._core import CudaError, DeviceUnavailable, Status, built_with_cuda
from ._dispatcher import DeviceReport, Dispatcher, Future
from ._extractor import Extractor
from ._features import Features, PaddedFeatures
from ._functions import extract, free_memory, homography, match
from ._homography import Homography, HomographyEstimator, PaddedHomography
from ._matcher import Matcher, Matches, Neighbours, PaddedMatches

__version__ = _core.version
__all__ = [
    "CudaError",
    "DeviceReport",
    "DeviceUnavailable",
    "Dispatcher",
    "Extractor",
    "Features",
    "Future",
    "Homography",
    "HomographyEstimator",
    "Matcher",
    "Matches",
    "Neighbours",
    "PaddedFeatures",
    "PaddedHomography",
    "PaddedMatches",
    "Status",
    "built_with_cuda",
    "cuda_devices",
    "extract",
    "free_memory",
    "homography",
    "match",
]


def cuda_devices() -> list[str]:
    """Every GPU, as "cuda:N"."""
    return [str(device) for device in _core.cuda_devices()]

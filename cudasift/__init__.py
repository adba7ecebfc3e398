"""OpenCV's SIFT features, matching and homographies on NVIDIA GPUs and on the CPU."""

import pkgutil

# In a checkout, this folder hides the installed or built one, which holds the compiled module.
__path__ = pkgutil.extend_path(__path__, __name__)

from . import _core
from ._core import CudaError, DeviceUnavailable, Status, built_with_cuda, image_formats
from ._dispatcher import DeviceReport, Dispatcher, Future
from ._extractor import Extractor
from ._features import Features, PaddedFeatures
from ._files import count_pages, read_image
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
    "count_pages",
    "cuda_devices",
    "extract",
    "free_memory",
    "homography",
    "image_formats",
    "match",
    "read_image",
]


def cuda_devices() -> list[str]:
    """Every GPU, as "cuda:N"."""
    return [str(device) for device in _core.cuda_devices()]

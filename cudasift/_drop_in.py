"""The drop-in for cv2.SIFT. Its names and arguments are OpenCV's."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np

from . import _core
from ._extractor import keypoint_rows
from ._features import from_rows
from ._inputs import Frame, frame, host_mask
from ._options import parse_device
from ._places import HOST, Array

KeyPoints: TypeAlias = tuple[Any, ...]
"""Of cv2.KeyPoint."""

_CV_8U, _CV_32F, _NORM_L2 = 0, 5, 4
_DTYPES = {_CV_8U: "uint8", _CV_32F: "float32"}


@contextlib.contextmanager
def _opencv_errors() -> Iterator[None]:
    import cv2

    try:
        yield
    except (MemoryError, RuntimeError, TypeError, ValueError) as error:
        raise cv2.error(str(error)) from error


def _array(matrix: Any) -> Array:
    return matrix.get() if type(matrix).__name__ == "UMat" else np.asarray(matrix)


def _frame(image: Any) -> Frame:
    pixels = _array(image)
    if pixels.size == 0 or pixels.dtype != np.uint8:
        raise ValueError("image is empty, or its depth is not CV_8U")
    return frame(pixels, None, {"channels": "bgr" if pixels.ndim == 3 else None})


def _accessors(name: str) -> tuple[Any, Any]:
    def get(self: SIFT) -> Any:
        return self._values[name]

    def set_to(self: SIFT, value: Any) -> None:
        self.__setstate__(self._values | {name: value})

    return get, set_to


class SIFT:
    """What `SIFT_create` gives. It is no cv2.Feature2D, but has the methods of cv2.SIFT."""

    _values: dict[str, Any]

    def __init__(self, values: dict[str, Any]) -> None:
        self.__setstate__(values)

    def __getstate__(self) -> dict[str, Any]:
        return self._values

    def __setstate__(self, values: dict[str, Any]) -> None:
        import cv2

        names = ("nfeatures", "nOctaveLayers", "contrastThreshold", "edgeThreshold", "sigma")
        with _opencv_errors():
            if (kind := values["descriptorType"]) not in _DTYPES:
                raise ValueError(f"descriptorType is {kind}; it must be CV_32F or CV_8U")
            arguments = [values[name] for name in names]
            arguments.append(parse_device(values["device"], cv2.getNumThreads()))
            self._core = _core.ConventionalSift(*arguments)
        self._values = values

    def detectAndCompute(
        self, image: Any, mask: Any, descriptors: Any = None, useProvidedKeypoints: bool = False
    ) -> tuple[KeyPoints, Array | None]:
        # As in cv2, this call has no way to be given keypoints.
        return self.compute(image, ()) if useProvidedKeypoints else self._find(image, mask, True)

    def detect(self, image: Any, mask: Any = None) -> KeyPoints:
        """A list of images, and of masks, gives a result for each."""
        if not isinstance(image, (list, tuple)):
            return self._find(image, mask, described=False)[0]
        return tuple(map(self.detect, image, mask or [None] * len(image)))

    def compute(
        self, image: Any, keypoints: Sequence[Any], descriptors: Any = None
    ) -> tuple[KeyPoints, Any]:
        """A list of images, and of their keypoints, gives results for each."""
        if isinstance(image, (list, tuple)):
            results = [self.compute(*each) for each in zip(image, keypoints, strict=True)]
            return tuple(each[0] for each in results), tuple(each[1] for each in results)
        with _opencv_errors():
            inputs, rows = _frame(image), keypoint_rows(keypoints, HOST)
            described = self._core.describe(inputs.image, HOST.address(rows), len(rows))
        return tuple(keypoints), self._typed(described)

    def write(self, fileName: str) -> None:
        import cv2

        storage = cv2.FileStorage(fileName, cv2.FILE_STORAGE_WRITE)
        storage.write("name", self.getDefaultName())
        for name, value in self._stored().items():
            storage.write(name, value)
        storage.release()

    def read(self, fileName: str) -> None:
        import cv2

        storage = cv2.FileStorage(fileName, cv2.FILE_STORAGE_READ)
        nodes = {name: storage.getNode(name) for name in self._stored()}
        found = {
            name: int(node.real()) if node.isInt() else node.real()
            for name, node in nodes.items()
            if not node.empty()
        }
        self.__setstate__(self._values | found)

    getNFeatures, setNFeatures = _accessors("nfeatures")
    getNOctaveLayers, setNOctaveLayers = _accessors("nOctaveLayers")
    getContrastThreshold, setContrastThreshold = _accessors("contrastThreshold")
    getEdgeThreshold, setEdgeThreshold = _accessors("edgeThreshold")
    getSigma, setSigma = _accessors("sigma")
    getDevice, setDevice = _accessors("device")

    def descriptorSize(self) -> int:
        return _core.DESCRIPTOR_BYTES

    def descriptorType(self) -> int:
        return int(self._values["descriptorType"])

    def defaultNorm(self) -> int:
        return _NORM_L2

    def getDefaultName(self) -> str:
        return "Feature2D.SIFT"

    def empty(self) -> bool:
        """As for cv2.SIFT, which has nothing trained."""
        return True

    def _stored(self) -> dict[str, Any]:
        return {name: value for name, value in self._values.items() if name != "device"}

    def _find(self, image: Any, mask: Any, described: bool) -> tuple[KeyPoints, Array | None]:
        with _opencv_errors():
            inputs = _frame(image)
            mask_view, mask = host_mask(None if mask is None else _array(mask))
            rows, descriptors, _ = self._core.find(inputs.image, mask_view, described)
        return tuple(from_rows(rows, None).to_cv_keypoints()), self._typed(descriptors)

    def _typed(self, descriptors: Array) -> Array | None:
        import cv2

        if len(descriptors) == 0 and (cv2.getVersionMajor(), cv2.getVersionMinor()) < (5, 1):
            return None  # Its form of an empty matrix.
        return descriptors.astype(_DTYPES[self.descriptorType()], copy=False)


def SIFT_create(
    nfeatures: int = 0,
    nOctaveLayers: int = 3,
    contrastThreshold: float = 0.04,
    edgeThreshold: float = 10,
    sigma: float = 1.6,
    descriptorType: int = _CV_32F,
    enable_precise_upscale: bool = False,
    *,
    device: object = "auto",
) -> SIFT:
    """In place of cv2.SIFT_create. Needs OpenCV."""
    if isinstance(descriptorType, bool):  # cv2 has a second form, without that argument.
        enable_precise_upscale = descriptorType
        descriptorType = _CV_32F
    with _opencv_errors():
        if enable_precise_upscale:
            raise ValueError(
                "enable_precise_upscale is not supported; cudasift.extract gives true positions"
            )
    return SIFT(
        {
            "nfeatures": nfeatures,
            "nOctaveLayers": nOctaveLayers,
            "contrastThreshold": contrastThreshold,
            "edgeThreshold": edgeThreshold,
            "sigma": sigma,
            "descriptorType": descriptorType,
            "device": device,
        }
    )

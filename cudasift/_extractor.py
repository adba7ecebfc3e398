from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from . import _core
from ._core import DESCRIPTOR_BYTES, KEYPOINT_WORDS, OCTAVE_WORD
from ._features import (
    Features,
    PaddedFeatures,
    PaddedLayout,
    Recipe,
    Size,
    as_features,
    from_rows,
)
from ._inputs import Frame, ImageOptions, frame, has_channels_first
from ._options import SiftOptions, parse_device, require_on, sift_options
from ._pickling import MadeFromArguments
from ._places import Array, Place, common, locate, to_numpy

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Extractor(MadeFromArguments):
    """Finds and describes SIFT features on one device: "auto", "cpu" or "cuda:N".

    An image is (height, width), or with `channels` has 3 or 4 of them, last or first. It may also
    be a file's path or bytes. Work on GPU arrays goes on the current stream of their library, and
    its results are arrays of that library. Descriptors are uint8, or with `float_descriptors` the
    same values as float32.
    """

    def __init__(
        self,
        device: object = "auto",
        *,
        threads: int = 0,
        float_descriptors: bool = False,
        **options: Unpack[SiftOptions],
    ) -> None:
        chosen = parse_device(device, threads)
        self._options = sift_options(options)
        self._core = _core.Extractor(self._options, chosen)
        self._recipe = Recipe.of(self._options)
        self._as_floats = bool(float_descriptors)
        self._dtype = "float32" if float_descriptors else "uint8"
        self._may_widen = True  # Until the caller has said how much room to take.
        self.device = str(chosen)

    def extract(
        self,
        image: Array,
        mask: Array | None = None,
        **options: Unpack[ImageOptions],
    ) -> Features:
        """Every feature that lies on a non-zero pixel of `mask`. Waits for the current stream."""
        return self._wait_for(frame(image, mask, options), described=True)

    def extract_batch(
        self,
        images: Array | Sequence[Array],
        masks: Array | Sequence[Array | None] | None = None,
        **options: Unpack[ImageOptions],
    ) -> list[Features]:
        """The result of `extract` for each image in host memory. Small ones share their launches.

        The images and masks are as for `extract_async`, which takes those on a GPU.
        """
        frames, views = _batch_views(images, masks, options)
        for inputs in frames:
            require_on("cpu", inputs.place)
        results = zip(self._core.extract_batch(views), _sizes(frames, len(views)), strict=True)
        return [self._from_host(*arrays, size) for arrays, size in results]

    def detect(
        self,
        image: Array,
        mask: Array | None = None,
        **options: Unpack[ImageOptions],
    ) -> Features:
        """The keypoints of `extract`, without descriptors."""
        return self._wait_for(frame(image, mask, options), described=False)

    def describe(
        self,
        image: Array,
        keypoints: Features | Array,
        **options: Unpack[ImageOptions],
    ) -> Array:
        """Row i describes keypoint i. A matrix begins with the columns x, y, size and angle."""
        inputs = frame(image, None, options)
        view, place = inputs.image, inputs.place
        rows = keypoint_rows(keypoints, place)
        if not place.on_gpu:
            described = self._core.describe(view, place.address(rows), len(rows))
            return described.astype(self._dtype, copy=False)
        require_on(self.device, place)
        descriptors = place.empty((len(rows), DESCRIPTOR_BYTES), self._dtype)
        self._core.describe_into(
            view,
            place.address(rows),
            len(rows),
            place.address(descriptors),
            self._as_floats,
            place.stream(),
            (inputs, rows, descriptors),
        )
        return descriptors

    def reserve(self, width: int, height: int, capacity: int = 0, *, images: int = 1) -> None:
        """Makes room for `images` of this size at once, with `capacity` features each.

        A capacity of 0 means 0.05 a pixel. A larger batch works too, in several sets of launches.
        """
        self._core.reserve(width, height, capacity, images)
        self._may_widen = False

    def extract_async(
        self,
        images: Array | Sequence[Array],
        masks: Array | Sequence[Array | None] | None = None,
        *,
        capacity: int | None = None,
        **options: Unpack[ImageOptions],
    ) -> PaddedFeatures:
        """Only enqueues, once the extractor has room for the size.

        `images` is one image, a list, or an array with one more axis in front; a batch takes one
        mask, or one for each image. `capacity` is the rows of each result: by default
        `max_features`, or else 0.05 a pixel, and 15 times that with `tilts`.
        """
        if _is_batch(images, options.get("channels")):
            frames, views = _batch_views(images, masks, options)
            place = functools.reduce(common, [inputs.place for inputs in frames])
            size: Size | list[Size] = _sizes(frames, len(views))
        else:
            only = frame(images, masks, options)
            frames, place, views, size = [only], only.place, [(only.image, only.mask)], only.size
        require_on(self.device, place)
        if capacity is None:
            capacity = max(self._options.default_rows(*each.size) for each in frames)
        if capacity < 1:
            raise ValueError(f"capacity is {capacity}; it must be 1 or more")
        # One allocation, cut up only once the work is on its way.
        layout = PaddedLayout(capacity, self._as_floats, self._options.gives_shapes)
        memory = place.empty((layout.bytes_for(len(views)),), "uint8")
        self._core.extract_async(
            views,
            place.address(memory),
            capacity,
            self._as_floats,
            self._may_widen,
            place.stream(),
            (frames, memory),
        )
        return layout.view(place, memory, size, self._recipe)

    def _from_host(self, rows: Array, descriptors: Array, shapes: Array, size: Size) -> Features:
        descriptors = descriptors.astype(self._dtype, copy=False)
        return from_rows(rows, descriptors, shapes, size, self._recipe)

    def _wait_for(self, inputs: Frame, described: bool) -> Features:
        place = inputs.place
        width = DESCRIPTOR_BYTES if described else 0
        if not place.on_gpu:
            rows, descriptors, shapes = self._core.extract(inputs.image, inputs.mask, described)
            return self._from_host(
                rows,
                descriptors if described else place.empty((len(rows), 0), "uint8"),
                shapes,
                inputs.size,
            )

        require_on(self.device, place)
        results: list[Any] = []

        def allocate(count: int) -> tuple[int, int, int, int, int]:
            structs = place.empty((count, KEYPOINT_WORDS), "float32")
            keypoints = place.empty((count, OCTAVE_WORD), "float32")
            octaves = place.empty((count,), "int32")
            descriptors = place.empty((count, width), self._dtype)
            shapes = place.empty((count, 2, 2), "float32") if self._options.gives_shapes else None
            features = Features(keypoints, descriptors, octaves, inputs.size, shapes, self._recipe)
            results[:] = features, structs
            at = place.address
            first_shape = 0 if shapes is None else at(shapes)
            return at(structs), at(keypoints), at(octaves), at(descriptors), first_shape

        self._core.extract_into(
            inputs.image, inputs.mask, described, self._as_floats, allocate, place.stream()
        )
        features: Features = results[0]
        return features


def _is_batch(images: Array | Sequence[Array], channels: str | None) -> bool:
    shape: tuple[int, ...] | None = getattr(images, "shape", None)
    if shape is None:
        return isinstance(images, (list, tuple))
    if len(shape) == 3:
        return shape[2] not in (1, 3, 4) and not has_channels_first(shape, channels)
    return len(shape) == 4


def _batch_views(
    images: Array, masks: Array, options: ImageOptions
) -> tuple[list[Frame], list[tuple[_core.ImageView, _core.MaskView]]]:
    """What holds the batch's arrays, and the views of each image and its mask."""
    if len(images) == 0:
        raise ValueError("the batch has no images")
    if masks is None or getattr(masks, "ndim", None) == 2:
        if hasattr(images, "shape"):
            # Checking each image of one array would take longer than the card does.
            stack, place = locate(images, "images")
            first = frame(stack[0], masks, options)
            if place.address(first.arrays[0]) == place.address(stack):  # It was not copied.
                stride = place.strides(stack)[0]
                return [first], _core.stacked(first.image, first.mask, len(stack), stride)
        masks = [masks] * len(images)
    if len(masks) != len(images):
        raise ValueError(f"the batch has {len(images)} images and {len(masks)} masks")
    frames = [frame(image, mask, options) for image, mask in zip(images, masks, strict=True)]
    return frames, [(inputs.image, inputs.mask) for inputs in frames]


def _sizes(frames: list[Frame], images: int) -> list[Size]:
    """One frame may stand for all the images of an array."""
    return [inputs.size for inputs in frames] * (images // len(frames))


def keypoint_rows(keypoints: Features | Array, place: Place) -> Array:
    """The library's keypoint structs, in `place`."""

    def moved(array: Array, dtype: str) -> Array:
        array, origin = locate(array, "keypoints")
        return place.packed(array if origin is place else to_numpy(array), dtype)

    keypoints = as_features(keypoints)
    matrix = moved(keypoints.keypoints if isinstance(keypoints, Features) else keypoints, "float32")
    if matrix.ndim != 2 or matrix.shape[1] < 4:
        raise ValueError(
            f"keypoints has the shape {tuple(matrix.shape)}; it needs rows of x, y, size and angle"
        )
    rows = place.zeros((len(matrix), KEYPOINT_WORDS), "float32")
    rows[:, :4] = matrix[:, :4]
    if isinstance(keypoints, Features):
        place.view(rows, "int32")[:, OCTAVE_WORD] = moved(keypoints.octaves, "int32")
    return rows

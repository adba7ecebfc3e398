from collections.abc import Callable
from typing import Any, overload

version: str

class DeviceUnavailable(RuntimeError): ...
class CudaError(RuntimeError): ...

class Device:
    @staticmethod
    def parse(text: str, /) -> Device: ...
    @staticmethod
    def cpu(threads: int, /) -> Device: ...
    @property
    def is_cuda(self) -> bool: ...

def cuda_devices() -> list[Device]: ...
def built_with_cuda() -> bool: ...
def default_capacity(width: int, height: int, /) -> int: ...

class ImageView:
    def __init__(
        self,
        data: int,
        width: int,
        height: int,
        pitch: int,
        depth: int,
        channels: int,
        white_level: float,
        on_gpu: bool,
        /,
    ) -> None: ...

class MaskView:
    @overload
    def __init__(self) -> None: ...
    @overload
    def __init__(self, data: int, width: int, height: int, pitch: int, on_gpu: bool, /) -> None: ...

class RowsView:
    def __init__(self, data: int, rows: int, pitch: int, count: int, on_gpu: bool, /) -> None: ...

class Options:
    max_features: int
    def validate(self) -> None: ...

class MatchOptions: ...
class HomographyOptions: ...

class Extractor:
    def __init__(self, options: Options, device: Device, /) -> None: ...
    def reserve(self, width: int, height: int, capacity: int, /) -> None: ...
    def extract(self, image: ImageView, mask: MaskView, described: bool, /) -> tuple[Any, Any]: ...
    def extract_into(
        self,
        image: ImageView,
        mask: MaskView,
        described: bool,
        allocate: Callable[[int], tuple[int, int]],
        stream: int,
        /,
    ) -> None: ...
    def extract_async(
        self,
        batch: list[tuple[ImageView, MaskView]],
        output: int,
        capacity: int,
        stream: int,
        arrays: object,
        /,
    ) -> None: ...
    def describe(self, image: ImageView, keypoints: int, rows: int, /) -> Any: ...
    def describe_async(
        self,
        image: ImageView,
        keypoints: int,
        rows: int,
        descriptors: int,
        stream: int,
        arrays: object,
        /,
    ) -> None: ...

class Matcher:
    def __init__(self, options: MatchOptions, device: Device, /) -> None: ...
    def reserve(self, query_rows: int, train_rows: int, /) -> None: ...
    def match(self, query: RowsView, train: RowsView, /) -> Any: ...
    def neighbours(self, query: RowsView, train: RowsView, /) -> Any: ...
    def match_async(
        self, query: RowsView, train: RowsView, output: RowsView, stream: int, arrays: object, /
    ) -> None: ...
    def neighbours_async(
        self, query: RowsView, train: RowsView, output: int, stream: int, arrays: object, /
    ) -> None: ...

class HomographyEstimator:
    def __init__(self, options: HomographyOptions, device: Device, /) -> None: ...
    def reserve(self, matches: int, /) -> None: ...
    def homography(self, a: RowsView, b: RowsView, matches: RowsView, output: int, /) -> None: ...
    def homography_async(
        self,
        a: RowsView,
        b: RowsView,
        matches: RowsView,
        output: int,
        stream: int,
        arrays: object,
        /,
    ) -> None: ...

class Future:
    def wait(self, seconds: float, /) -> bool: ...
    def result(self) -> tuple[Any, Any]: ...

class DeviceReport:
    device: Device
    lanes: int
    images: int
    stripes: int
    failure: str | None

class Dispatcher:
    def __init__(
        self, options: Options, devices: list[Device], lanes: int, queue_capacity: int, /
    ) -> None: ...
    def submit(
        self, image: ImageView, mask: MaskView, stream: int, arrays: object, /
    ) -> Future: ...
    def cancel(self) -> None: ...
    def report(self) -> list[DeviceReport]: ...

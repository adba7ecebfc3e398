"""Image files and results on any file system that PyArrow has, by the rules of the program."""

from __future__ import annotations

import contextlib
import io
import os
import posixpath

import cv2
import numpy as np
from pyarrow import fs

from ._features import Features
from ._places import Array

# Some of these cannot be decoded. They are listed so that such a picture is named, not lost.
_EXTENSIONS = (
    ".arw", ".avif", ".bmp", ".cr2", ".cr3", ".dng", ".exr", ".gif", ".hdr", ".heic", ".heif",
    ".jfif", ".jp2", ".jpe", ".jpeg", ".jpg", ".jxl", ".nef", ".orf", ".pbm", ".pfm", ".pgm",
    ".png", ".pnm", ".ppm", ".raf", ".rw2", ".tif", ".tiff", ".webp",
)  # fmt: skip
_LARGEST_14_BIT_VALUE = 2**14 - 1


class Folder:
    """A path, or a URI such as s3://bucket/images. It can be sent to another machine."""

    def __init__(self, location: str | os.PathLike[str]) -> None:
        text = os.fspath(location)
        if "://" in text:
            self._system, self._root = fs.FileSystem.from_uri(text)
        else:
            self._system, self._root = fs.LocalFileSystem(), os.path.abspath(text)

    def list_images(self) -> list[str]:
        """The paths below the folder that have an image's extension and are not hidden."""
        entries = self._system.get_file_info(fs.FileSelector(self._root, recursive=True))
        names = (
            posixpath.relpath(entry.path, self._root)
            for entry in entries
            if entry.type != fs.FileType.Directory and entry.path.lower().endswith(_EXTENSIONS)
        )
        return sorted(name for name in names if "/." not in f"/{name}")

    def read(self, name: str) -> bytes:
        with self._system.open_input_file(posixpath.join(self._root, name)) as file:
            return bytes(file.read())

    def write(self, name: str, features: Features) -> None:
        """The file is whole or absent."""
        contents = io.BytesIO()
        features.save(contents)
        path = posixpath.join(self._root, name)
        if self._system.type_name in ("s3", "gcs"):  # An object appears only once it is whole.
            return self._put(path, contents)
        folder, file_name = posixpath.split(path)
        # A second try takes the same name, so it replaces what a killed worker left.
        stand_in = posixpath.join(folder, f".{file_name}.partial")
        self._system.create_dir(folder)
        try:
            self._put(stand_in, contents)
            self._system.move(stand_in, path)
        except OSError:
            with contextlib.suppress(OSError):
                self._system.delete_file(stand_in)
            raise

    def _put(self, path: str, contents: io.BytesIO) -> None:
        with self._system.open_output_stream(path) as file:
            file.write(contents.getbuffer())


def decode(contents: bytes, white_level: float | None) -> tuple[Array, float | None]:
    """The grey pixels and their white level. Raises ValueError with the cause."""
    if not contents:
        raise ValueError("the file is empty")
    try:
        flags = cv2.IMREAD_GRAYSCALE | cv2.IMREAD_ANYDEPTH
        pixels = cv2.imdecode(np.frombuffer(contents, np.uint8), flags)
    except cv2.error as error:
        raise ValueError(f"cannot be decoded: {error.err}") from error
    if pixels is None:
        raise ValueError("the file is truncated, damaged or not an image in a known format")
    if pixels.dtype == np.uint8:  # A level meant for deep files must not darken the others.
        return pixels, min(white_level or 255, 255)
    if pixels.dtype != np.uint16:
        return pixels.astype(np.float32), white_level
    if not white_level and 0 < pixels.max() <= _LARGEST_14_BIT_VALUE:
        raise ValueError(
            f"the brightest value in this 16-bit file is {pixels.max()}; give its white level, "
            "such as 4095 for 12-bit data, or 65535 for a dark picture"
        )
    return pixels, white_level

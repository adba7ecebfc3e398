"""Image files and results on any file system that PyArrow has, by the rules of the program."""

from __future__ import annotations

import contextlib
import io
import os
import posixpath

from pyarrow import fs

from . import _core
from ._features import Features


class Folder:
    """A path, or a URI such as s3://bucket/images. It can be sent to another machine."""

    def __init__(self, location: str | os.PathLike[str]) -> None:
        text = os.fspath(location)
        if "://" in text:
            self._system, self._root = fs.FileSystem.from_uri(text)
        else:
            self._system, self._root = fs.LocalFileSystem(), os.path.abspath(text)

    def list_images(self) -> list[str]:
        """The paths below the folder that have an image's extension and are not passed over."""
        entries = self._system.get_file_info(fs.FileSelector(self._root, recursive=True))
        names = (
            posixpath.relpath(entry.path, self._root)
            for entry in entries
            if entry.type != fs.FileType.Directory
        )
        return sorted(filter(_core.is_image_name, names))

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

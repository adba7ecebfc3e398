"""Files on any file system that PyArrow has."""

from __future__ import annotations

import contextlib
import os
import posixpath

from pyarrow import fs


def _stamp(entry: fs.FileInfo) -> str:
    return f"{entry.size} {entry.mtime_ns}"


class Folder:
    """A path, or a URI such as s3://bucket/images. It can be sent to another machine.

    A file's name is its path below the folder, and its stamp changes when it does.
    """

    def __init__(self, location: str | os.PathLike[str]) -> None:
        text = os.fspath(location)
        if "://" in text:
            self._system, self._root = fs.FileSystem.from_uri(text)
        else:
            self._system, self._root = fs.LocalFileSystem(), os.path.abspath(text)

    def path(self, name: str = ".") -> str:
        return posixpath.normpath(posixpath.join(self._root, name))

    def is_file(self) -> bool:
        """Whether the location is one file after all, whose name is then "."."""
        return bool(self._system.get_file_info(self.path()).is_file)

    def stamps(self, *, may_be_absent: bool = False) -> dict[str, str]:
        """Of every file, by name."""
        below = fs.FileSelector(self._root, allow_not_found=may_be_absent, recursive=True)
        return {
            posixpath.relpath(entry.path, self._root): _stamp(entry)
            for entry in self._system.get_file_info(below)
            if entry.type != fs.FileType.Directory
        }

    def stamp(self, name: str) -> str:
        return _stamp(self._system.get_file_info(self.path(name)))

    def read(self, name: str) -> bytes:
        with self._system.open_input_file(self.path(name)) as file:
            return bytes(file.read())

    def write(self, name: str, contents: bytes | memoryview) -> None:
        """The file is whole or absent."""
        path = self.path(name)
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

    def _put(self, path: str, contents: bytes | memoryview) -> None:
        with self._system.open_output_stream(path) as file:
            file.write(contents)

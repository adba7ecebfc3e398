"""Image files, through the library's reader."""

from __future__ import annotations

import os
from typing import TypeAlias, TypeGuard

from . import _core
from ._places import Array

File: TypeAlias = "str | os.PathLike[str] | bytes | _core.ImageFile"
"""A path, or a file's encoded bytes."""


def is_file(source: object) -> TypeGuard[File]:
    return isinstance(source, (str, os.PathLike, bytes, _core.ImageFile))


def open_file(file: File) -> _core.ImageFile:
    if isinstance(file, _core.ImageFile):
        return file
    return _core.ImageFile(file, "bytes") if isinstance(file, bytes) else _core.ImageFile(file)


def read_image(file: File, page: int | None = None) -> Array:
    """The grey pixels as shown, at the file's own depth. Holes are filled in smoothly.

    A file with several pages needs `page`, from 0. Raises OSError, with the file and the cause.
    """
    return open_file(file).decode(page).pixels()


def count_pages(file: File) -> int:
    return open_file(file).pages

"""How results and objects are pickled and copied."""

from __future__ import annotations

import functools
from typing import Any

from ._places import locate


class Result:
    """A dataclass of arrays, which may be views of one large block, each with its own type."""

    def __getstate__(self) -> dict[str, Any]:
        return {name: _detached(value) for name, value in vars(self).items()}


def _detached(value: Any) -> Any:
    """PyTorch pickles a view's whole block, and refuses to save two types in one."""
    if not hasattr(value, "__dlpack__"):
        return value
    array, place = locate(value, "array")
    return place.detached(array)


class MadeFromArguments:
    """An object whose copy is made anew, with a workspace of its own."""

    _arguments: tuple[tuple[Any, ...], dict[str, Any]]

    def __new__(cls, *arguments: Any, **options: Any) -> Any:
        made = super().__new__(cls)
        made._arguments = arguments, options
        return made

    def __reduce__(self) -> tuple[Any, ...]:
        arguments, options = self._arguments
        return functools.partial(type(self), **options), arguments

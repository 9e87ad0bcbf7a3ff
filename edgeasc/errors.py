"""Errors that users can act on."""

from collections.abc import Iterator
from contextlib import contextmanager


class EdgeascError(ValueError):
    """Bad input. The message is one line that names the cause and the remedy."""


@contextmanager
def needs_extra(extra: str, feature: str) -> Iterator[None]:
    """Turn a failed import of an optional library into advice."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise EdgeascError(
            f"{feature} needs the '{extra}' extra ({error.name} is missing): "
            f"run pip install '.[{extra}]' in the edgeasc checkout"
        ) from error

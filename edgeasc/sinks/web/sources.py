"""Which input a request is about."""

from edgeasc.errors import EdgeascError
from edgeasc.sinks.web.feed import Feed


class NotFound(EdgeascError):
    """It is answered with status 404."""


def chosen(feeds: list[Feed], source: object) -> list[Feed]:
    """The feed of the input with that name, or all of them for None."""
    found = [feed for feed in feeds if source in (None, feed.stream.name)]
    if not found:
        raise NotFound(f"there is no such source: {choices(feeds)}")
    return found


def choices(feeds: list[Feed]) -> str:
    names = [feed.stream.name for feed in feeds if feed.stream.name is not None]
    return f"give 'source' as one of {', '.join(names)}" if names else "leave 'source' out"

"""Showing users' labels and file names so that they stay text."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from edgeasc.inference.models import Tree


def printable(text: str) -> str:
    """For a terminal: control characters become their escapes."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def spreadsheet_text(text: str) -> str:
    """For a CSV cell: an apostrophe keeps a spreadsheet from running it as a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def table(rows: Sequence[Sequence[str]], *, left: int = 1) -> str:
    """Aligned columns: the first `left` to the left, and the rest, numbers, to the right."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        "  ".join(
            cell.ljust(width) if index < left else cell.rjust(width)
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in cells
    )


def draw_tree(tree: Tree) -> str:
    """A label tree, one label a line."""
    if isinstance(tree, str):
        return f" {printable(tree)}"
    left, right = (
        draw_tree(branch).replace("\n", pad)
        for branch, pad in zip(tree, ("\n│ ", "\n  "), strict=True)
    )
    return f"┬─{left}\n└─{right}"


def duration_text(seconds: float) -> str:
    """As H:MM:SS."""
    minutes, second = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{second:02}"

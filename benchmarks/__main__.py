"""python -m benchmarks SUBJECT NAME [ARGUMENT...] runs benchmarks/SUBJECT/NAME.py."""

import ast
import runpy
import sys
from pathlib import Path

from edgeasc.text import table


def available() -> dict[tuple[str, ...], str]:
    """Each script's summary. They are read and not imported, since some need the peers."""
    sources = {path: path.read_text("utf-8") for path in Path(__file__).parent.glob("*/*.py")}
    return {
        (path.parent.name, path.stem): (ast.get_docstring(ast.parse(source)) or "").split("\n")[0]
        for path, source in sorted(sources.items())
        if '__name__ == "__main__"' in source
    }


def main() -> None:
    chosen, scripts = tuple(sys.argv[1:3]), available()
    if chosen in scripts:
        del sys.argv[1:3]
        runpy.run_module(".".join(("benchmarks", *chosen)), run_name="__main__", alter_sys=True)
        return
    rows = [[*names, summary] for names, summary in scripts.items()]
    of_subject = [row for row in rows if chosen == (row[0],)]
    print(f"{__doc__}\n\n{table(of_subject or rows, left=3)}")
    if chosen not in ((), ("--help",)) and not of_subject:
        sys.exit(f"There is no benchmark named {' '.join(chosen)!r}.")


if __name__ == "__main__":
    main()

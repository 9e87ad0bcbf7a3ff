"""`edgeasc history` on a month and a year of a restless place, and the daemon's check of it.

python -m benchmarks sinks history
"""

import random
import sqlite3
import tempfile
import time
from contextlib import closing
from pathlib import Path

from benchmarks.processes import cpu_seconds_of
from edgeasc.cli.costs import processor
from edgeasc.sinks.history import schema
from edgeasc.sinks.history.recorder import Recorder
from edgeasc.spans import SCENE, SOUND, SPEECH
from edgeasc.text import table

SCENES = ["cafe", "home", "night", "park", "rain", "street", "transport", "water", "wind"]
SOUNDS = ["alarm", "cat", "cough", "dog", "knock", "music"]
MINUTE_MS = 60_000


def fill(path: Path, days: int) -> None:
    """A random scene every minute, with three utterances and a sound in it, day and night."""
    Recorder(path).close()
    rng = random.Random(0)
    end = int(time.time() * 1000) // schema.DAY_MS * schema.DAY_MS
    spans = (
        span
        for start in range(end - days * schema.DAY_MS, end, MINUTE_MS)
        for span in (
            *((SPEECH, "", at, at + 4000) for at in range(start, start + MINUTE_MS, 20_000)),
            (SOUND, rng.choice(SOUNDS), start, start + 3000),
            (SCENE, rng.choice(SCENES), start, start + MINUTE_MS),
        )
    )
    with closing(sqlite3.connect(path)) as db, db:
        db.executemany("INSERT INTO spans VALUES (NULL, ?, ?, ?, ?)", spans)
        db.execute(
            "INSERT INTO totals SELECT start_ms - start_ms % ?, kind, label, sum(end_ms - start_ms)"
            " FROM spans GROUP BY 1, 2, 3",
            (schema.QUARTER_MS,),
        )


def main() -> None:
    forms = ("table", "csv", "json")
    rows = [["days", "MiB", "by", *(f"{form}, CPU s" for form in forms)]]
    with tempfile.TemporaryDirectory() as folder:
        for days in (36, 365):
            path = Path(folder, f"{days}.db")
            fill(path, days)
            for by in ("day", "hour"):
                costs = [cpu_seconds_of("history", path, "--by", by, "--format", f) for f in forms]
                size = f"{path.stat().st_size / 2**20:.0f}"
                rows.append([str(days), size, by, *(f"{cost:.2f}" for cost in costs)])
            began = time.process_time()
            Recorder(path).close()
            print(f"The check of {days} days at a start: {time.process_time() - began:.2f} s")
    print(processor())
    print(table(rows))


if __name__ == "__main__":
    main()

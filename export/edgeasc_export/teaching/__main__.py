"""Train one model: a job on standard input, then progress and a report on standard output.

Each is a line of JSON. The process ends when its input does, for then the daemon is gone.
"""

import json
import os
import sys
import threading
from typing import Any

from edgeasc.errors import EdgeascError, needs_extra

# The daemon always comes first, yet a busy machine still leaves this a tenth of a core.
NICENESS = 10


def say(**message: Any) -> None:
    print(json.dumps(message), flush=True)


def leave_with_the_daemon() -> None:
    # Not through sys.stdin, whose lock a daemon thread must not hold at exit.
    while os.read(sys.stdin.fileno(), 4096):
        pass
    os._exit(1)


def main() -> None:
    # Both come before the imports that start threads, and take most of the time.
    os.nice(NICENESS)
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")
    job = json.loads(sys.stdin.buffer.readline())
    threading.Thread(target=leave_with_the_daemon, daemon=True).start()
    say(progress=0.0, stage="starting")
    try:
        with needs_extra("teach", "teaching"):
            from edgeasc_export.teaching.job import train

            say(**train(job, lambda share, stage: say(progress=round(share, 2), stage=stage)))
    except (EdgeascError, OSError) as error:
        say(error=getattr(error, "strerror", None) or str(error))
        sys.exit(1)


if __name__ == "__main__":
    main()

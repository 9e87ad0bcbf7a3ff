"""Speaks the trainer's protocol, at once or badly, as the file that is its argument says.

Its model is the base, with the job and the length of each example in its provenance.
"""

import json
import sys
import time
import zipfile
from pathlib import Path


def hops(path):
    header = zipfile.ZipFile(path).read("time.npy")[:128].decode("latin-1")
    return int(header.partition("(")[2].partition(",")[0])


job, mode = json.loads(sys.stdin.readline()), Path(sys.argv[1])
print(json.dumps({"progress": 0.5, "stage": "fitting"}), flush=True)
while mode.read_text() == "wait":
    time.sleep(0.02)
if mode.read_text() == "fail":
    sys.exit("no luck")
with zipfile.ZipFile(job["base"]) as base, zipfile.ZipFile(job["output"], "w") as output:
    manifest = json.loads(base.read("manifest.json"))
    manifest["provenance"] = {
        "examples": [[one["label"], one["wrong"], hops(one["file"])] for one in job["examples"]],
        "off": job["off"],
    }
    output.writestr("manifest.json", "" if mode.read_text() == "garble" else json.dumps(manifest))
    for name in set(base.namelist()) - {"manifest.json"}:
        output.writestr(name, base.read(name))
entry = {"accuracy": 0.9, "confused_with": {"low": 0.1}}
print(json.dumps({"report": {one["label"]: entry for one in job["examples"]}}))

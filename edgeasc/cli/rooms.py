"""Several inputs: what each has for itself, and what they may not share."""

import re
import unicodedata
from typing import Any

from edgeasc.daemon.settings import MOST_INPUTS
from edgeasc.errors import EdgeascError

MOST_NAME_CHARACTERS = 60

type Options = dict[str, Any]


def input_of(shared: Options, table: Options) -> Options:
    """The options of one [[input]] table. Its name sets its files and its device apart."""
    source = unicodedata.normalize("NFC", table["name"])
    if not (part := file_name_part(source)) or len(source) > MOST_NAME_CHARACTERS:
        raise EdgeascError(
            f"{source[:80]!r} cannot name an input: use up to {MOST_NAME_CHARACTERS} characters, "
            "with a letter or a digit among them"
        )
    own: Options = {}
    if history := shared.get("history"):
        own["history"] = history.with_stem(f"{history.stem}-{part}")
    if teach := shared.get("teach"):
        own["teach"] = teach / part
    for key in ("sound_threshold", "sound_hold"):
        if shared.get(key) and key in table:
            table = table | {key: shared[key] | table[key]}
    name = f"{shared.get('name') or ''} {source}".strip()
    return shared | own | table | {"source": source, "name": name}


def file_name_part(name: str) -> str:
    return "-".join(re.findall(r"\w+", unicodedata.normalize("NFC", name).casefold()))


def check_inputs(inputs: list[Options]) -> None:
    if len(inputs) > MOST_INPUTS:
        raise EdgeascError(f"there are {len(inputs)} inputs, and the limit is {MOST_INPUTS}")
    owners: dict[tuple[str, Any], str] = {}
    for options in inputs:
        source = options["source"]
        paths = [(key, options[key].resolve()) for key in ("history", "teach") if options.get(key)]
        for key, value in [("name", file_name_part(source)), *paths]:
            if (key, value) in owners:
                raise EdgeascError(
                    f"the inputs {owners[key, value]!r} and {source!r} have the same {key}: "
                    "give each its own"
                )
            owners[key, value] = source

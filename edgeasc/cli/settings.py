"""Every option of `listen` as a setting: from a TOML file, then the environment, then flags."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from edgeasc.cli.options import SoundList, decision_options, input_options, together
from edgeasc.cli.rooms import Options, check_inputs, input_of
from edgeasc.cli.sink_options import SECRET_VARIABLES, sink_options
from edgeasc.daemon.settings import check_keys, nearest, normalise_keys, read_toml
from edgeasc.errors import EdgeascError

PREFIX = "EDGEASC_"
# Other programs' variables share the prefix, so only a near miss is taken for a mistake.
MISSPELT = 0.7
SOURCE_KEYS = ("device", "url")
_OTHER_VARIABLES = ["config", *(name.removeprefix(PREFIX).lower() for name in SECRET_VARIABLES)]
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")

teach_option = click.option(
    "--teach",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Let the page teach scenes and sounds, and keep its examples and models here.",
)
listen_options = together(input_options, decision_options, sink_options, teach_option)
SETTINGS: dict[str, click.Option] = {
    option.name: option for option in listen_options(click.Command("listen")).params
}
INPUT_KEYS = [key for key in SETTINGS if not key.startswith(("web", "mqtt", "quiet"))]
"""What an [[input]] table may set for itself."""


def _read(ctx: click.Context, _: click.Parameter, path: Path | None) -> None:
    if ctx.resilient_parsing:  # The shell is completing a word.
        return
    from_file, ctx.meta["inputs"] = _from_file(path) if path else ({}, [])
    from_environment = ctx.meta["environment"] = _from_environment()
    if from_environment.keys() & SOURCE_KEYS:
        from_file = {key: value for key, value in from_file.items() if key not in SOURCE_KEYS}
    ctx.default_map = {
        key: [value] if SETTINGS[key].multiple else value
        for key, value in (from_file | from_environment).items()
    }


config_option = click.option(
    "--config",
    type=click.Path(dir_okay=False, path_type=Path),
    envvar=f"{PREFIX}CONFIG",
    is_eager=True,
    expose_value=False,
    callback=_read,
    help=f"A TOML file of settings. {PREFIX}* variables override it, and flags both.",
)


def inputs_from(ctx: click.Context, options: Options) -> list[Options]:
    """Each input's own options. `source` is the name of its [[input]] table, if it has one."""
    flags = {key for key in options if ctx.get_parameter_source(key) is ParameterSource.COMMANDLINE}
    if flags.intersection(SOURCE_KEYS):
        options = options | {key: None for key in SOURCE_KEYS if key not in flags}
    if not (tables := ctx.meta["inputs"]):
        return [options]
    if any(options[key] is not None for key in SOURCE_KEYS):
        raise EdgeascError(
            "a device or a URL is set beside the [[input]] tables: give it a table of its own"
        )
    stronger = (flags | ctx.meta["environment"].keys()) - {"name"}
    inputs = [
        input_of(options, {key: value for key, value in table.items() if key not in stronger})
        for table in tables
    ]
    check_inputs(inputs)
    return inputs


def _from_file(path: Path) -> tuple[Options, list[Options]]:
    # Under systemd, a user who may not read the file is lent a copy.
    lent = Path(os.environ.get("CREDENTIALS_DIRECTORY", path.parent), path.name)
    table, folder = read_toml(lent if lent.exists() else path), path.absolute().parent
    tables = table.pop("input", [])
    if not isinstance(tables, list) or not all(isinstance(each, dict) for each in tables):
        raise EdgeascError(f"{path}: begin each input with a line [[input]], in double brackets")
    inputs = [_input(each, folder, f"{path}, input {n}") for n, each in enumerate(tables, start=1)]
    return _settings(table, folder, str(path)), inputs


def _input(table: Mapping[str, Any], folder: Path, where: str) -> Options:
    table = normalise_keys(table, where)
    if shared := [key for key in table if key in (*SETTINGS, "version") and key not in INPUT_KEYS]:
        raise EdgeascError(
            f"{where}: all inputs share {shared[0]}, so move it above the first [[input]]"
        )
    settings = _settings(table, folder, where)
    if "name" not in settings:
        raise EdgeascError(f"{where}: give it a name, such as name = 'Kitchen'")
    if len(settings.keys() & SOURCE_KEYS) != 1:
        raise EdgeascError(f"{where}: give either a device or a url")
    return settings


def _settings(table: Mapping[str, Any], folder: Path, where: str) -> Options:
    from edgeasc.inference.model_file import SHIPPED_NAMES

    for key, value in table.items():
        if isinstance(value, dict) and not (key in SETTINGS and SETTINGS[key].multiple):
            raise EdgeascError(
                f"{where}: settings have no sections but [[input]]: "
                f"remove {key[:60]!r} and its brackets"
            )
    check_keys(table, [*SETTINGS, "input"], where)
    settings = {}
    for key, value in table.items():
        option, place = SETTINGS[key], f"{where}: {key}"
        types, wanted = _accepted(option)
        if type(value) not in (str, int, *types):
            raise EdgeascError(f"{place} must be {wanted}")
        if isinstance(value, int) and value.bit_length() > 64:
            raise EdgeascError(f"{place} is too large")
        if not isinstance(value, list | dict):
            if not (value := str(value).strip()):
                continue
            if _CONTROL.search(value):
                raise EdgeascError(
                    f"{place} holds a control character: put a \\ in 'single quotes'"
                )
            if isinstance(option.type, click.Path) or (
                option.metavar == "FILE" and value not in SHIPPED_NAMES
            ):
                value = str(folder / os.path.expanduser(value))  # noqa: PTH111
        settings[key] = _converted(option, value, place)
    return settings


def _from_environment() -> Options:
    settings = {}
    for variable, text in os.environ.items():
        key = variable.removeprefix(PREFIX).lower()
        if not variable.startswith(PREFIX) or key in _OTHER_VARIABLES or not text:
            continue
        if key in SETTINGS:
            settings[key] = _converted(SETTINGS[key], text, variable)
        elif match := nearest(key, [*SETTINGS, *_OTHER_VARIABLES], cutoff=MISSPELT):
            raise EdgeascError(
                f"unknown variable {variable}; did you mean {PREFIX}{match.upper()}?"
            )
    return settings


def _accepted(option: click.Option) -> tuple[tuple[type, ...], str]:
    """The types that it takes besides text and whole numbers, and what to ask for."""
    if option.is_flag:
        return (bool,), "true or false"
    if isinstance(option.type, click.FloatRange):
        return (float,), "a number"
    if isinstance(option.type, click.IntRange):
        return (), "a whole number"
    if isinstance(option.type, SoundList):
        return (list,), "a list, such as ['dog', 'alarm']"
    if option.multiple:
        return (dict,), "a number for each sound, such as { dog = 0.5 }"
    return (), "text in quotes"  # A name of 1.10 would become "1.1".


def _converted(option: click.Option, value: Any, where: str) -> Any:
    try:
        return option.type.convert(value, option, None)
    except click.BadParameter as error:
        raise EdgeascError(f"{where}: {error.message}") from error


def as_toml(inputs: list[Options]) -> str:
    """The settings that have a value, for display: URLs are cut to their host."""
    from edgeasc.sources.url import public_part

    def shown(value: Any) -> str:
        if isinstance(value, dict):
            return "{" + ", ".join(f"{shown(key)} = {each}" for key, each in value.items()) + "}"
        return json.dumps(value, default=str, ensure_ascii=False)

    def lines(options: Options, keys: set[str]) -> list[str]:
        return [
            f"{key} = {shown(public_part(value) if key in ('url', 'mqtt') else value)}"
            for key in sorted(keys)
            if (value := options[key]) is not None
        ]

    tables = [options for options in inputs if "source" in options]
    text = lines(inputs[0], SETTINGS.keys() - (INPUT_KEYS if tables else []))
    for options in tables:
        text += ["", "[[input]]", *lines(options | {"name": options["source"]}, set(INPUT_KEYS))]
    return "\n".join(text)

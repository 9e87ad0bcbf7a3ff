"""The API for teaching. Each step is answered with the step and with all that has been taught."""

import asyncio
import json
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from aiohttp import web

from edgeasc.errors import EdgeascError
from edgeasc.sinks.web.feed import Feed
from edgeasc.sinks.web.guard import refusal
from edgeasc.sinks.web.sources import NotFound, choices, chosen
from edgeasc.teaching.memory import HELD_SECONDS
from edgeasc.teaching.sink import Teaching
from edgeasc.teaching.steps import KINDS, Step
from edgeasc.teaching.summary import step_json, summary

LEVEL_BINS = 240
_TEXT = "text", lambda value: isinstance(value, str)
_TIME = "a number of Unix seconds", lambda value: type(value) in (int, float) and abs(value) < 1e18
_ID = "an ID", lambda value: type(value) is int
# Each field of a request: what it must be, and the test of that.
_FIELDS: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "kind": ("scene or sound", lambda value: value in KINDS),
    "label": _TEXT,
    "wrong": _TEXT,
    "start": _TIME,
    "end": _TIME,
    "step": _ID,
    "examples": ("a list of IDs", lambda value: type(value) is list and all(map(_ID[1], value))),
    "on": ("true or false", lambda value: isinstance(value, bool)),
}
# Each path: what it calls, and with which fields. Those in `_OPTIONAL` may be left out.
_ACTIONS: dict[str, tuple[Callable[..., Step | None], tuple[str, ...]]] = {
    "/api/teach": (Teaching.teach, ("kind", "label", "start", "end", "wrong")),
    "/api/teach/rename": (Teaching.rename, ("examples", "label")),
    "/api/teach/delete": (Teaching.delete, ("examples",)),
    "/api/teach/switch": (Teaching.switch, ("label", "on")),
    "/api/teach/undo": (Teaching.undo, ("step",)),
    "/api/teach/redo": (partial(Teaching.undo, undone=False), ("step",)),
    "/api/teach/retry": (lambda teaching: teaching.retraining.request(), ()),
}
_OPTIONAL = ("wrong", "step")


class TeachRoutes:
    def __init__(self, feeds: list[Feed]) -> None:
        self._feeds = feeds

    def table(self) -> list[web.AbstractRouteDef]:
        return [
            web.get("/api/teach", self._summary),
            web.get("/api/teach/levels", self._levels),
            *(web.post(path, self._act) for path in _ACTIONS),
        ]

    def _teaching(self, source: object) -> Teaching:
        feed, *others = chosen(self._feeds, source)
        if others:
            raise EdgeascError(f"each input is taught by itself: {choices(self._feeds)}")
        if feed.teaching is None:
            raise NotFound("teaching is off: start edgeasc listen with --teach DIR")
        return feed.teaching

    async def _summary(self, request: web.Request) -> web.Response:
        teaching = self._teaching(request.query.get("source"))
        return web.json_response(await asyncio.to_thread(summary, teaching))

    async def _levels(self, request: web.Request) -> web.Response:
        teaching = self._teaching(request.query.get("source"))
        text = request.query.get("seconds", str(HELD_SECONDS))
        if not (text.isdecimal() and len(text) < 5 and 60 <= int(text) <= HELD_SECONDS):
            raise EdgeascError(f"'seconds' is a whole number from 60 to {HELD_SECONDS}")
        # On a fixed grid, the bars keep their shape as they move.
        width = int(text) / LEVEL_BINS
        end = (time.time() // width + 1) * width
        start = end - int(text)
        levels = teaching.levels(start, end, LEVEL_BINS)
        return web.json_response({"start": start, "end": end, "levels": levels})

    async def _act(self, request: web.Request) -> web.Response:
        # No page of another site can send this type without leave, which is never given.
        if request.content_type != "application/json":
            return refusal(415, "send JSON, with the header 'Content-Type: application/json'")
        body = await _body(request)
        teaching = self._teaching(body.pop("source", request.query.get("source")))
        action, names = _ACTIONS[request.path]
        values = _values(body, names)

        def act() -> dict[str, Any]:
            step = action(teaching, *values)
            return summary(teaching) | {"step": step and step_json(step)}

        try:
            return web.json_response(await asyncio.to_thread(act))
        except OSError as error:
            cause = error.strerror
            return refusal(507, f"nothing was changed, since it cannot be saved: {cause}")


async def _body(request: web.Request) -> dict[str, Any]:
    try:
        body = json.loads(await request.read() or "{}")
    except (ValueError, RecursionError, web.HTTPRequestEntityTooLarge) as error:
        raise EdgeascError(f"the request is not JSON of under 16 KiB ({error})") from error
    if not isinstance(body, dict):
        raise EdgeascError("the request must be one JSON object")
    return body


def _values(body: dict[str, Any], names: tuple[str, ...]) -> list[Any]:
    # A misspelt `step` would otherwise undo the latest one.
    if unknown := [name for name in body if name not in names]:
        raise EdgeascError(f"{unknown[0][:40]!r} is no field here: use {', '.join(names)}")
    for name in names:
        meaning, holds = _FIELDS[name]
        if not holds(body.get(name)) and not (name in _OPTIONAL and body.get(name) is None):
            raise EdgeascError(f"'{name}' must be {meaning}")
    return [body.get(name) for name in names]

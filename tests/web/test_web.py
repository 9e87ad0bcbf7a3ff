import base64
import json
import logging
import socket
import time
from contextlib import closing, suppress
from itertools import islice
from urllib.parse import urlencode

import pytest
from sinks.rigs import AWKWARD, DEMO, FakeStream, Script, eventually, model_of, running
from support import refusal, run
from web.rigs import TOKEN, ask, get, metrics, send, stream_of

from benchmarks.sinks.rigs import LOOPBACK, event_client
from edgeasc.cli.sink_options import open_sinks
from edgeasc.errors import EdgeascError
from edgeasc.sinks.history import queries
from edgeasc.sinks.history.recorder import Recorder
from edgeasc.sinks.web import access, feed, routes, server
from edgeasc.sinks.web.access import listen

PATHS = ["/", "/api/state", "/api/events", "/api/history", "/api/spans", "/healthz", "/metrics"]


def test_state_and_health_follow_the_input(serve, monkeypatch):
    web, script = serve(), Script()
    assert get(web.port, "/healthz").status == 503
    web.send(script.hear("park", 1, speech=True))
    state = ask(web.port, "/api/state")
    assert (state["decision"]["scene"], state["speaking"], state["input"]) == ("park", True, "ok")
    assert "detail" not in state["decision"] and state["tree"] == ["cafe", ["park", "rain"]]
    for health, status in (("dead", 503), ("clipping", 200), ("ok", 200)):
        web.send(script.status(health))
        assert get(web.port, "/healthz").status == status
    monkeypatch.setattr(feed, "STALE_SECONDS", 0)
    assert get(web.port, "/healthz").status == 503
    web.send(script.status("waiting"))
    assert ask(web.port, "/api/state")["decision"] is None


def test_the_stream_begins_with_the_state_and_gives_detail_only_when_asked(serve):
    web, script = serve(), Script()
    web.send(script.hear("cafe", 30, embedding=[0.25, 0.75]))
    plain, rich = (stream_of(get(web.port, f"/api/events{q}")) for q in ("", "?detail=1"))
    assert next(plain)["type"] == next(rich)["type"] == "state"
    backlog = list(islice((e for e in rich if e["type"] == "decision"), 80))
    assert [backlog[0]["t"], backlog[-1]["t"]] == [10.25, 30]
    assert backlog[0]["embedding"] == [0.25, 0.75]

    web.send(sent := script.hear("park", 0.5, speech=True))
    expected = [event.to_dict() for event in sent]
    assert list(islice((e for e in plain if e["type"] != "state"), len(sent))) == expected


@pytest.mark.parametrize(("token", "frames"), [(None, 1), (TOKEN, 10)])
def test_bands_fine_enough_to_rebuild_words_need_a_token(serve, token, frames):
    web = serve(token=token)
    web.send(Script().hear("cafe", 1))
    bearer = f"Bearer {token}".encode()
    state, decision = islice(
        stream_of(get(web.port, "/api/events?detail=1", Authorization=bearer)), 2
    )
    bands = base64.b64decode(decision["bands"])
    assert state["bands"]["frames"] == frames and len(bands) == frames * state["bands"]["count"]
    assert bands[40] / 2 - 110 == pytest.approx(-2 * 8.686, abs=0.5)


def test_sounds_are_in_the_state_the_history_and_the_metrics(serve):
    web, script = serve(FakeStream(sounds=("dog", "cat"))), Script(origin=time.time() - 60)
    web.send(script.hear("cafe", 4, sounds=["dog"]) + script.hear("cafe", 2, sounds=["cat"]))
    state, found = ask(web.port, "/api/state"), metrics(web.port)
    assert (state["sounds"], state["decision"]["sounds"]) == (["dog", "cat"], ["cat"])
    assert [found["edgeasc_sound", sound] for sound in ("dog", "cat")] == [0, 1]
    assert found["edgeasc_sound_score", "cat"] == 0.9
    assert found["edgeasc_sound_seconds_total", "dog"] == pytest.approx(4, abs=0.3)
    spans = ask(web.port, "/api/spans")["spans"]
    assert {label for kind, label, *_ in spans if kind == "sound"} == {"dog", "cat"}


def test_each_input_has_its_own_part_of_the_api_and_of_the_metrics(serve):
    web = serve(FakeStream(name="hall"), FakeStream(name="front door"))
    events = stream_of(get(web.port, "/api/events"))
    assert [state["source"] for state in islice(events, 2)] == ["hall", "front door"]
    web.sinks[1].send(Script(origin=time.time() - 9).hear("rain", 2))
    assert next(event for event in events if event["type"] == "decision")["scene"] == "rain"
    door = "?source=front+door"
    assert ask(web.port, f"/api/state{door}")["decision"]["scene"] == "rain"
    assert [each["scene"] for each in ask(web.port, "/api/state")["sources"]] == [None, "rain"]
    assert [len(ask(web.port, f"/api/spans{q}")["spans"]) for q in ("?source=hall", door)] == [0, 1]
    assert [get(web.port, f"/healthz{query}").status for query in ("", door)] == [503, 200]
    found = metrics(web.port)
    assert [found["edgeasc_decisions_total", name] for name in ("hall", "front door")] == [0, 7]
    assert "hall, front door" in ask(web.port, "/api/state?source=attic")["error"]
    web.sinks[0].close()
    assert get(web.port, f"/healthz{door}").status == 200


@pytest.mark.parametrize("on_disk", [False, True])
def test_history_is_served_with_what_is_not_yet_written(serve, stack, tmp_path, on_disk):
    history = stack.enter_context(closing(Recorder(tmp_path / "h.db"))) if on_disk else None
    web, script = serve(history=history), Script(origin=(start := int(time.time()) - 100))
    for batch in (script.hear("cafe", 60), script.hear("park", 5)):
        for sink in filter(None, (web, history)):
            sink.send(batch)
    assert ask(web.port, "/api/spans")["spans"] == [
        ["scene", "cafe", start, start + 60],
        ["scene", "park", start + 60, start + 65],
    ]
    periods = ask(web.port, "/api/history?by=quarter&since=2h")["periods"]
    assert sum(period["scene_seconds"].get("cafe", 0) for period in periods) == 60
    for query in ("history?by=year", "history?since=soon", "spans?since=1h&until=2h"):
        assert get(web.port, f"/api/{query}").status == 400


def test_an_answer_that_would_be_huge_is_refused(serve, monkeypatch):
    monkeypatch.setattr(routes, "MAX_PERIODS", 2)
    monkeypatch.setattr(queries, "MAX_SPANS", 1)
    web, script = serve(), Script(origin=time.time() - 3000)
    web.send(script.hear("cafe", 1400) + script.hear("park", 1400))
    for query in ("history?by=quarter", "spans"):
        assert "shorter time" in ask(web.port, f"/api/{query}")["error"]


def test_metrics_parse_and_keep_labels_as_text(serve):
    stream, script = FakeStream(model_of(AWKWARD)), Script(AWKWARD)
    web = serve(stream)
    web.send(script.hear("=1+1", 1) + script.lose(3) + script.hear(AWKWARD[5], 1, level=-31.5))
    stream.faults.report("mqtt", "no broker")
    found = metrics(web.port)
    expected = {
        "decisions_total": 6,
        "gaps_total": 1,
        "lost_seconds_total": 3,
        "reconnects_total": 2,
        "processing_seconds_total": 1.5,
        "queue_depth": 7,
        "level_dbfs": -31.5,
    }
    assert {name: found[f"edgeasc_{name}",] for name in expected} == expected
    assert [label for label in AWKWARD if found["edgeasc_scene", label]] == [AWKWARD[5]]
    assert found["edgeasc_sink_up", "mqtt"] == 0


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:8080", 200),
        ("127.0.0.1", 200),
        ("[::1]:80", 200),
        ("rebound.example", 403),
        ("localhost.example:80", 403),
        ("127.0.0.1.example", 403),
    ],
)
def test_without_a_token_only_this_machines_names_are_served(serve, host, status):
    web = serve()
    web.send(Script().hear("cafe", 1))
    assert {get(web.port, path, Host=host).status for path in PATHS} == {status}


def test_it_binds_to_loopback_and_any_other_address_needs_a_good_token():
    with listen("0", None) as bound:
        assert bound.getsockname()[0] == LOOPBACK
        with pytest.raises(EdgeascError, match="in use"):
            listen(str(bound.getsockname()[1]), None)
    assert "needs a token" in refusal(run("replay", DEMO, "--web", "0.0.0.0:0"))
    for address, token, cause in (
        ("[::]:0", None, "needs a token"),
        ("0:0", None, "needs a token"),
        ("0.0.0.0:0", "short", "under 12"),
        ("65536", None, "takes PORT"),
        ("http://localhost:80", None, "takes PORT"),
    ):
        with pytest.raises(EdgeascError, match=cause):
            listen(address, token)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"web": "0.0.0.0:80"}, "needs a token"),
        ({"mqtt": "localhost"}, "--mqtt takes"),
        ({"mqtt": "mqtt://localhost", "mqtt_discovery_prefix": "#"}, "plain topic"),
    ],
)
def test_bad_settings_are_refused_before_any_sink_is_opened(tmp_path, options, cause):
    with pytest.raises(EdgeascError, match=cause):
        open_sinks([({"quiet": True, "history": tmp_path / "h.db", **options}, FakeStream())])
    assert not list(tmp_path.iterdir())


def test_with_a_token_every_path_needs_it_under_any_name(serve):
    web = serve(token=TOKEN)
    web.send(Script().hear("cafe", 1))

    def statuses(**headers):
        return {get(web.port, path, Host="pi.example", **headers).status for path in PATHS}

    assert statuses() == statuses(Authorization="Bearer wrong") == {401}
    assert statuses(Cookie=f"edgeasc-{web.port}=") == statuses(Authorization="Bearer ") == {401}
    assert statuses(Authorization=f"Bearer {TOKEN}".encode()) == {200}


def test_a_session_outlives_a_restart_but_neither_signing_out_nor_its_month(serve, monkeypatch):
    def sign_in(port):
        form = {"Content-Type": "application/x-www-form-urlencoded"}
        response = send(port, "POST", "/", urlencode({"token": TOKEN}), form)
        return response.headers["Set-Cookie"].partition(";")[0]

    web = serve(token=TOKEN)
    phone, desk = sign_in(web.port), sign_in(web.port)
    web.sinks[0].close()
    port = eventually(lambda: restarted(serve, web.port))
    send(port, "POST", "/sign-out", None, {"Cookie": phone})
    assert [get(port, "/api/state", Cookie=one).status for one in (phone, desk)] == [401, 200]
    monkeypatch.setattr(access, "SESSION_SECONDS", -1)
    assert get(port, "/api/state", Cookie=sign_in(port)).status == 401


def restarted(serve, port):
    with suppress(EdgeascError):
        return serve(address=str(port), token=TOKEN).port


def test_nothing_outside_the_page_is_served_and_nonsense_is_not_logged(serve, caplog):
    web = serve()
    for path in ("/static/../routes.py", "/static/%2e%2e/routes.py", "/static/", "/audio"):
        assert get(web.port, path).status in (403, 404)
    with socket.create_connection((LOOPBACK, web.port)) as client:
        client.sendall(b"NONSENSE\0\r\n\r\n")
        assert b" 400 " in client.recv(100)
    assert not [record for record in caplog.records if record.levelno >= logging.WARNING]


def test_stalled_clients_are_cut_off_and_a_reading_one_misses_nothing(serve, stack):
    web, script = serve(), Script()
    for _ in range(49):
        stack.enter_context(event_client(web.port))
    reader = stream_of(get(web.port, "/api/events?detail=1"))
    eventually(lambda: metrics(web.port)["edgeasc_web_clients",] == 50)
    times = (event["t"] for event in reader if event["type"] == "decision")
    for _ in range(60):
        web.send(sent := script.hear("cafe", 5))
        expected = [event.t for event in sent if event.type == "decision"]
        assert list(islice(times, len(expected))) == expected
    eventually(lambda: metrics(web.port)["edgeasc_web_clients",] == 1)


def test_idle_connections_make_way_for_new_ones(serve, stack, monkeypatch):
    monkeypatch.setattr(server, "MAX_CONNECTIONS", 5)
    web, idle = serve(), []
    for _ in range(10):
        idle.append(stack.enter_context(socket.create_connection((LOOPBACK, web.port), 30)))
        assert ask(web.port, "/api/state")["name"] == "Hall"
    assert idle[0].recv(1) == b""


def test_the_command_serves_what_it_prints_and_stops_with_a_client_attached():
    with running("replay", DEMO, "--realtime", "--web", 0) as process:
        port = int(process.stderr.readline().rstrip("/\n").rpartition(":")[2])
        response = get(port, "/api/events")
        served = next(event for event in stream_of(response) if event["type"] == "decision")
        assert served in map(json.loads, process.stdout)
        process.terminate()
        assert response.read().endswith(b"\n")
        assert process.wait() == 0 and process.stderr.read() == ""

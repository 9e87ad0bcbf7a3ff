import json

import pytest
from web.rigs import TOKEN, ask, get, post, send, stream_of

BEARER = {"Authorization": f"Bearer {TOKEN}".encode()}


def lesson(room, **fields):
    start, end = room.hear("high", 5)
    return {"kind": "scene", "label": "tap", "start": start, "end": end, **fields}


def test_every_step_can_be_taken_through_the_api(open_room, serve):
    port = serve(room := open_room()).port
    status, answer = post(port, "/api/teach", lesson(room, wrong="high"))
    assert status == 200 and answer["training"] is not None
    assert room.learnt()[0][:2] == ("tap", "high")
    ids = [answer["step"]["id"]]
    for path, fields, labels in (
        ("rename", {"examples": ids, "label": "sink"}, ["sink"]),
        ("delete", {"examples": ids}, []),
        ("undo", {}, ["sink"]),
        ("undo", {"step": ids[0]}, []),
        ("redo", {}, ["sink"]),
        ("switch", {"label": "low", "on": False}, ["sink"]),
        ("retry", {}, ["sink"]),
    ):
        status, answer = post(port, f"/api/teach/{path}", fields)
        assert (status, [each["label"] for each in answer["examples"]]) == (200, labels)
    room.learnt()
    taught = ask(port, "/api/teach")
    assert taught["training"] is None and taught["labels"][0]["confused_with"] == {"low": 0.1}
    assert [each["label"] for each in taught["scenes"] if not each["on"]] == ["low"]
    assert ask(port, "/api/state")["teaching"]["revision"] == taught["revision"]


def test_a_bad_request_is_refused_in_one_line_that_names_the_field(open_room, serve):
    port = serve(room := open_room()).port
    good = lesson(room)
    for change, cause in (
        ({"kind": "speech"}, "'kind' must be scene or sound"),
        ({"kind": []}, "'kind'"),
        ({"label": 7}, "'label' must be text"),
        ({"start": "12:00"}, "'start' must be a number"),
        ({"start": True}, "'start'"),
        ({"end": None}, "'end'"),
        ({"end": float("nan")}, "'end'"),
        ({"end": 10**400}, "'end'"),
        ({"start": 1000 * good["start"], "end": 1000 * good["end"]}, "Unix seconds"),
        ({"start": 0, "end": 60}, "Unix seconds"),
        ({"lable": "x"}, "'lable' is no field"),
        ({"wrong": "moon"}, "no scene called moon"),
        ({"label": "x" * 20_000}, "16 KiB"),
    ):
        status, answer = post(port, "/api/teach", good | change)
        assert status == 400 and cause in answer["error"] and "\n" not in answer["error"]
    for body in ("{", "[1]", "[" * 5000, b"\xff\xfe\xfd"):
        response = send(port, "POST", "/api/teach", body, {"Content-Type": "application/json"})
        assert response.status == 400 and "JSON" in json.load(response)["error"]
    assert post(port, "/api/teach/delete", {"examples": [9]})[0] == 400
    assert post(port, "/api/teach/undo", {})[0] == 400
    assert ask(port, "/api/teach")["steps"] == []


def test_without_teach_the_api_says_how_to_turn_it_on(serve):
    status, answer = post(serve().port, "/api/teach", {})
    assert status == 404 and "--teach DIR" in answer["error"]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "http://elsewhere.example"}, 403),
        ({"Origin": "http://localhost:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Host": "rebound.example", "Origin": "http://rebound.example"}, 403),
        ({"Content-Type": "text/plain"}, 415),
        ({"Host": "localhost:80", "Origin": "http://localhost:80"}, 200),
        ({"Sec-Fetch-Site": "same-origin", "Origin": "https://proxy.example"}, 200),
    ],
)
def test_without_a_token_no_other_site_can_teach(open_room, serve, headers, status):
    port = serve(room := open_room()).port
    assert post(port, "/api/teach", lesson(room), **headers)[0] == status
    assert len(room.teaching.store.steps) == (status == 200)
    assert "frame-ancestors 'self'" in get(port, "/").headers["Content-Security-Policy"]


def test_with_a_token_teaching_needs_it(open_room, serve):
    port = serve(room := open_room(), token=TOKEN).port
    assert post(port, "/api/teach", lesson(room))[0] == get(port, "/api/teach").status == 401
    assert room.teaching.store.steps == []
    assert post(port, "/api/teach", lesson(room), **BEARER)[0] == 200


def test_vectors_are_never_served_even_with_a_token(open_room, serve):
    port = serve(room := open_room(), token=TOKEN).port
    post(port, "/api/teach", lesson(room), **BEARER)
    events = stream_of(get(port, "/api/events?detail=1", **BEARER))
    decision = next(event for event in events if event["type"] == "decision")
    plain = json.load(get(port, "/api/state", **BEARER))["decision"]
    assert decision.keys() - plain.keys() == {"bands", "embedding"}
    assert len(decision["embedding"]) == len(room.model.labels) - 1
    (example,) = json.load(get(port, "/api/teach", **BEARER))["examples"]
    assert all(not isinstance(value, list | dict) for value in example.values())


def test_each_room_is_taught_by_itself(open_room, serve):
    hall, kitchen = (open_room(name, name=name) for name in ("hall", "kitchen"))
    port = serve(hall, kitchen).port
    fields = lesson(kitchen)
    status, answer = post(port, "/api/teach", fields)
    assert status == 400 and "hall, kitchen" in answer["error"]
    assert post(port, "/api/teach?source=attic", fields)[0] == 404
    assert post(port, "/api/teach", fields | {"source": "kitchen"})[0] == 200
    assert post(port, "/api/teach?source=kitchen", lesson(kitchen))[0] == 200
    assert (len(hall.learnt()), len(kitchen.learnt())) == (0, 2)

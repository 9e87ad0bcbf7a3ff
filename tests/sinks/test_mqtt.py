import json
import os
import re
import signal
import subprocess
from contextlib import closing
from http.client import HTTPConnection
from itertools import cycle, islice

import jinja2
import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from sinks.rigs import AWKWARD, DEMO, FakeStream, Script, eventually, model_of, running
from support import ROOT, events, program, refusal, run

from benchmarks.sinks.rigs import LOOPBACK, Mosquitto, Subscriber, free_port
from edgeasc.cli.sink_options import open_sinks
from edgeasc.engine import Engine
from edgeasc.errors import EdgeascError
from edgeasc.sinks.mqtt import publisher
from edgeasc.sinks.mqtt.broker import parse_broker
from edgeasc.sinks.mqtt.discovery import Device, device_id, discovery
from edgeasc.sinks.mqtt.publisher import Publisher
from edgeasc.sinks.mqtt.readings import Readings

HALL = Device("hall", "Hall", "homeassistant")
PASSWORD = "pässword with space"


@pytest.fixture
def broker(tmp_path, stack):
    program("mosquitto")
    return stack.enter_context(Mosquitto(tmp_path))


@pytest.fixture
def watch(broker, stack):
    return lambda *credentials: stack.enter_context(closing(Subscriber(broker.port, credentials)))


@pytest.fixture
def publish(broker, stack):
    def start(stream=None):
        sink = Publisher(parse_broker(broker.url), HALL, stream or FakeStream())
        return stack.enter_context(closing(sink))

    return start


def payloads(subscriber, ending):
    return [payload for topic, payload in list(subscriber.messages) if topic.endswith(ending)]


def availability(subscriber):
    return "".join(payloads(subscriber, "/availability")[-1:])


def entities(subscriber):
    """What Home Assistant would show: each component's template, run on its topic's payload."""
    latest = dict(list(subscriber.messages))
    if HALL.config_topic not in latest or HALL.state_topic not in latest:
        return {}
    return {
        key: jinja2.Template(component["value_template"]).render(
            value_json=json.loads(latest[component["state_topic"]])
        )
        for key, component in json.loads(latest[HALL.config_topic])["cmps"].items()
    }


def fault(sink):
    return sink._faults.active["mqtt"]


def changes(sent):
    readings = Readings()
    return [(event.t, vars(readings.state)) for event in sent if readings.push(event)]


def test_discovery_keeps_to_home_assistants_rules():
    payload = discovery(HALL, ("cafe ", "silence"), ("baby_cry", "speech"))
    assert re.fullmatch("homeassistant/device/[a-zA-Z0-9_-]+/config", HALL.config_topic)
    assert payload["dev"]["identifiers"] and payload["o"]["name"]
    components = payload["cmps"]
    assert set(components) == {
        "scene",
        "confidence",
        "speech",
        "level",
        "input",
        "sound_baby_cry",
        "sound_speech",
    }
    assert components["sound_baby_cry"]["name"] == "Baby cry"
    assert len({component["unique_id"] for component in components.values()}) == 7
    assert components["scene"]["options"] == ["cafe", "silence", "unknown"]
    for component in components.values():
        assert component["p"] in ("sensor", "binary_sensor") and component["state_topic"]
        if "options" in component:
            assert component["device_class"] == "enum"
            assert not {"state_class", "unit_of_measurement"} & set(component)


def test_every_entity_in_the_manuals_automations_is_announced():
    sounds = (*Engine().sounds, "washer")
    announced = {
        f"{component['p']}.living_room_{component['name'].lower().replace(' ', '_')}"
        for component in discovery(HALL, (), sounds)["cmps"].values()
    }
    manual = (ROOT / "docs" / "home-assistant.md").read_text("utf-8")
    used = set(re.findall(r"\w*sensor\.living_room_\w+", manual))
    assert len(used) == 8 and used <= announced


def test_ids_are_safe_in_topics_and_differ_by_name_or_input():
    names = [*AWKWARD, "Living room", "台所", "居間", "a/b", "a#b", "x" * 50, "x" * 51]
    ids = [device_id(name, "") for name in names]
    ids += [device_id(None, source) for source in ("USB", "I2S")]
    assert all(re.fullmatch("[a-z0-9_]+", each) for each in ids) and len(set(ids)) == len(ids)
    assert device_id("Living room", "USB") == device_id("Living room", "I2S") == "living_room"


def test_a_restless_but_steady_ten_minutes_needs_few_messages():
    script, rng = Script(), np.random.default_rng(0)
    sent = []
    for _ in range(120):
        sent += script.hear("cafe", 5, level=rng.uniform(-60, -20), score=rng.uniform(0.4, 1))
    times = [t for t, _ in changes(sent)]
    assert 20 < len(times) <= 41 and min(np.diff(times)) >= 15


moments = st.tuples(
    st.sampled_from(["cafe", "park", "silence"]),
    st.sampled_from([0.5, 1, 4, 16]),
    st.booleans(),
    st.integers(-70, -10),
    st.sets(st.sampled_from("abcdefghijkl")),
)


@given(st.lists(moments, min_size=2, max_size=6))
def test_no_place_needs_100_messages_yet_speech_starts_at_once_and_nothing_sticks(plan):
    script, readings, count, repeated = Script(), Readings(), 0, cycle(plan)
    while script.t < 600:
        scene, seconds, speech, level, sounds = next(repeated)
        count += sum(
            map(
                readings.push,
                script.hear(scene, seconds, speech=speech, level=level, sounds=sounds),
            )
        )
        assert readings.state.speech or not speech or script.t == 0.5
    at_connection, heartbeats = 3, 10
    assert count + at_connection + heartbeats < 100
    for event in script.hear("rain", 80):
        readings.push(event)
    assert (readings.state.scene, readings.state.speech, readings.state.sounds) == (
        "rain",
        False,
        (),
    )


def test_a_sound_starts_at_once_in_a_restless_place_and_a_brief_one_is_never_missed():
    script, readings = Script(), Readings()

    def told(sent):
        return {sound for event in sent if readings.push(event) for sound in readings.state.sounds}

    for scene in islice(cycle(["cafe", "park"]), 60):
        told(script.hear(scene, 0.5))
    assert told(script.hear("cafe", 0.25, sounds=["dog"])) == {"dog"}
    heard = set()
    for sound in "abcdefghijkl":
        heard |= told(script.hear("cafe", 0.25, sounds=[sound]))
    assert "l" not in heard and "l" in told(script.hear("cafe", 10))


def test_a_gap_and_a_lost_input_end_every_sound():
    script = Script()
    sent = script.hear("cafe", 1, sounds=["tap", "dog"]) + script.lose(2)
    sent += script.hear("cafe", 1, sounds=["tap"]) + script.status("waiting")
    assert [state["sounds"] for _, state in changes(sent)] == [("dog", "tap"), (), ("tap",), ()]


@pytest.mark.parametrize("restless", [False, True])
def test_a_new_scene_comes_with_the_confidence_and_level_of_its_own_audio(restless):
    script = Script()
    scenes = islice(cycle(["cafe", "rain"]), 24) if restless else ["cafe"] * 24
    sent = [event for scene in scenes for event in script.hear(scene, 0.5, level=-20, score=0.99)]
    sent += script.hear("cafe", 3, level=-60, score=0.5) if not restless else []
    sent += script.hear("park", 0.25, level=-60, score=0.4 if restless else 0.9)
    sent += script.hear("park", 20, level=-60, score=0.9)
    first = next(state for _, state in changes(sent) if state["scene"] == "park")
    assert (first["confidence"], first["level"]) == (90, -60)


def test_a_change_that_had_to_wait_is_sent_at_the_end():
    script, readings = Script(), Readings()
    for scene in [*islice(cycle(["cafe", "park"]), 24), "rain"]:
        for event in script.hear(scene, 0.5):
            readings.push(event)
    assert readings.state.scene != "rain"
    assert readings.interrupt() and readings.state.scene == "rain"


def test_level_and_confidence_move_only_beyond_their_dead_bands():
    script = Script()
    sent = script.hear("cafe", 60.5) + script.hear("cafe", 60, level=-41.2, score=0.83)
    sent += script.hear("cafe", 60, level=-43, score=0.9)
    assert [(v["level"], v["confidence"]) for _, v in changes(sent)] == [(-40, 80), (-43, 90)]


def test_speech_needs_two_hops_is_held_through_pauses_and_never_sticks_on():
    script = Script()
    sent = (
        script.hear("cafe", 1) + script.hear("cafe", 0.25, speech=True) + script.hear("cafe", 1.75)
    )
    for pause in (2, 5):
        sent += script.hear("cafe", 1, speech=True) + script.hear("cafe", pause)
    sent += script.hear("cafe", 1, speech=True) + script.status("waiting")
    found = changes(sent)
    flips = [(t, values["speech"]) for t, values in found]
    assert flips == [(0.5, False), (3.5, True), (10, False), (12.5, True), (13, False)]
    assert found[-1][1]["scene"] is None and found[-1][1]["input"] == "waiting"


def test_a_broker_that_starts_late_and_restarts_gets_everything_each_time(broker, watch, publish):
    sink, script = publish(), Script()
    sink.send(script.hear("cafe", 1))
    assert "refused" in eventually(lambda: fault(sink))
    for scene in ("park", "rain"):
        sink.send(script.hear(scene, 1, speech=True))
        broker.start()
        subscriber = watch()
        eventually(lambda: availability(subscriber) == "online")  # noqa: B023
        shown = {"scene": scene, "confidence": "80", "speech": "ON", "level": "-40", "input": "ok"}
        eventually(lambda: entities(subscriber) == shown)  # noqa: B023
        eventually(lambda: fault(sink) is None)
        subscriber.close()
        broker.stop()
        eventually(lambda: fault(sink))


def test_it_answers_a_birth_a_late_will_a_reload_and_the_clock(broker, watch, publish, monkeypatch):
    monkeypatch.setattr(publisher, "HEARTBEAT_SECONDS", 0.05)
    broker.start()
    subscriber, stream = watch(), FakeStream()
    sink = publish(stream)
    eventually(lambda: availability(subscriber) == "online")
    subscriber.client.publish("homeassistant/status", "online")
    eventually(lambda: payloads(subscriber, "/availability") == ["online"] * 2)
    assert len(payloads(subscriber, "/config")) == 2
    subscriber.client.publish(HALL.availability_topic, "offline", retain=True)
    eventually(lambda: payloads(subscriber, "/availability")[2:] == ["offline", "online"])
    eventually(lambda: sink.send([]) or len(payloads(subscriber, "/state")) > 5)

    stream.model, script = model_of(AWKWARD), Script(AWKWARD)
    for label in AWKWARD:
        sink.send(script.hear(label, 1))
        eventually(lambda: entities(subscriber)["scene"] == label)  # noqa: B023
    options = json.loads(payloads(subscriber, "/config")[-1])["cmps"]["scene"]["options"]
    assert options[:9] == list(AWKWARD)
    assert len({topic for topic, _ in subscriber.messages}) == 4


def test_each_sound_has_a_sensor_of_its_own_whatever_its_label(broker, watch, publish):
    labels = (*AWKWARD, "dog", "Dog", "dog ", "🐕", "}}{% raw %}")
    broker.start()
    subscriber, script = watch(), Script()
    sink = publish(FakeStream(sounds=labels))
    eventually(lambda: len(entities(subscriber)) == 5 + len(labels))
    keys = list(entities(subscriber))[5:]
    assert all(re.fullmatch("[a-z0-9_]+", key) for key in keys)
    for label, key in zip(labels, keys, strict=True):
        sink.send(script.hear("cafe", 1, sounds=[label]))
        eventually(lambda: [k for k, v in entities(subscriber).items() if v == "ON"] == [key])  # noqa: B023


def test_sounds_that_go_are_removed_after_a_swap_and_after_a_restart(broker, watch, publish):
    def sounds():
        """Of each discovery message: whether it defines a sound, or only names it to remove it."""
        messages = [json.loads(each)["cmps"] for each in payloads(subscriber, "/config")]
        return [{k[6:]: len(v) > 1 for k, v in each.items() if "sound_" in k} for each in messages]

    broker.start()
    subscriber, stream = watch(), FakeStream(sounds=("dog", "tap"))
    sink = publish(stream)
    eventually(lambda: availability(subscriber) == "online")
    stream.sounds = ("dog", "washer")
    sink.send([])
    after = {"dog": True, "washer": True}
    eventually(lambda: sounds()[1:] == [after | {"tap": False}, after])
    sink.close()
    publish(FakeStream(sounds=("dog",)))
    eventually(lambda: sounds()[-2:] == [{"dog": True, "washer": False}, {"dog": True}])


def test_a_scene_is_withdrawn_before_the_options_lose_it(broker, watch, publish):
    broker.start()
    subscriber, stream = watch(), FakeStream(live=False)
    sink = publish(stream)
    sink.send(Script().hear("rain", 1))
    stream.model = model_of(("cafe", "park"))
    sink.send([])
    eventually(lambda: len(payloads(subscriber, "/config")) == 2)
    before, after, config = (json.loads(payload) for _, payload in subscriber.messages[-3:])
    assert (before["scene"], after["scene"]) == ("rain", None)
    assert "rain" not in config["cmps"]["scene"]["options"]


def test_closing_ends_speech_and_says_offline(broker, watch, publish):
    broker.start()
    subscriber, sink = watch(), publish(FakeStream(live=False))
    sink.send(Script().hear("cafe", 1, speech=True))
    sink.close()
    eventually(lambda: availability(subscriber) == "offline")
    assert [json.loads(p)["speech"] for p in payloads(subscriber, "/state")][-2:] == [True, False]


def test_a_frozen_broker_holds_up_neither_sending_nor_closing(broker, watch, publish):
    broker.start()
    subscriber, sink, script = watch(), publish(), Script()
    eventually(lambda: availability(subscriber) == "online")
    os.kill(broker.pid, signal.SIGSTOP)
    for index in range(2000):
        sink.send(script.hear(("park", "rain")[index % 2], 0.5))
    sink.close()
    os.kill(broker.pid, signal.SIGCONT)
    eventually(lambda: availability(subscriber) == "offline")


def test_a_broker_that_hangs_up_on_the_announcement_is_logged_once(broker, caplog):
    caplog.set_level("INFO", "edgeasc")
    broker.start("allow_anonymous true", "max_packet_size 500")
    with closing(Publisher(parse_broker(broker.url), HALL, FakeStream())):
        broker.await_line("oversize")
        broker.await_line("oversize")
        assert len(caplog.messages) == 1 and "lost" in caplog.messages[0]


def test_a_cameras_password_has_no_part_in_the_topics(broker, watch):
    broker.start()
    subscriber = watch()
    for url in ("rtsp://me:old@localhost/1", "rtsp://me:new@localhost/1", "rtsp://localhost/2"):
        options = {"quiet": True, "mqtt": broker.url, "mqtt_discovery_prefix": "ha", "url": url}
        with closing(*open_sinks([(options, FakeStream(live=False))])[0]) as sink:
            sink.send([])
    eventually(lambda: payloads(subscriber, "/availability").count("offline") == 3)
    first, second, third = (topic for topic, _ in subscriber.messages if "config" in topic)
    assert first == second != third


def test_two_runs_under_one_name_are_reported_until_one_ends(broker, watch, publish):
    broker.start()
    subscriber, first = watch(), publish()
    eventually(lambda: availability(subscriber) == "online")
    second, script = publish(FakeStream(live=False)), Script()
    assert "--name" in eventually(
        lambda: second.send(script.hear("cafe", 20, level=-script.t % 60)) or fault(first)
    )
    second.close()
    eventually(lambda: payloads(subscriber, "/availability")[-2:] == ["offline", "online"])
    assert fault(first) is None


def test_two_devices_share_a_broker_and_a_killed_one_goes_offline(broker, watch):
    broker.start()
    subscriber = watch()
    with running("replay", DEMO, "--realtime", "--mqtt", broker.url, "--name", "Hall") as hall:
        eventually(lambda: availability(subscriber) == "online")
        printed = events(
            run("replay", DEMO, "--mqtt", broker.url, "--name", "Shed"), "scene_change"
        )
        eventually(lambda: payloads(subscriber, "shed/availability") == ["online", "offline"])
        assert payloads(subscriber, "hall/availability") == ["online"]
        hall.kill()
    eventually(lambda: payloads(subscriber, "hall/availability") == ["online", "offline"])
    published = {json.loads(payload)["scene"] for payload in payloads(subscriber, "shed/state")}
    assert published - {None} == {event["scene"] for event in printed}


def test_a_replay_that_resamples_ends_cleanly_while_it_waits_for_a_broker(broker, tmp_path):
    soundfile.write(wav := tmp_path / "a.wav", np.zeros(96_000), 48_000)
    (line,) = run("replay", wav, "--mqtt", broker.url).stderr.splitlines()
    assert line.startswith("cannot connect to")


def test_a_refused_password_is_named_once_and_never_logged(broker, watch, tmp_path):
    users = tmp_path / "users"
    subprocess.run(
        [program("mosquitto_passwd"), "-c", "-b", users, "me@home", PASSWORD], check=True
    )
    broker.start(f"password_file {users}")
    subscriber = watch("me@home", PASSWORD)
    arguments = ["replay", DEMO, "--mqtt", broker.url.replace("//", "//me%40home@")]

    wrong = run(*arguments, env={**os.environ, "EDGEASC_MQTT_PASSWORD": "hunter2"})
    assert events(wrong, "decision") and not subscriber.messages
    assert wrong.stderr.count("check the user and password") == 1 and "hunter2" not in wrong.stderr

    (tmp_path / "secret").write_text(f"{PASSWORD}\r\n", "utf-8-sig")
    right = run(*arguments, "--mqtt-password-file", tmp_path / "secret")
    eventually(lambda: availability(subscriber) == "offline")
    assert PASSWORD not in right.stderr + right.stdout

    (tmp_path / "secret").write_text(PASSWORD, "utf-16")
    assert "UTF-8" in refusal(run(*arguments, "--mqtt-password-file", tmp_path / "secret"))


def test_no_secret_reaches_the_broker_the_page_the_history_or_the_logs(broker, watch, tmp_path):
    program("ffmpeg")
    broker.start()
    subscriber, port = watch(), free_port()
    secrets = {
        "EDGEASC_URL": f"file:{tmp_path}/hunter2-url",
        "EDGEASC_MQTT_PASSWORD": "hunter2-password",
        "EDGEASC_WEB_TOKEN": (token := "hunter2-token"),
    }
    (tmp_path / "hunter2-url").write_bytes(DEMO.read_bytes()[:40_000])
    options = ["--mqtt", broker.url.replace("//", "//me@"), "--web", port]
    options += ["--history", tmp_path / "h.db"]
    with running("listen", *options, env=os.environ | secrets) as process:
        shown = [next(line for line in process.stdout if '"decision"' in line)]
        eventually(lambda: availability(subscriber) == "online")
        for path in ("", "api/state", "api/spans", "healthz", "metrics"):
            with closing(HTTPConnection(LOOPBACK, port)) as page:
                page.request("GET", f"/{path}", headers={"Authorization": f"Bearer {token}"})
                answer = page.getresponse()
                assert answer.status != 401
                shown += [str(answer.headers), answer.read().decode()]
        process.terminate()
        shown += [process.stdout.read(), process.stderr.read()]
    shown += [str(subscriber.messages), (tmp_path / "h.db").read_text("latin-1")]
    assert "hunter2" not in "".join(shown)


def test_tls_needs_a_certificate_that_is_trusted_and_names_the_broker(broker, tmp_path):
    # As the manual page mosquitto-tls says: with no key usage, and the host in the subject alone.
    key = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    for command in (
        f"req -new -x509 {key} -extensions v3_ca -subj /CN=Home -keyout ca.key -out ca.crt",
        f"req -new -x509 {key} -extensions v3_ca -subj /CN=Home -keyout other.key -out other.crt",
        f"req -new {key} -subj /CN=localhost -keyout server.key -out server.csr",
        "x509 -req -in server.csr -CA ca.crt -CAkey ca.key -CAcreateserial -out server.crt",
    ):
        openssl = [program("openssl"), *command.split()]
        subprocess.run(openssl, cwd=tmp_path, check=True, capture_output=True)
    broker.start(
        "allow_anonymous true", f"certfile {tmp_path}/server.crt", f"keyfile {tmp_path}/server.key"
    )
    ca, other = tmp_path / "ca.crt", tmp_path / "other.crt"

    def outcome(start, ca=None):
        target = parse_broker(f"{start}:{broker.port}", ca=ca)
        with closing(Publisher(target, HALL, FakeStream(live=False))) as sink:
            sink.send([])
            return fault(sink)

    assert outcome("mqtts://localhost", ca) is None
    assert "certificate verify failed" in outcome("mqtts://localhost")
    assert "certificate verify failed" in outcome("mqtts://localhost", other)
    assert "mismatch" in outcome("mqtts://127.0.0.1", ca)
    assert "write mqtts://" in outcome("mqtt://127.0.0.1")


@pytest.mark.parametrize(
    "url",
    [
        "mqtt://me:hunter2@localhost",
        "mqtt://me:hunter2/#@localhost",
        "me:hunter2@localhost",
        "mqtt://localhost?password=hunter2",
        "http://localhost:1883",
        "mqtt://localhost:99999",
        "mqtt://a..b",
        "mqtt://",
    ],
)
def test_a_bad_url_is_refused_without_being_repeated(url):
    with pytest.raises(EdgeascError, match="mqtt://") as caught:
        parse_broker(url)
    assert "hunter2" not in str(caught.value)

import json
import math
import re
import threading
import time
from collections import Counter
from contextlib import closing, contextmanager
from itertools import combinations

import pytest
from playwright.sync_api import expect
from sinks.rigs import AWKWARD, DEMO, FakeStream, Script, eventually, model_of, running
from support import run

from edgeasc import Engine
from edgeasc.sinks.history.recorder import Recorder

STALE = re.compile("stale")
CUT_OFF = """all => all.filter(one => one.scrollWidth > one.clientWidth + 1 && one.clientWidth)
    .map(one => one.textContent)"""
COLOURS = r"""all => all.map(bar => getComputedStyle(bar)
    .backgroundColor.match(/\d+/g).map(Number))"""
BRIGHTEST_ROW = """canvas => {
    const { data } = canvas.getContext("2d").getImageData(canvas.width - 1, 0, 1, canvas.height);
    const reds = data.filter((_, index) => index % 4 === 0);
    return reds.indexOf(Math.max(...reds));
}"""


@contextmanager
def talking(web, script, scene="cafe"):
    """Decisions keep coming, as from a live input."""
    stop = threading.Event()

    def keep_on():
        while not stop.wait(0.25):
            web.send(script.hear(scene, 0.5))

    (thread := threading.Thread(target=keep_on)).start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def test_the_page_shows_what_is_heard(serve, visit):
    web, script = serve(), Script(origin=time.time() - 300)
    web.send(script.hear("cafe", 180) + script.hear("rain", 119))
    page = visit(web.port)
    expect(page.locator("#scene")).to_have_text("rain")
    for card in ("#hour", "#day"):
        expect(page.locator(f"{card} .legend li")).to_have_text(
            ["cafe3 min", "rain2 min", "speech0 s"]
        )

    web.send(script.hear("park", 1, speech=True, level=-23, score=0.7, embedding=[0.9, 0.2]))
    expect(page.locator("#scene")).to_have_text("park")
    expect(page.locator("#scores li")).to_have_text(["cafe15%", "park70%", "rain15%"])
    expect(page.locator("#lamp")).to_have_text("Speech")
    expect(page.locator("#level-value")).to_have_text("\N{MINUS SIGN}23 dBFS")
    expect(page.locator("#leaves .chosen")).to_have_text("park")
    assert page.locator("#bands").evaluate(BRIGHTEST_ROW) == 63 - 40

    web.send(script.hear("silence", 1))
    expect(page.locator("#lamp")).to_have_text("No speech")
    expect(page.locator("#confidence")).to_have_text("Too quiet to tell")


def test_the_page_shows_a_dead_input_gaps_and_failing_sinks(serve, visit):
    stream, script = FakeStream(), Script()
    web = serve(stream)
    page = visit(web.port)
    expect(page.locator("#health")).to_have_text("Waiting for input")
    with talking(web, script):
        expect(page.locator("#health")).to_have_text("Listening")
    stream.faults.report("history", "the disk is full")
    web.send(script.lose(4) + script.status("dead", "check the wiring"))
    expect(page.locator("#health")).to_have_text("Input is dead")
    expect(page.locator("#problems li")).to_have_text(["check the wiring", "the disk is full"])
    expect(page.locator("#gaps")).to_have_text("1 gap, 4 s")
    web.send(script.status("ok"))
    expect(page.locator("#health")).to_have_text("No decisions")


def test_labels_stay_text_and_fit_a_small_phone_after_a_reload_of_the_model(serve, visit):
    stream, script = FakeStream(), Script(AWKWARD, origin=time.time() - 60)
    web = serve(stream, name=AWKWARD[2])
    web.send([event for label in AWKWARD for event in script.hear(label, 2)])
    page = visit(web.port, viewport={"width": 320, "height": 600})
    expect(page.locator("#leaves li")).to_have_count(3)
    stream.model = model_of(AWKWARD)
    web.send(script.status("ok") + script.hear(AWKWARD[2], 1))
    expect(page.locator("#scene")).to_have_text(AWKWARD[2])
    expect(page.locator("#day .legend li")).to_have_count(10)
    assert page.locator("#leaves li").all_text_contents() == list(AWKWARD)
    assert page.locator("#scores .name").all_text_contents() == list(AWKWARD)
    assert page.locator("main img, main script, h1 *").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 320


def test_the_page_follows_the_systems_light_or_dark(serve, visit):
    page = visit(serve().port)
    for scheme, shades in (("light", range(200, 256)), ("dark", range(50))):
        page.emulate_media(color_scheme=scheme)
        colour = page.locator("body").evaluate("body => getComputedStyle(body).backgroundColor")
        assert int(re.findall(r"\d+", colour)[0]) in shades


def test_the_page_reconnects_by_itself_to_the_real_command(serve, visit):
    web = serve(name="Before")
    page = visit(web.port)
    expect(page.locator("h1")).to_have_text("Before")
    web.sinks[0].close()
    expect(page.locator("#health")).to_have_text("Reconnecting")
    with running("replay", DEMO, "--realtime", "--quiet", "--web", web.port, "--name", "After"):
        expect(page.locator("h1")).to_have_text("After")
        expect(page.locator("#health")).to_have_text("Listening")
        expect(page.locator("#scores li")).to_have_count(len(Engine().model.labels))
        expect(page.locator("#level-value")).to_contain_text("dBFS")


def test_a_browser_signs_in_once_with_the_token_and_can_sign_out(serve, visit):
    page = visit(serve(token="correct horse battery").port)
    expect(page.get_by_role("alert")).to_be_hidden()
    page.locator("#token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("That is not the token.")
    expect(page.locator("#token")).to_be_focused()
    page.keyboard.type("correct horse battery")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Hall")
    page.reload()
    expect(page.locator("h1")).to_have_text("Hall")
    assert page.evaluate("document.cookie") == "" and "horse" not in page.url
    page.get_by_role("button", name="Sign out").click()
    expect(page.locator("#token")).to_be_visible()
    assert page.context.cookies() == []


def test_sounds_show_as_they_start_and_stay_in_the_recent_alerts(serve, visit):
    web, script = serve(FakeStream(sounds=("dog", "knock"))), Script(origin=time.time() - 60)
    page = visit(web.port)
    web.send(script.hear("cafe", 5) + script.hear("cafe", 3, sounds=["knock"]))
    expect(page.locator("#sounds-on li")).to_have_text(["knock"])
    expect(page.locator("#sounds li")).to_have_text(["dog10%", "knock90%"])
    web.send(script.hear("cafe", 1))
    expect(page.locator("#sounds-on li")).to_have_count(0)
    expect(page.locator("#recent .name")).to_have_text(["knock", "cafe"])
    expect(page.locator("#day .legend .sound")).to_have_text(["knock3 s"])
    expect(page.get_by_role("button", name="That was wrong")).to_have_count(0)


@pytest.mark.parametrize("width", [320, 1280])
def test_long_labels_are_whole(serve, visit, width):
    labels = ("living room window open", "living room window closed", "x" * 64)
    web, script = serve(FakeStream(model_of(labels))), Script(labels, origin=time.time() - 60)
    web.send([event for label in labels for event in script.hear(label, 2)])
    page = visit(web.port, viewport={"width": width, "height": 800})
    expect(page.locator("#day .legend li")).to_have_count(4)
    assert page.locator(".name, #leaves li, #scene").evaluate_all(CUT_OFF) == []
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_with_fifty_labels_the_tree_stays_put_the_answer_has_a_row_and_colours_differ(serve, visit):
    labels = [f"place {number}" for number in range(50)]
    web, script = serve(FakeStream(model_of(labels))), Script(labels)
    page = visit(web.port)
    web.send(script.hear(labels[0], 1, embedding=[0.1] * 49))
    expect(page.locator("#leaves .chosen")).to_have_text(labels[0])
    page.locator("#tree").evaluate("tree => tree.scrollTop = 300")
    web.send(script.hear(labels[49], 1, score=0.001, embedding=[0.999] * 49))
    expect(page.locator("#leaves .chosen")).to_have_text(labels[49])
    assert page.locator("#tree").evaluate("tree => tree.scrollTop") == 300
    expect(page.locator("#scores li:not([hidden]).chosen .name")).to_have_text(labels[49])
    colours = page.locator("#scores .meter div").evaluate_all(COLOURS)
    assert min(math.dist(one, other) for one, other in combinations(colours, 2)) > 25


def test_old_scores_are_dimmed_and_say_their_age(serve, visit):
    web, script = serve(), Script()
    scores, answer = "#scores-card", "#now"
    page = visit(web.port)
    with talking(web, script):
        expect(page.locator(scores)).not_to_have_class(STALE)
    with talking(web, script, "silence"):
        expect(page.locator(f"{scores} .age")).to_have_text(re.compile(r"[2-9] s ago"))
        expect(page.locator("#scores")).to_have_css("opacity", "0.4")
        expect(page.locator(answer)).not_to_have_class(STALE)
    web.send(script.status("waiting"))
    page.reload()
    expect(page.locator("#scene")).to_have_text("silence")
    for card in (scores, answer):
        expect(page.locator(card)).to_have_class(STALE)
        expect(page.locator(f"{card} .age")).to_have_text(re.compile(r"\d s ago"))


def test_the_past_day_has_the_totals_of_the_history_command(serve, visit, stack, tmp_path):
    history = stack.enter_context(closing(Recorder(tmp_path / "h.db")))
    # Rain in the day's oldest quarter hour, which is only partly inside the day.
    script = Script(origin=(time.time() - 86_400) // 900 * 900 + 850)
    history.send(script.hear("rain", 40) + script.lose(80_000) + script.hear("cafe", 45))
    page = visit(serve(history=history).port)

    def agree():
        printed = run("history", tmp_path / "h.db", "--since", "24h", "--format", "json").stdout
        totals = sum((Counter(each["scene_seconds"]) for each in json.loads(printed)), Counter())
        expected = [f"{label}{seconds:.0f} s" for label, seconds in totals.most_common()]
        return page.locator("#day .legend .scene").all_text_contents() == expected

    expect(page.locator("#day .legend .scene").first).to_have_text("cafe45 s")
    eventually(agree)


def test_the_page_says_that_a_clip_has_ended(serve, visit):
    web = serve(FakeStream(live=False))
    page = visit(web.port)
    web.send(Script().hear("cafe", 1))
    expect(page.locator("#scene")).to_have_text("cafe")
    with page.expect_event("requestfailed"):
        web.sinks[0].close()
    expect(page.locator("#health")).to_have_text("The clip ended")


def test_each_room_has_its_part_of_the_page(serve, visit):
    web = serve(FakeStream(name="hall"), FakeStream(name="front & back"))
    for sink, scene in zip(web.sinks, ("cafe", "rain"), strict=True):
        sink.send(Script().hear(scene, 1))
    page = visit(web.port)
    expect(page.locator("#rooms a")).to_have_text(["hallcafe", "front & backrain"])
    expect(page.locator("#rooms [aria-current] .name")).to_have_text("hall")
    expect(page.locator("#scene")).to_have_text("cafe")
    page.get_by_role("link", name="front & back").click()
    expect(page.locator("h1")).to_have_text("front & back")
    expect(page.locator("#scene")).to_have_text("rain")
    page.goto(f"http://127.0.0.1:{web.port}/?source=gone")
    expect(page.locator("h1")).to_have_text("hall")

import re
import time

import pytest
from playwright.sync_api import expect
from sinks.rigs import AWKWARD, DEMO, FakeStream, Script, model_of, running
from support import program

from benchmarks.sinks.rigs import chromium
from edgeasc import Engine
from edgeasc.sinks.web import feed
from edgeasc.sinks.web.server import WebServer

expect.set_options(timeout=30_000)

BRIGHTEST_ROW = """canvas => {
    const { data } = canvas.getContext("2d").getImageData(canvas.width - 1, 0, 1, canvas.height);
    const reds = data.filter((_, index) => index % 4 === 0);
    return reds.indexOf(Math.max(...reds));
}"""


@pytest.fixture(scope="module")
def browser():
    program("chromium")
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser, stack):
    """Opens a page, which must raise no error and fetch from nowhere else."""
    faults = []

    def open_page(port, **options):
        url = f"http://127.0.0.1:{port}/"
        page = stack.enter_context(browser.new_page(reduced_motion="reduce", **options))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: request.url.startswith(url) or faults.append(request))
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line))
        page.goto(url)
        return page

    yield open_page
    assert not faults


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
    assert page.locator("#bands").evaluate(BRIGHTEST_ROW) == 47 - 40

    web.send(script.hear("silence", 1))
    expect(page.locator("#lamp")).to_have_text("No speech")
    expect(page.locator("#confidence")).to_have_text("Too quiet to tell")


def test_the_page_shows_a_dead_input_gaps_and_failing_sinks(serve, visit, monkeypatch):
    stream, script = FakeStream(), Script()
    web = serve(stream)
    page = visit(web.port)
    expect(page.locator("#health")).to_have_text("Waiting for input")
    web.send(script.hear("cafe", 1))
    expect(page.locator("#health")).to_have_text("Listening")
    stream.faults.report("history", "the disk is full")
    web.send(script.lose(4) + script.status("dead", "check the wiring"))
    expect(page.locator("#health")).to_have_text("Input is dead")
    expect(page.locator("#problems li")).to_have_text(["check the wiring", "the disk is full"])
    expect(page.locator("#gaps")).to_have_text("1 gap, 4 s")
    monkeypatch.setattr(feed, "STALE_SECONDS", 0)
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


def test_the_page_reconnects_by_itself_to_the_real_command(visit):
    web = WebServer("0", FakeStream(), name="Before")
    page = visit(web.port)
    expect(page.locator("h1")).to_have_text("Before")
    web.close()
    expect(page.locator("#health")).to_have_text("Reconnecting")
    with running("replay", DEMO, "--realtime", "--quiet", "--web", web.port, "--name", "After"):
        expect(page.locator("h1")).to_have_text("After")
        expect(page.locator("#health")).to_have_text("Listening")
        expect(page.locator("#scores li")).to_have_count(len(Engine().model.labels))
        expect(page.locator("#level-value")).to_contain_text("dBFS")


def test_a_browser_signs_in_once_with_the_token(serve, visit):
    page = visit(serve(token="correct horse battery").port)
    expect(page.get_by_role("alert")).to_be_hidden()
    page.locator("#token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("That is not the token.")
    page.locator("#token").fill("correct horse battery")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Hall")
    page.reload()
    expect(page.locator("h1")).to_have_text("Hall")
    assert page.evaluate("document.cookie") == "" and "horse" not in page.url

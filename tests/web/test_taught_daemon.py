"""The real daemon, trainer and shipped models, on a mock sound card, in Chromium."""

import time

import psutil
from daemon.rigs import of
from playwright.sync_api import expect
from sinks.rigs import eventually
from web.rigs import ask, listening, post

from benchmarks.sinks.rigs import free_port


def test_what_is_taught_on_the_page_is_heard_outlives_a_kill_and_can_be_undone(
    cards, visit, tmp_path
):
    port, options = free_port(), ("--teach", tmp_path / "taught")
    with listening(cards, port, *options) as daemon:
        page = visit(port)
        eventually(lambda: len(of(daemon.events, "decision")) > 32, 120)
        page.locator("#wrong").click()
        page.get_by_label("A new name").fill("lathe")
        page.keyboard.press("Enter")
        expect(page.locator("#scene")).to_have_text("lathe", timeout=300_000)
        assert "reload" not in [gap["reason"] for gap in of(daemon.events, "gap")]

        now = time.time()
        lesson = {"kind": "sound", "label": "whine", "start": now - 60, "end": now}
        assert post(port, "/api/teach", lesson)[0] == 200
        eventually(lambda: ask(port, "/api/teach")["training"]["stage"] != "starting", 300)
        children = psutil.Process(daemon.process.pid).children()
        assert max(child.nice() for child in children) >= 10
    assert psutil.wait_procs(children, 60)[1] == []

    expect(page.locator("#health")).to_have_text("Reconnecting")
    with listening(cards, port, *options) as daemon:
        assert "lathe" in of(daemon.events, "decision")[0]["scene_scores"]
        expect(page.locator("#sounds-on")).to_contain_text("whine", timeout=300_000)
        page.locator("#step-list summary").click()
        page.locator("#steps li", has_text="lathe").get_by_role("button", name="Undo").click()
        expect(page.locator("#scores")).not_to_contain_text("lathe")
        daemon.stop()

"""The page in Chromium, when the real daemon or the network goes away."""

import os
import signal
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import expect
from support import ROOT, program, require
from web.rigs import listening

from benchmarks.sinks.rigs import free_port

HIDE = """hidden => {
    Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
}"""


def test_a_frozen_daemon_is_marked_stale_within_three_seconds_of_the_pages_clock(cards, visit):
    with listening(cards, port := free_port()) as daemon:
        page = visit(port)
        page.clock.install()
        page.reload()
        for hidden in (False, True):
            expect(page.locator("#health")).to_have_text("Listening")
            page.evaluate(HIDE, hidden)
            page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 1)
            daemon.process.send_signal(signal.SIGSTOP)
            page.wait_for_timeout(1000)  # For what was on its way.
            if hidden:
                page.clock.set_system_time(page.evaluate("Date.now()") / 1000 + 3)
                page.evaluate(HIDE, False)
            else:
                page.clock.run_for(3000)
            assert page.locator("#health").text_content() == "Reconnecting"
            assert page.locator("#now.stale .age").text_content().endswith("s ago")
            daemon.process.send_signal(signal.SIGCONT)
            page.clock.resume()


def test_a_second_host_signs_in_and_rides_out_a_network_that_drops_silently(tmp_path):
    program("chromium")
    path = f"{Path(program('ip')).parent}:{os.environ['PATH']}"
    isolated = [program("unshare"), "--map-root-user", "--net"]
    require(subprocess.run([*isolated, "true"]).returncode == 0, "needs network namespaces")
    search = os.pathsep.join([str(ROOT), str(ROOT / "tests")])
    result = subprocess.run(
        [*isolated, sys.executable, "-P", Path(__file__).with_name("second_host.py"), tmp_path],
        env=os.environ | {"PYTHONPATH": search, "PATH": path},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert "signed out" in result.stdout, result.stderr

"""Signs in from another host, whose network then drops without a word.

Run it in a network namespace of its own. It is the phone, and makes another for the device.
"""

import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from daemon.rigs import Cards, tone
from playwright.sync_api import expect
from sinks.rigs import eventually
from support import EDGEASC

from benchmarks.sinks.rigs import chromium

PHONE, DEVICE, TOKEN = "192.0.2.1", "192.0.2.2", "correct horse battery"


def ip(arguments, *, inside=None):
    entering = ["nsenter", "--net", "--target", str(inside.pid)] if inside else []
    subprocess.run([*entering, "ip", *arguments.split()], check=True)


folder = Path(sys.argv[1])
expect.set_options(timeout=60_000)
cards = Cards(folder)
cards.plug(cards.card("USB", tone(48_000)))
options = ["listen", "--quiet", "--web", "0.0.0.0:8080", "--teach", folder / "taught"]
environment = cards.environment | {"EDGEASC_WEB_TOKEN": TOKEN}
with ExitStack() as stack:
    command = ["unshare", "--net", *EDGEASC, *options]
    device = stack.enter_context(subprocess.Popen(command, env=environment, stderr=subprocess.PIPE))
    stack.callback(device.terminate)
    eventually(lambda: b"the page is at" in device.stderr.readline())
    assert not Path("/proc/self/ns/net").samefile(f"/proc/{device.pid}/ns/net")
    ip(f"link add phone type veth peer name device netns {device.pid}")
    for link, address, host in (("phone", PHONE, None), ("device", DEVICE, device)):
        ip(f"address add {address}/24 dev {link}", inside=host)
        ip(f"link set {link} up", inside=host)

    page = stack.enter_context(chromium()).new_page(reduced_motion="reduce")
    assert page.goto(f"http://{DEVICE}:8080/").status == 401
    page.locator("#token").fill(TOKEN)
    page.keyboard.press("Enter")
    expect(page.locator("#health")).to_have_text("Listening")
    # Here a browser proves its site otherwise than it does to loopback.
    page.get_by_label("Name", exact=True).fill("silence")
    with page.expect_response(lambda response: response.request.method == "POST") as answer:
        page.keyboard.press("Enter")
    assert answer.value.status == 400

    ip(f"address delete {DEVICE}/24 dev device", inside=device)
    expect(page.locator("#health")).to_have_text("Reconnecting")
    expect(page.locator("#now .age")).to_contain_text("s ago")
    ip(f"address add {DEVICE}/24 dev device", inside=device)
    expect(page.locator("#health")).to_have_text("Listening")
    page.get_by_role("button", name="Sign out").click()
    expect(page.locator("#token")).to_be_visible()
print("signed in, dropped, came back and signed out")

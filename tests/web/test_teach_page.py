"""Teaching in Chromium, on a phone's screen, with a stand-in for the trainer."""

import pytest
from playwright.sync_api import expect

PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True}


@pytest.fixture
def lesson(open_room, serve, visit):
    """A room that heard 30 s of `low` and then, until now, 30 s of `high`; and its page."""
    port = serve(room := open_room(ago=60)).port
    stretches = room.hear("low", 30), room.hear("high", 30, gain=0.3)
    page = visit(port, **PHONE)
    expect(page.locator("#picker .scenes path").first).to_be_attached()
    return room, page, stretches


def only_example(room):
    (example,) = room.teaching.store.taught.examples.values()
    return example


def test_a_dragged_stretch_is_named_and_shows_its_progress_then_its_accuracy(lesson, trainer_mode):
    room, page, _ = lesson
    with page.expect_response("**/levels?seconds=120") as zoomed:
        page.locator("#zoom").select_option("120")
    now = zoomed.value.json()["end"]
    expect(page.locator("#chosen")).to_have_attribute("style", "left: 50%; right: 0%;")
    page.locator("#pick").scroll_into_view_if_needed()
    box = page.locator("#pick").bounding_box()
    page.mouse.move(box["x"] + 0.625 * box["width"], box["y"] + 10)
    page.mouse.down()
    page.mouse.move(box["x"] + 0.75 * box["width"], box["y"] + 10, steps=2)
    page.mouse.up()
    trainer_mode.write_text("wait")
    page.get_by_label("Name", exact=True).fill("<b>Fan</b>")
    page.keyboard.press("Enter")
    expect(page.locator("#stage")).to_have_text("fitting, 50%")
    example = only_example(room)
    assert example.seconds == pytest.approx(15, abs=1)
    assert example.start == pytest.approx(now - 45, abs=6)
    trainer_mode.write_text("")
    expect(page.locator("#note-text")).to_have_text(
        "Taught 15 s as <b>Fan</b>. In use now, 90% right."
    )
    expect(page.locator("#labels summary")).to_contain_text("confused with low 10%")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_an_alert_is_called_wrong_in_two_taps_and_that_is_undone_in_one(lesson):
    room, page, (low, _) = lesson
    page.get_by_label("the whole hour").check()
    page.locator("#recent li", has=page.locator(".sound", has_text="low")).get_by_role(
        "button"
    ).tap()
    page.get_by_role("button", name="Nothing").tap()
    expect(page.locator("#note-text")).to_contain_text("as background, not low. In use now")
    example = only_example(room)
    assert (example.kind, (example.start, example.end)) == ("sound", pytest.approx(low, abs=2))
    page.locator("#note-undo").tap()
    expect(page.locator("#note-undo")).to_have_text("Redo")
    expect(page.locator("#labels li")).to_have_count(0)
    assert room.learnt("sound") == []


def test_a_past_answer_is_corrected_from_the_timeline_then_renamed_and_deleted(lesson):
    room, page, (low, _) = lesson
    lane = page.locator("#picker .scenes path", has_text="low")
    lane.scroll_into_view_if_needed()
    box = lane.bounding_box()
    page.touchscreen.tap(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    page.locator("#choices").get_by_role("button", name="mid").tap()
    page.locator("#labels summary").tap()
    assert low[0] < only_example(room).start < low[1] and only_example(room).wrong == "low"
    page.locator("#labels").get_by_role("button", name="Rename").tap()
    page.keyboard.type("fridge\n")
    page.locator("#labels summary", has_text="fridge").tap()
    page.locator("#labels").get_by_role("button", name="Delete").tap()
    expect(page.locator("#note-text")).to_contain_text("Deleted 1 example of fridge")
    page.locator("#note-close").tap()
    page.locator("#step-list summary").tap()
    for step in ("Renamed", "Deleted"):
        page.locator("#steps li", has_text=step).get_by_role("button", name="Undo").tap()
    expect(page.locator("#labels .name")).to_have_text(["mid"])


def test_refusals_and_a_failed_training_are_explained(lesson, trainer_mode):
    room, page, _ = lesson
    room.hear("low", 0.5)
    page.get_by_label("Name", exact=True).fill("fan")
    page.get_by_label("From", exact=True).fill(page.get_by_label("To", exact=True).input_value())
    page.locator("#naming button").tap()
    expect(page.locator("#note.refused")).to_be_visible()
    trainer_mode.write_text("fail")
    page.get_by_role("button", name="Last 5 min").tap()
    page.locator("#naming button").tap()
    expect(page.locator("#problems")).to_contain_text("the earlier model goes on: no luck")
    trainer_mode.write_text("")
    page.get_by_role("button", name="Train again").tap()
    expect(page.locator("#problems li")).to_have_count(0)
    assert [each[0] for each in room.learnt()] == ["fan"]

from pathlib import Path

import pytest
from playwright.sync_api import expect

import vqakit
from tests.serving.servers import PATIENCE, SlowModel, other_site, picture, serving

STACKED_ATTENTION = Path(__file__).parents[1] / "training" / "format1" / "attention"
KEY = "s3cret"
MARKUP = "<img src=x onerror=alert(1)> ${7*7} {{value}}"
HAND_OVER = """([kind, bytes]) => {
    const files = new DataTransfer();
    files.items.add(new File([new Uint8Array(bytes)], "picture"));
    document.body.dispatchEvent(kind === "drop"
        ? new DragEvent(kind, { dataTransfer: files, bubbles: true })
        : new ClipboardEvent(kind, { clipboardData: files, bubbles: true }));
}"""

expect.set_options(timeout=PATIENCE * 1000)


@pytest.fixture(scope="module")
def model():
    model = SlowModel("swatches")
    model.free.set()
    return model


@pytest.fixture(scope="module")
def url(model):
    with serving(model, STACKED_ATTENTION, page=True, api_key=KEY) as client:
        yield client.url


@pytest.fixture
def visit(browser, url):
    """Opens a page, which must raise no error and want nothing from elsewhere."""
    context = browser.new_context(http_credentials={"username": "", "password": KEY})
    context.set_default_timeout(PATIENCE * 1000)
    page, faults = context.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: faults.append(dialog.message) or dialog.dismiss())
    page.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
    own = (url, "data:", "blob:")
    page.on("request", lambda asked: asked.url.startswith(own) or faults.append(asked.url))

    def go(path="/", width=1100):
        page.set_viewport_size({"width": width, "height": 740})
        page.goto(url + path)
        if path == "/":  # set once its scripts have run
            expect(page.locator("#answers")).to_have_attribute("aria-live", "polite")
        return page

    yield go
    context.close()
    assert faults == []


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def hand_over(page, kind, content):
    page.evaluate(HAND_OVER, [kind, list(content)])


def expect_picture(page, width):
    expect(page.get_by_alt_text("Your picture")).to_have_js_property("naturalWidth", width)


def enter(page, label, text):
    page.get_by_role("textbox", name=label).fill(text)
    page.keyboard.press("Enter")


def best(page):
    return page.locator("#answers li:first-child .text")


def test_pictures_are_dropped_pasted_and_photographed(visit, model):
    page = visit()
    button(page, "Ask").click()
    expect(page.get_by_text("Choose a picture first.")).to_be_visible()

    for kind, colour, width in (("drop", "red", 41), ("paste", "blue", 42)):
        hand_over(page, kind, picture(colour, width, "TIFF"))  # which browsers cannot show
        expect_picture(page, width)
        expect(best(page)).to_have_count(0)
        enter(page, "Question", "Colour?")
        expect(best(page)).to_have_text([colour])
    enter(page, "Question", f"Say {MARKUP}")
    expect(best(page)).to_have_text([MARKUP])
    expect(page.locator("#answers")).to_contain_text("It has no heat maps.")
    expect(page.get_by_label("Asked so far")).to_have_value(
        f"Say {MARKUP}  {MARKUP} (40%)\nColour?  blue (90%)"
    )

    hand_over(page, "drop", b"a letter")
    expect(page.get_by_text("is not an image")).to_be_visible()
    expect(page.get_by_alt_text("Your picture")).to_have_count(0)

    button(page, "Take a photo").click()
    button(page, "Take it").click()
    expect_picture(page, 1024)

    page.context.set_offline(True)
    enter(page, "Question", "Say back")
    expect(page.get_by_text("The server cannot be reached")).to_be_visible()
    page.context.set_offline(False)
    page.keyboard.press("Enter")
    expect(best(page)).to_have_text(["back"])


def test_a_late_answer_is_not_shown_under_another_picture(visit, model):
    page = visit()
    model.free.clear()
    try:
        hand_over(page, "drop", picture("red", 51))
        expect_picture(page, 51)
        with page.expect_request(lambda asked: "Say late" in (asked.post_data or "")) as late:
            enter(page, "Question", "Say late")
        hand_over(page, "drop", picture("blue", 52))
        expect_picture(page, 52)
    finally:
        model.free.set()
    late.value.response().finished()
    page.wait_for_timeout(300)
    expect(best(page)).to_have_count(0)
    enter(page, "Question", "Colour?")
    expect(page.get_by_label("Asked so far")).to_have_value("Colour?  blue (90%)")


def test_two_models_side_by_side_on_a_phone(visit):
    page = visit(width=360)
    page.get_by_label("Compare with").click()
    page.get_by_role("option", name="attention").click()
    page.get_by_label("Choices").fill("blue, red")
    button(page, "Try the coffee").click()
    expect(best(page)).to_have_count(2)
    expect(best(page).first).to_be_in_viewport()
    expect(page.locator("#answers section:first-child li")).to_have_text(["red 73%", "blue 27%"])
    expect(page.locator("#answers figcaption")).to_have_text(["Hop 1", "Hop 2"])
    expect(page.get_by_alt_text("Heat map").last).to_have_js_property("naturalWidth", 600)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_from_picture_to_corrections_by_keyboard_alone(visit, tmp_path):
    page = visit()
    file = {"name": "a.png", "mimeType": "image/png", "buffer": picture("blue")}
    page.on("filechooser", lambda chooser: chooser.set_files(file))

    def tab_to(control):
        expect(control).to_be_visible()
        for _ in range(20):
            if control.evaluate("element => element === document.activeElement"):
                return
            page.keyboard.press("Tab")
        pytest.fail(f"Tab does not reach {control}")

    tab_to(button(page, "Choose a picture"))
    page.keyboard.press("Enter")
    expect(page.get_by_role("textbox", name="Question")).to_be_focused()
    for question, said, right in (("Colour?", "blue", "navy"), ("Say 2", "2", "<b>=1+1")):
        page.keyboard.type(f"{question}\n")  # over the last one, which is selected
        expect(best(page)).to_have_text([said])
        tab_to(page.get_by_label("Right answer"))
        page.keyboard.type(f"{right}\n")
        expect(page.locator("#corrections td").last).to_have_text(right)
        page.keyboard.press("Shift+Tab")
        page.keyboard.press("Shift+Tab")

    tab_to(button(page, "Download for vqa teach"))
    with page.expect_download() as download:
        page.keyboard.press("Enter")
    download.value.save_as(path := tmp_path / download.value.suggested_filename)
    rows = [(each.question, *each.answers) for each in vqakit.read_dataset(path)]
    assert rows == [("Colour?", "navy"), ("Say 2", "<b>=1+1")]
    tab_to(button(page, "Remove the last"))
    page.keyboard.press("Enter")
    expect(page.locator("#corrections td")).to_have_text(["Colour?", "navy"])


def test_the_api_page_works_offline(visit):
    page = visit("/docs")
    page.get_by_text("/v1/ask").click()
    button(page, "Try it out").click()
    page.locator("input[type=file]").set_input_files(
        {"name": "a.png", "mimeType": "image/png", "buffer": picture("green")}
    )
    button(page, "Execute").click()
    expect(page.locator(".live-responses-table .response-col_status").last).to_have_text("200")
    expect(page.locator(".live-responses-table")).to_contain_text('"green"')


def test_another_site_cannot_use_the_server_from_a_visitors_browser(browser):
    model = SlowModel()
    model.free.set()
    post = """([url, bytes]) => {
        const body = new FormData();
        body.append("image", new Blob([new Uint8Array(bytes)]));
        body.append("question", "Colour?");
        return fetch(url, { method: "POST", mode: "no-cors", body }).then(() => "sent");
    }"""
    with serving(model) as client, other_site(b"<html>") as (site, _), browser.new_page() as page:
        for origin, seen in ((site, []), (f"{client.url}/health", ["red"])):
            page.goto(origin)
            assert page.evaluate(post, [f"{client.url}/v1/ask", list(picture())]) == "sent"
            assert model.seen == seen

import pytest
from playwright.sync_api import expect

from tests.evaluation.swatches import ROWS, SwatchModel, write_csv, write_table, write_vqa
from vqakit import evaluate, predict, score

MARKUP = "</script></td>\"'><img src=x onerror=document.title=1>{{ 7*7 }}"


@pytest.fixture
def visit(browser, tmp_path):
    """Opens report.html, which must raise no error and fetch nothing."""
    page, faults = browser.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda asked: asked.is_navigation_request() or faults.append(asked.url))

    def go():
        page.goto((tmp_path / "report.html").as_uri())
        return page

    yield go
    page.close()
    assert faults == []


def shown(page):
    return page.locator("#photos tbody tr:visible td:nth-child(2)")


def test_two_models_side_by_side_and_the_filters(tmp_path, visit):
    table = write_table(tmp_path)
    predict(table, tmp_path / "one.csv", model=SwatchModel())
    score(table, tmp_path / "one.csv", ["navy"] * 6, report=tmp_path / "report.html")
    page = visit()
    expect(page.locator("#scores")).to_contain_text("66.67")
    expect(page.locator("#types tr", has_text="color").locator(".bar")).to_have_text(
        ["66.7", "33.3"]
    )
    expect(page.locator("#confidence svg")).to_have_count(2)
    expect(page.locator("#confidence")).to_contain_text("66.7 on 50.0%")
    page.locator("#photos img").first.scroll_into_view_if_needed()
    expect(page.locator("#photos img").first).to_have_js_property("naturalWidth", 40)

    page.get_by_label("Outcome").select_option("wrong")
    expect(shown(page)).to_have_text(["couch", "navy"])
    page.get_by_label("Confidence from").fill("0.9")
    expect(shown(page)).to_have_text(["navy"])
    page.get_by_role("button", name="Clear").click()
    expect(shown(page)).to_have_count(6)
    page.get_by_label("Search").fill("BLUE.png say")
    expect(shown(page)).to_have_text(["007"])
    page.locator("#confusions tr", has_text="sofa").get_by_role("link").click()
    expect(shown(page)).to_have_text(["couch"])
    page.get_by_role("button", name="Clear").click()
    page.locator("[name=model]").select_option("1")
    page.get_by_label("Outcome").select_option("best")
    expect(shown(page)).to_have_text(["navy"])
    page.get_by_label("Question type").select_option("other")
    expect(page.locator("#matches")).to_have_text("0 questions on 0 images.")


def test_users_text_stays_text(tmp_path, visit):
    header = ("image", "question", "answer", "question_type")
    table = write_csv(tmp_path / "<b>.csv", [(MARKUP, MARKUP, MARKUP, MARKUP)], header)
    out = write_csv(tmp_path / "<i>.csv", [(f"{MARKUP}!", 0.5)], ("answer", "confidence"))
    score(table, out, report=tmp_path / "report.html")
    page = visit()
    expect(page).to_have_title("Scores on <b>.csv")
    expect(page.locator("img")).to_have_count(0)
    page.get_by_label("Question type").select_option(MARKUP)
    expect(shown(page)).to_have_text([MARKUP])
    expect(page.locator("#confidence")).to_contain_text("<i>.csv")


def test_large_data_is_sampled_and_shown_a_little_at_a_time(tmp_path, visit, monkeypatch):
    monkeypatch.setattr("vqakit.report.gallery.MOST_QUESTIONS", 81)
    table = write_csv(tmp_path / "data.csv", [(f"{n // 2}.jpg", "Q?", "a") for n in range(200)])
    score(table, ["a"] * 200, report=tmp_path / "report.html")
    page = visit()
    expect(page.locator("#gallery")).to_contain_text("a random 40 of the images")
    expect(page.locator("article:visible")).to_have_count(30)
    page.get_by_role("button", name="Show more").click()
    expect(page.locator("article:visible")).to_have_count(40)


def test_subsets_of_vqa(tmp_path, visit):
    score(
        write_vqa(tmp_path),
        {10: "Red", 11: "red"},
        {11: "", 12: "no"},
        report=tmp_path / "report.html",
    )
    page = visit()
    expect(page.locator("#scores")).to_contain_text("2 of 3 (66.7% coverage)")
    expect(page.locator("#confusions tbody tr").first).to_contain_text("redRed")
    page.get_by_label("Outcome").select_option("partly")
    expect(shown(page)).to_have_text(["no \N{MULTIPLICATION SIGN}8 · red \N{MULTIPLICATION SIGN}2"])


def test_an_unreadable_picture_costs_only_its_thumbnail_and_no_path_shows(tmp_path):
    table = write_table(tmp_path, ROWS)
    (tmp_path / "images" / "red.png").write_text("not a picture")
    evaluate(table, model=SwatchModel(), report=(report := tmp_path / "new" / "report.html"))
    page = report.read_text(encoding="utf-8")
    assert page.count("data:image/jpeg") == 2
    assert str(tmp_path) not in page

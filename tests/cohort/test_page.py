from pathlib import Path

import pytest
from helpers import annotate
from playwright.sync_api import expect

MARKUP = "</script><img src=x onerror=alert(1)>&amp;$data"


@pytest.fixture
def show(page, cohort):
    def write_and_open(*arguments, **options):
        assert cohort(*arguments, "-o", "cohort.html", **options).status == 0
        page.goto(Path("cohort.html").resolve().as_uri())
        expect(page.locator("#patients")).to_have_attribute("aria-busy", "false")

    return write_and_open


def test_counts_evidence_and_filters(show, page, tagged):
    notes = tagged(
        ("silent", "[Cough|problem]"),
        ("both", "[Gout|problem] and [asthma|problem]"),
        ("in", "Has [gout|problem]", "2020-01-01"),
        ("in", "No [gout|problem polarity=negative]", "2021-01-01"),
        ("in", "Father: [gout|problem experiencer=other]"),
        (None, "[Gout|problem]"),
    )
    show(notes, "--has", "gout", "--lacks", "asthma")
    expect(page.locator("#summary")).to_have_text("1 of 3 patients in the cohort, from 5 notes")
    expect(page.locator("#steps .meter")).to_have_text(["3", "2", "1"])
    expect(page.locator("#remarks")).to_contain_text("notes without a patient were left out: 1")
    expect(page.locator("#criteria")).to_contain_text("M10 Gout")
    names, cards = page.locator("#patients h3"), page.locator("#patients article")
    expect(names).to_have_text(["in", "both", "silent"])
    for side, words in ("for", "Has gout"), ("against", "No gout"), ("aside", "Father: gout"):
        expect(cards.first.locator(f".quote.{side}")).to_contain_text(words)
    expect(cards.nth(1).locator(".quote.against mark")).to_have_text("asthma")

    page.get_by_role("button", name="out at: lacks_asthma").click()
    expect(names).to_have_text(["both"])
    page.get_by_role("button", name="Clear filters").click()
    page.get_by_role("searchbox").fill("father")
    expect(names).to_have_text(["in"])
    assert set(page.requested) <= {Path("cohort.html").resolve().as_uri()}


def test_markup_stays_text_and_quotes_are_bounded(show, page, tagged):
    notes = [(MARKUP, annotate(f"{number} <zz onload=x> [gout|problem]")) for number in range(10)]
    show(tagged(*notes), toml=f"title = '{MARKUP}'\n[criteria.__proto__]\nterms = 'gout'")
    for place in "#title", "#patients h3":
        expect(page.locator(place)).to_have_text(MARKUP)
    expect(page.locator(".quote")).to_contain_text(["<zz onload=x> gout"] * 3)
    expect(page.locator("#patients")).to_contain_text("and 7 further mentions")
    expect(page.locator("#criteria")).to_contain_text("met by 1")
    assert page.locator("img, zz").count() == 0

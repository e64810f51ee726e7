import json
from dataclasses import replace
from random import Random

import pytest
from helpers import annotate, write_jsonl
from playwright.sync_api import expect

from clinspan import Document, Entity
from clinspan.io.base import WriteOptions
from clinspan.io.writing import write_documents

MARKUP = "</script><!--<script><img src=x onerror=alert(1)>\"'&amp;$data"


@pytest.fixture
def show(page, tmp_path):
    def write_and_open(*documents, **options):
        write_documents(documents, tmp_path / "report.html", WriteOptions(**options))
        page.goto((tmp_path / "report.html").as_uri())
        expect(page.locator("#notes")).to_have_attribute("aria-busy", "false")

    return write_and_open


def marks(page):
    return page.locator("#notes mark").all_text_contents()


def test_tag_writes_a_page_that_needs_nothing_else(cli, page, tmp_path):
    report = tmp_path / "report.html"
    assert cli("tag", "--text", "No chest pain.", "-o", report).status == 0
    page.goto(report.as_uri())
    mark = page.locator("#notes mark[data-status=negative]")
    expect(mark).to_have_text("chest pain")
    for reach in (mark.hover, mark.focus):
        page.keyboard.press("Escape")
        expect(page.get_by_role("tooltip")).to_be_hidden()
        reach()
        expect(page.get_by_role("tooltip")).to_be_visible()
        label = page.locator("#tooltip span").all_text_contents()[:3]
        assert (label[1], 0 < float(label[2]) <= 1) == ("problem", True)
    assert page.requested == [report.as_uri()]


def test_markup_stays_text(show, page):
    entity = Entity(0, len(MARKUP), MARKUP, MARKUP, float("nan"), {MARKUP: MARKUP, "__proto__": "x"})
    show(Document(MARKUP, MARKUP, {MARKUP: MARKUP, "big": 2**63 + 1, "none": float("nan")}, [entity]))
    page.locator("#notes mark").hover()
    for place in ("#notes h3", "#notes header", "#notes mark", "#labels", "#statuses", "#mentions", "#tooltip"):
        assert MARKUP in page.locator(place).text_content()
    assert str(2**63 + 1) in page.locator("#notes header").text_content()
    assert (page.locator("img").count(), len(page.requested)) == (0, 1)


def test_any_spans_cover_just_their_characters(show, page):
    random, documents = Random(0), []
    for _ in range(40):
        text = "".join(random.choices(["a", "b ", "\r\n", "\t", "\U0001f600", "e\u0301", "<", "\x00"], k=25))
        ranges = [sorted(random.sample(range(len(text) + 1), 2)) for _ in range(5)]
        documents.append(Document(text, entities=[Entity(s, e, text[s:e], f"L{n}") for n, (s, e) in enumerate(ranges)]))
    show(*documents)
    drawn = page.locator("#notes .clinspan-text").evaluate_all(
        """roots => roots.map(root => {
            const marks = [...root.querySelectorAll("mark")], hue = mark => mark.style.getPropertyValue("--hue");
            const whole = last => marks.filter(mark => hue(mark) === hue(last)).map(mark => mark.textContent).join("");
            const named = marks.filter(mark => mark.dataset.label);
            return [root.textContent, Object.fromEntries(named.map(mark => [mark.dataset.label, whole(mark)]))];
        })"""
    )
    assert drawn == [[d.text, {entity.label: entity.text for entity in d.entities}] for d in documents]


def test_fragments_and_stray_offsets(show, page):
    text, notices = "left and right arm", []
    entities = [Entity(0, 18, text, "anatomy", fragments=[(0, 4), (15, 18)]), Entity(5, 99, "and", "problem")]
    show(Document(text, entities=entities), notice=notices.append)
    assert marks(page) == ["left", "arm"]
    assert notices == ["spans whose offsets miss their text are not drawn: 1"]


def test_statuses_differ_by_more_than_colour(show, page):
    values = (
        "polarity=positive",
        "polarity=negative",
        "modality=possible",
        "temporality=historical",
        "experiencer=other",
    )
    show(annotate(" ".join(f"[pain|problem {value}]" for value in values)))
    looks = page.locator("#notes mark").evaluate_all(
        """marks => marks.map(mark => {
            const { textDecorationLine, borderBottomStyle, borderTopStyle, fontStyle } = getComputedStyle(mark);
            const shape = [textDecorationLine, borderBottomStyle, borderTopStyle, fontStyle].join();
            return [shape, getComputedStyle(mark, "::after").content];
        })"""
    )
    assert len({shape for shape, _ in looks}) == len(values)
    assert [word.strip('"') for _, word in looks] == ["none", "negative", "possible", "historical", "other"]


def test_filters_and_commonest_mentions(show, page):
    first = annotate("No [Fever|problem polarity=negative]. Takes [aspirin|medication].", "first")
    second = annotate("[Cough|problem] and [fever|problem].", "second")
    for entity, score in zip(first.entities + second.entities, (0.9, 0.8, 0.3, 0.7), strict=True):
        entity.score = score
    show(first, second, Document("Well.", "third"))
    assert page.locator("#mentions td").all_text_contents()[:3] == ["fever1 negative", "problem", "2"]
    steps = [
        (page.locator("#labels [value=medication]").click, ["aspirin"], "1 of 3 notes, 1 of 4 spans"),
        (page.locator("#statuses [value=negative]").click, ["Fever"], "1 of 3 notes, 1 of 4 spans"),
        (lambda: page.fill("#score", "0.75"), ["Fever", "aspirin"], "1 of 3 notes, 2 of 4 spans"),
        (lambda: page.fill("#search", "SECOND"), ["Cough", "fever"], "1 of 3 notes, 2 of 4 spans"),
        (page.locator("#mentions button").first.click, ["Fever", "fever"], "2 of 3 notes, 2 of 4 spans"),
    ]
    for step, wanted, summary in steps:
        step()
        assert (marks(page), page.text_content("#summary")) == (wanted, summary)
        page.click("#clear")
        assert page.locator("article").count() == 3


def test_every_note_of_a_long_report_can_be_reached(show, page):
    show(*(Document("Well.", number) for number in range(1003)))
    assert page.locator("article").count() == 1000
    page.locator("button.more", has_text="3 left").dispatch_event("click")
    assert page.locator("article h3").last.text_content() == "1002"
    show()
    assert page.text_content("#summary") == "0 notes, 0 spans"


@pytest.fixture
def scored(tmp_path):
    """The arguments of an evaluation with one error of each kind, and one span that is right."""
    start = "\U0001f600 lorem ipsum" * 20
    gold = "No [fever|problem polarity=negative], [dry cough|problem], [rash|problem], [CT|test], [gout|problem], tea."
    found = (
        "No [fever|problem polarity=positive], dry [cough|problem], rash, [CT|procedure], [gout|problem], [tea|test]."
    )
    paths = [
        write_jsonl(tmp_path / name, [annotate(f"{start}\r\n{text}", MARKUP)])
        for name, text in (("gold.jsonl", gold), ("found.jsonl", found))
    ]
    return "evaluate", paths[0], "--predictions", paths[1]


def test_evaluation_shows_gold_beside_predicted(cli, scored, page, tmp_path):
    result = cli(*scored, "--json", "-o", tmp_path / "errors.HTML")
    page.goto((tmp_path / "errors.HTML").as_uri())
    assert (
        float(page.locator("#headline strong").first.text_content()) == json.loads(result.out)["entities"]["f1"] == 40
    )
    rows = [
        [card.locator(part).all_text_contents() for part in ("h3", ".gold mark", ".predicted mark")]
        for card in page.locator("#errors article").all()
    ]
    assert rows == [
        [["polarity"], ["fever"], ["fever"]],
        [["boundary"], ["dry cough"], ["cough"]],
        [["missed"], ["rash"], []],
        [["label"], ["CT"], ["CT"]],
        [["spurious"], [], ["tea"]],
    ]
    page.click("#kinds [value=missed]")
    assert MARKUP in page.locator("#errors article").text_content()
    assert len(page.requested) == 1


def test_evaluation_as_a_json_file(cli, scored, tmp_path):
    result = cli(*scored, "--json", "-o", tmp_path / "scores.json")
    assert (tmp_path / "scores.json").read_text() == result.out


def test_evaluation_refuses_an_unknown_output_and_an_input(cli, scored, tmp_path):
    result = cli(*scored, "-o", tmp_path / "scores.pdf")
    assert (result.status, ".html" in result.err, (tmp_path / "scores.pdf").exists()) == (2, True, False)
    gold = scored[1].rename(tmp_path / "gold.json")
    before = gold.read_bytes()
    result = cli("evaluate", gold, "--from", "jsonl", "-o", gold)
    assert (result.status, "also an input" in result.err, gold.read_bytes()) == (2, True, before)


def test_a_document_draws_itself_without_scripts(page):
    document = annotate(f"\U0001f600 {MARKUP}\nNo [chest pain|problem polarity=negative modality=factual].")
    pain = document.entities[0]
    document.entities.append(Entity(pain.start - 3, pain.start + 5, "No chest", MARKUP, 0.5, {"side": MARKUP}))
    page.set_content(document._repr_html_())
    assert page.locator("small").all_text_contents() == [f" {MARKUP}, side={MARKUP}", " problem, negative"]
    assert page.locator("mark").first.get_attribute("title").startswith(f"{MARKUP} (0.50)")
    page.locator("small").evaluate_all("badges => badges.forEach(badge => badge.remove())")
    assert page.text_content(".clinspan-text") == document.text
    assert "".join(page.locator("mark[data-status=negative]").all_text_contents()) == "chest pain"
    assert page.locator("img, script").count() == 0
    assert "7 more characters" in replace(document, text="\ud83d" * 100_007)._repr_html_().encode().decode()

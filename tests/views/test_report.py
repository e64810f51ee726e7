import csv
import io
import json
from dataclasses import replace
from random import Random

import pytest
from helpers import annotate, relate, write_jsonl
from playwright.sync_api import expect
from rich.console import Console

from clinspan import Document, Entity
from clinspan.core.facts import Code, Section, Value
from clinspan.core.scheme import Scheme
from clinspan.io.base import WriteOptions
from clinspan.io.writing import write_documents
from clinspan.model.bundle import read_manifest
from clinspan.views import terminal
from clinspan.views.legend import ranks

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
    assert set(page.requested) <= {report.as_uri()}


def test_markup_stays_text(show, page):
    entity = Entity(0, len(MARKUP), MARKUP, MARKUP, float("nan"), {MARKUP: MARKUP, "__proto__": "x"})
    show(Document(MARKUP, MARKUP, {MARKUP: MARKUP, "big": 2**63 + 1, "none": float("nan")}, [entity]))
    page.locator("#notes mark").hover()
    for place in ("#notes h3", "#notes header", "#notes mark", "#labels", "#statuses", "#mentions", "#tooltip"):
        assert MARKUP in page.locator(place).text_content()
    assert str(2**63 + 1) in page.locator("#notes header").text_content()
    assert page.locator("img").count() == 0
    assert set(page.requested) <= {page.url}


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
    page.check("#show-labels")
    page.hover("#notes mark >> nth=0")
    looks = page.locator("#notes mark.lit").evaluate_all(
        """marks => marks.map(mark =>
            [mark.tabIndex, ...["::before", "::after"].map(side => getComputedStyle(mark, side).content)])"""
    )
    assert looks[0] == [0, "none", '"\u2026"']
    assert looks[1][:2] == [-1, '"\u2026"']
    assert page.locator("#notes mark[data-label]").all_text_contents() == ["arm"]
    assert page.text_content("#mentions button") == "left \u2026 arm"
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
            // Firefox leaves attr() in a computed style.
            return [shape, getComputedStyle(mark, "::after").content.replace("attr(data-status)", mark.dataset.status)];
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
    assert page.locator("#mentions td").all_text_contents()[:2] == ["feverproblem: 1 negative", "2"]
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


def counts(page, facet):
    return page.locator(f"{facet} button").evaluate_all(
        "buttons => Object.fromEntries(buttons.map(button => [button.value, button.lastChild.textContent]))"
    )


def test_the_search_and_the_filters_hold_for_one_mention(show, page):
    show(
        annotate("No [chest pain|problem polarity=negative]. Has [gout|problem].", "denies"),
        annotate("\U0001f600 Has [Chest\r\n pain|problem].", "has"),
        annotate("Came to the chest pain unit with [gout|problem].", "unit"),
    )
    page.fill("#search", "chest pain")
    assert page.locator(".hit").all_text_contents() == ["chest pain", "Chest\r\n pain", "chest pain"]
    page.click("#labels [value=problem]")
    page.click("#statuses [value='no status']")
    assert page.locator("article h3").all_text_contents() == ["has"]
    assert counts(page, "#statuses") == {"no status": "1", "negative": "1"}
    assert counts(page, "#presence") == {"present": "1", "not present": "0"}
    page.click("#presence [value='not present']")
    expect(page.locator("#nothing")).to_be_visible()
    assert page.locator("#active button").count() == 4
    page.get_by_label("Take off the filter no status").click()
    assert page.locator("article h3").all_text_contents() == ["denies"]
    expect(page.locator("#nothing")).to_be_hidden()


def test_present_is_the_tables_column(show, page, tmp_path):
    values = ("modality=conditional", "temporality=historical", "experiencer=other", "POLARITY=NEG", "stain=negative")
    note = annotate(" ".join(f"[p{number}|problem {value}]" for number, value in enumerate(values)))
    write_documents([note], tmp_path / "table.csv", WriteOptions(scheme=read_manifest().scheme()))
    rows = csv.DictReader((tmp_path / "table.csv").read_text(encoding="utf-8-sig").splitlines())
    show(note)
    page.click("#presence [value=present]")
    assert marks(page) == [row["text"] for row in rows if row["present"].lower() == "true"] == ["p0", "p1", "p4"]


def test_the_controls_and_the_list_agree_after_back(show, page, tmp_path):
    show(annotate("[Gout|problem].", "first"), annotate("[Cough|problem].", "second"))
    page.fill("#search", "gout")
    page.check("#show-labels")
    (tmp_path / "other.html").write_text("<p>other")
    page.goto((tmp_path / "other.html").as_uri())
    page.go_back()
    expect(page.locator("article").first).to_be_visible()
    assert page.locator("article").count() == (1 if page.input_value("#search") else 2)
    assert page.locator("#notes.with-labels").count() == page.is_checked("#show-labels")


def test_only_what_is_denied_is_struck_through(show, page):
    note = annotate(
        "[rods|problem stain=negative] [rash|Sign_symptom POLARITY=NEG] [pain in knee|problem polarity=negative]"
    )
    note.entities.append(Entity(len(note.text) - 4, len(note.text), "knee", "anatomy"))
    struck = """root => {
        const isStruck = node => node !== root &&
            (getComputedStyle(node).textDecorationLine !== "none" || isStruck(node.parentNode));
        const texts = document.createTreeWalker(root, NodeFilter.SHOW_TEXT), found = [];
        while (texts.nextNode()) found.push(texts.currentNode);
        return found.filter(text => !text.parentNode.matches("small") && isStruck(text.parentNode))
            .map(text => text.data);
    }"""
    show(note)
    assert page.locator("#notes .clinspan-text").evaluate(struck) == ["rash", "pain in "]
    page.goto("about:blank")
    page.set_content(note._repr_html_())
    assert page.locator(".clinspan-text").evaluate(struck) == ["rash", "pain in "]


def test_many_labels_have_a_colour_each_and_are_written_out(show, page):
    show(annotate(" ".join(f"[x|L{number}]" for number in range(41))))
    colours = page.locator("#notes mark").evaluate_all(
        "all => all.map(mark => getComputedStyle(mark).borderBottomColor)"
    )
    assert len(set(colours)) == 41
    expect(page.locator("#show-labels")).to_be_checked()


def test_a_label_has_its_usual_colour_whichever_others_a_file_has():
    found = Scheme.of("custom", [annotate("[Gout|problem], [tea|allergen], [x|own].")])
    assert ranks(found).items() >= ranks(read_manifest().scheme()).items()


@pytest.fixture
def facts():
    """A note with a relation, a value, two wordings of one code, and sections."""
    note = annotate("HPI: No [CHF|problem polarity=negative].\nPLAN: [Lasix|medication] [40 mg|dosage], [HF|problem].")
    denied, drug, dose, problem = relate(note, ("dosage", "Lasix", "40 mg")).entities
    denied.codes = problem.codes = [Code(system="ICD10CM", code="I50.9", name="Heart failure", score=0.75)]
    drug.codes, dose.value = [Code(system="RxNorm", code="4603", name=MARKUP)], Value(number=40.0, unit="mg")
    denied.section, drug.section, dose.section, problem.section = "present_illness", "plan", "plan", "plan"
    note.sections = [
        Section(start=0, end=13, name="present_illness"),
        Section(start=13, end=len(note.text), name="plan"),
    ]
    return note


FACT_ROWS = [
    ["CHF", "negative", "present_illness", "", "", "ICD10CM I50.9 Heart failure"],
    ["Lasix", "", "plan", "", "dosage: 40 mg", f"RxNorm 4603 {MARKUP}"],
    ["40 mg", "", "plan", "40 mg", "", ""],
    ["HF", "", "plan", "", "", "ICD10CM I50.9 Heart failure"],
]


def rows_of(table):
    return [row.locator("td").all_text_contents() for row in table.locator("tr:has(td)").all()]


def test_the_report_shows_facts_and_groups_mentions_by_code(show, page, facts):
    notices = []
    show(facts, notice=notices.append)
    assert (notices, page.text_content("#notes .clinspan-text")) == ([], facts.text)
    assert page.locator("#notes .section[data-name=plan]").count() == 1
    page.click("#notes summary")
    expect(page.locator("#notes table")).to_be_visible()
    assert rows_of(page.locator("#notes table")) == FACT_ROWS
    page.hover("#notes mark >> text=40 mg")
    assert page.locator("#tooltip span").all_text_contents()[-6:] == ["value", "40 mg", "", "dosage of", "Lasix", ""]
    assert page.locator("mark.lit").all_text_contents() == ["Lasix"]
    assert rows_of(page.locator("#mentions"))[0] == ["Heart failureICD10CM I50.9: chf, hfproblem: 1 negative", "2"]
    assert page.locator("#mentions button").last.text_content() == "40 mg"
    steps = [
        (page.locator("#mentions button").first.click, ["CHF", "HF"]),
        (lambda: page.fill("#search", "i50"), ["CHF", "HF"]),
        (lambda: page.fill("#search", "heart failure"), ["CHF", "HF"]),
        (page.locator("#sections [value=present_illness]").click, ["CHF"]),
    ]
    for step, wanted in steps:
        step()
        assert marks(page) == wanted
        page.click("#clear")
    assert page.locator("img").count() == 0


def test_the_notebook_shows_facts(page, facts):
    page.set_content(facts._repr_html_())
    assert rows_of(page.locator("table")) == FACT_ROWS
    assert page.locator(".section").all_text_contents() == ["present_illness ", "plan "]
    assert page.locator("img, script").count() == 0


def test_the_terminal_shows_facts(facts):
    screen = io.StringIO()
    terminal.show([facts], read_manifest().scheme(), Console(file=screen, width=200))
    lines = [" ".join(line.split()) for line in screen.getvalue().splitlines()]
    assert "CHF problem negative present_illness ICD10CM I50.9 Heart failure" in lines
    assert {"Lasix medication plan dosage: 40 mg", f"RxNorm 4603 {MARKUP}", "40 mg dosage plan = 40 mg"} <= set(lines)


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
    assert set(page.requested) <= {page.url}


def test_the_page_counts_the_errors_of_the_scores_and_fits_a_phone(cli, page, tmp_path):
    gold = annotate(f"[dry|problem] [cough|problem], [CT|test], [{'x' * 80}|problem], 3 mm")
    gold.meta = {"unannotated": ["size"]}
    found = annotate(f"[dry cough|problem], [CT|test], {'x' * 80}, [3 mm|size]")
    found.entities.append(replace(found.entities[1], label="procedure"))
    paths = [write_jsonl(tmp_path / name, [note]) for name, note in (("gold.jsonl", gold), ("found.jsonl", found))]
    result = cli("evaluate", paths[0], "--predictions", paths[1], "--json", "-o", tmp_path / "errors.html")
    page.set_viewport_size({"width": 380, "height": 700})
    page.goto((tmp_path / "errors.html").as_uri())
    drawn = {kind: int(count) for kind, count in counts(page, "#kinds").items()}
    assert drawn == json.loads(result.out)["errors"] == {"boundary": 2, "missed": 1, "spurious": 1}
    for side in page.locator("#errors .predicted").all():
        box = side.bounding_box()
        assert box["width"] > 250
        assert box["x"] + box["width"] <= 380


def test_the_evaluation_scores_relations(cli, page, facts, tmp_path):
    gold = write_jsonl(tmp_path / "gold.jsonl", [facts])
    cli("evaluate", gold, "--predictions", gold, "-o", tmp_path / "errors.html")
    page.goto((tmp_path / "errors.html").as_uri())
    [row] = rows_of(page.locator("#scores section", has_text="Relations"))
    assert (row[0], row[3], row[-1]) == ("dosage", "100.0", "1")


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

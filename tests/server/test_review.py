import json
from dataclasses import replace
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from helpers import annotate, read_jsonl, relate
from playwright.sync_api import expect

from clinspan.core.facts import Code, Value
from clinspan.core.scheme import RelationType, Scheme
from clinspan.io.reading import read_documents
from clinspan.model.bundle import read_manifest

MARKUP = "<img src=x onerror=alert(1)>&amp;"
DEFAULTS = {"polarity": "positive", "modality": "factual", "experiencer": "patient", "temporality": "current"}


@pytest.fixture
def review(serve, page):
    url = serve()
    page.goto(url)
    yield page
    assert all(asked.removeprefix("blob:").startswith(url) for asked in page.requested)


def open_file(page, name, content):
    buffer = content if isinstance(content, bytes) else content.encode()
    page.set_input_files("#files", {"name": name, "mimeType": "text/plain", "buffer": buffer})


def open_lines(page, *records):
    open_file(page, "work.jsonl", "".join(json.dumps(record) + "\n" for record in records))


def open_documents(page, *documents):
    open_lines(page, *(document.to_dict() for document in documents))
    expect(page.locator("#list button")).to_have_count(len(documents))


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def download(page, button="#download-all"):
    """The documents that the page hands over for saving, read as `clinspan train` reads them."""
    # Playwright hears nothing of a download in Firefox, so the file is taken on its way to the browser.
    page.evaluate(
        """() => {
            window.saved = {};
            URL.createObjectURL = blob => void (saved.blob = blob);
            HTMLAnchorElement.prototype.click = function () { saved.name = this.download; };
        }"""
    )
    page.click(button)
    name, content = page.evaluate("async () => [saved.name, await saved.blob.text()]")
    with TemporaryDirectory() as folder:
        Path(folder, name).write_bytes(content.encode())
        documents = list(read_documents([Path(folder, name)]))
    assert [d.text for d in documents] == [record["text"] for record in read_jsonl(content)]
    for document in documents:
        document.check_offsets()
    return documents


def drag_over(page, first, last):
    """Select with the mouse, from the start of one word to the end of another."""
    start, end = page.evaluate(
        """words => words.map(word => {
            const texts = document.createTreeWalker(document.getElementById("note"), NodeFilter.SHOW_TEXT);
            while (!texts.nextNode().data.includes(word));
            const range = new Range(), at = texts.currentNode.data.indexOf(word);
            range.setStart(texts.currentNode, at);
            range.setEnd(texts.currentNode, at + word.length);
            return range.getBoundingClientRect().toJSON();
        })""",
        [first, last],
    )
    page.mouse.move(start["left"] + 1, start["top"] + 8)
    page.mouse.down()
    page.mouse.move(end["right"] - 1, end["top"] + 8, steps=2)
    page.mouse.up()


def double_click(button):
    """On a busy machine, two real clicks can fall too far apart to count as one."""
    button.click()
    button.dispatch_event("click", {"detail": 2})


def spans(document):
    return [(entity.text, entity.label) for entity in document.entities]


def test_tag_correct_download(review):
    review.fill("#text", "No chest pain.")
    review.keyboard.press("Control+Enter")
    review.locator("#note mark[data-status=negative]").click()
    review.get_by_label("positive").check()
    review.get_by_label("historical").check()
    expect(review.locator("#note mark")).to_have_attribute("data-status", "historical")
    [document] = download(review)
    assert spans(document) == [("chest pain", "problem")]
    assert document.entities[0].attributes == DEFAULTS | {"temporality": "historical"}
    assert set(document.entities[0].attribute_scores) == {"modality", "experiencer"}


def test_unread_notes_of_a_download_are_neither_trained_on_nor_scored(review, cli, tmp_path, pytestconfig):
    if pytestconfig.getoption("--browser") == "firefox":
        pytest.skip("Playwright hears nothing of a download in Firefox")
    open_documents(review, annotate("[Gout|problem].", "read"), annotate("[Tea|problem].", "unread"))

    def save():
        with review.expect_download() as started:
            review.click("#download-all")
        started.value.save_as(tmp_path / "all-notes.jsonl")
        return tmp_path / started.value.suggested_filename

    result = cli("train", "--train", save(), "-o", tmp_path / "model")
    assert (result.status, "review some" in result.err) == (2, True)
    review.click("#accept")
    result = cli("evaluate", save(), "--json")
    assert (json.loads(result.out)["documents"], "are left out: 1" in result.err) == (1, True)


def test_the_mouse_keeps_offsets_after_emoji_and_crlf(review):
    marked = "\U0001f468\u200d\u2695\ufe0f \U0001f600\r\n\r\nNo left [knee|problem polarity=negative] pain.\r\n"
    open_documents(review, annotate(marked + "\U0001f600 [Tea|test] and aspirin daily.\u2028"))
    drag_over(review, "aspirin", "aspirin")
    review.click("#add")
    review.select_option("#label", "dosage")
    drag_over(review, "left", "pain")
    review.click("#add")
    review.locator("#note mark", has_text="Tea").click()
    review.click("#remove")
    [document] = download(review)
    assert document.text.count("\r\n") == 3
    assert spans(document) == [("left knee pain", "problem"), ("aspirin", "dosage")]
    assert [entity.attributes for entity in document.entities] == [{"polarity": "negative"}, {}]


def test_the_keyboard_alone(review):
    first = annotate("\U0001f600 [Pain|problem], Spain, [tea|problem], then pain\r\n(left) and [CT|problem].", "first")
    open_documents(review, first, annotate("[Gout|problem].", "second"))
    steps = [
        ["ArrowRight", "ArrowRight", "Delete"],  # tea goes, and CT is chosen
        ["l", "t", "Escape", "2"],  # CT becomes a test, and proposed
        ["a", *"pain (LEFT)", "Enter", "l", *"prob", "Escape", "1"],
        ["ArrowLeft", "Delete", "u", "n", "ArrowLeft", "Backspace"],
    ]
    press(review, *(key for step in steps for key in step))
    first, second = download(review)
    assert spans(first) == [("Pain", "problem"), ("pain\r\n(left)", "problem"), ("CT", "test")]
    assert first.entities[1].attributes == DEFAULTS | {"polarity": "negative"}
    assert first.entities[2].attributes["modality"] == read_manifest().scheme().attributes[1].values[1]
    assert second.entities == []


def test_no_key_goes_to_the_hidden_text_box(review):
    """Left to the browser, the box loses the focus only at the next frame, so this looks before that."""
    review.focus("#text")
    review.evaluate(
        """() => new MutationObserver(() => { window.focused ??= document.activeElement.tagName; })
            .observe(document.getElementById("compose"), { attributeFilter: ["hidden"] })"""
    )
    open_documents(review, annotate("[Gout|problem]."))
    assert review.evaluate("() => window.focused") == "BODY"


def test_a_dropped_file_is_tagged_as_it_is(review, tagger):
    text = "\U0001f600\r\n\r\nNo chest pain.\r\n"
    transfer = review.evaluate_handle(
        "text => { const t = new DataTransfer(); t.items.add(new File([text], 'Ward 3.TXT')); return t; }",
        "\ufeff" + text,
    )
    review.dispatch_event("#text", "drop", {"dataTransfer": transfer})
    expect(review.locator("#note mark")).to_have_text("chest pain")
    [document] = download(review)
    assert (document.id, document.text, document.entities) == ("Ward 3", text, tagger(text).entities)


def test_markup_stays_text_and_unknown_fields_survive(review):
    document = annotate(f"{MARKUP} [x|problem]", MARKUP)
    document.entities[0].label, document.entities[0].extra = MARKUP, {"code": "R50"}
    document.meta, document.extra = {"visit": 2**63 + 1}, {"ward": [3]}
    open_documents(review, document)
    review.click("#note mark")
    for place in ("#note", "#title", "#list", "#key", "#label", "#tooltip"):
        assert MARKUP in review.text_content(place)
    assert review.locator("img").count() == 0
    marks = {"reviewed": False, "review_scheme": "clinical"}
    assert download(review) == [replace(document, meta=document.meta | marks)]


def test_bad_files_are_named_and_good_lines_kept(review):
    lines = ['{"Note_ID": 7, "NOTE_TEXT": "No fever."}', "", "{oops", '{"id": 1}']
    lines.append('{"text": "a", "entities": [{"start": 0, "end": 5, "label": "x"}]}')
    open_file(review, "notes.jsonl", "\r\n".join(lines))
    expect(review.locator("#note mark")).to_have_text("fever")
    assert [line.partition(":")[0] for line in review.locator("#problems p").all_text_contents()] == [
        f"notes.jsonl, line {number}" for number in (3, 4, 5)
    ]
    for name, content, cause in (("old.txt", b"caf\xe9", "not UTF-8"), ("notes.csv", "id,text", "clinspan convert")):
        open_file(review, name, content)
        expect(review.locator("#problems")).to_contain_text(cause)
    assert [document.id for document in download(review)] == [7]


def test_another_scheme_asks_before_it_loses_corrections(review, tagger):
    open_documents(review, annotate("[She|problem] has [breast cancer|problem]."))
    review.click("#note mark >> nth=0")
    review.click("#remove")
    review.once("dialog", lambda dialog: dialog.dismiss())
    review.select_option("#scheme", "disease")
    expect(review.locator("#scheme")).to_have_value("clinical")
    review.once("dialog", lambda dialog: dialog.accept())
    review.select_option("#scheme", "disease")
    expect(review.locator("#scheme")).to_have_value("disease")
    assert Scheme.of("", download(review)).labels == tagger.schemes["disease"].labels


def test_the_page_asks_for_the_token(serve, page):
    page.goto(serve(token="sesame"))
    page.click("#example")
    page.fill("#token", "wrong")
    page.keyboard.press("Enter")
    expect(page.locator("#message")).to_contain_text("refused")
    expect(page.locator("#token")).to_have_value("")
    page.fill("#token", "sesame")
    page.keyboard.press("Enter")
    expect(page.locator("#note mark").first).to_be_visible()


def test_only_reviewed_notes_are_downloaded_and_the_mark_survives_reopening(review):
    notes = [annotate("[Gout|problem] and [tea|problem].", name) for name in "abcd"]
    for note, score in zip(notes, (0.9, 0.6, 0.8, 0.3), strict=True):
        note.entities[1].score = score
    notes[3].meta = {"reviewed": "in May"}
    open_documents(review, *notes)
    expect(review.locator("#download")).to_be_disabled()
    review.select_option("#order", "doubt")
    assert review.locator("#list button > :first-child").all_text_contents() == list("dbca")
    press(review, "Enter", "ArrowLeft", "Delete", "n", "ArrowLeft", "Delete", "u")  # d is accepted, and b corrected
    assert review.text_content("#done") == "2 of 4 reviewed"
    reviewed = download(review, "#download")
    assert [(note.id, note.meta["reviewed"]) for note in reviewed] == [("b", True), ("d", True)]
    assert reviewed[1].meta["reviewed_as_given"] == "in May"
    assert [note.meta["reviewed"] for note in download(review)] == [False, True, False, True]

    review.reload()
    open_documents(review, *notes)
    open_lines(review, *(note.to_dict() for note in reviewed))
    expect(review.locator("#done")).to_have_text("2 of 4 reviewed")
    review.uncheck("#reviewed")
    assert [(note.id, len(note.entities)) for note in download(review, "#download")] == [("d", 2)]
    press(review, "Enter", "Enter")  # past d, which is done
    assert review.text_content("#title") == "a"


def test_a_relabel_keeps_the_status_and_is_one_step_to_undo(review):
    open_documents(review, annotate("Denies [Percocet|medication polarity=negative]."))
    press(review, "ArrowRight", "l", *"sub", "Escape")
    [entity] = download(review)[0].entities
    assert (entity.label, entity.attributes["polarity"]) == ("substance", "negative")
    press(review, "u")
    expect(review.locator("#undo")).to_be_disabled()
    for label in ("severity", "allergen"):
        review.select_option("#label", label)
    expect(review.locator("#note mark")).to_have_attribute("data-status", "negative")


@pytest.mark.parametrize(("words", "start"), [("dyspnea at rest", 7), ("severe dyspnea", 0)])
def test_typed_words_move_the_edges_of_the_chosen_span_which_keeps_its_fields(review, words, start):
    note = annotate("Severe [dyspnea|problem] at rest for [2 days|duration]. No severe [dyspnea|problem] at rest.")
    first = relate(note, ("duration", "dyspnea", "2 days")).entities[0]
    first.score, first.codes, first.extra = 0.5, [Code(system="ICD10CM", code="R06.00")], {"by": "kim"}
    open_documents(review, note)
    press(review, "ArrowRight", "a", *words, "Enter")
    [moved] = download(review)
    end = start + len(words)
    assert moved.entities[0] == replace(first, start=start, end=end, text=note.text[start:end], score=None)
    assert (moved.entities[1:], moved.relations[0].head) == (note.entities[1:], (start, end))


def test_relations_are_edited(serve, page, tagger, monkeypatch):
    types = (
        *(RelationType(name, (("medication", name),)) for name in ("dosage", "frequency")),
        *(RelationType(name, (("medication", "problem"),)) for name in ("reaction", "reason")),
    )
    monkeypatch.setattr(type(tagger), "schemes", {"clinical": replace(tagger.scheme, relations=types)})
    page.goto(serve())
    note = annotate("[Lasix|medication] [40 mg|dosage] [daily|dosage] for [edema|problem], [tea|dosage].")
    note.entities[1].value = Value(number=40, unit="mg")
    open_documents(page, relate(note, ("dosage", "Lasix", "daily"), ("dosage", "Lasix", "tea")))
    press(page, "ArrowLeft", "Delete", "ArrowLeft", "l", *"fre", "Enter")  # one relation goes, and one changes its type
    press(page, "ArrowLeft", "r", "ArrowRight", "Enter")
    expect(page.locator("#message")).to_contain_text("no relation between dosage and frequency")
    expect(page.locator("#value")).to_contain_text("number 40, unit mg")
    press(page, "r", "ArrowLeft", "Enter", "ArrowLeft")
    page.click("#relate")
    page.click("#note mark >> text=edema")
    page.select_option("#relations select", "reason")
    [edited] = download(page)
    wanted = relate(note, ("frequency", "Lasix", "daily"), ("dosage", "Lasix", "40 mg"), ("reason", "Lasix", "edema"))
    assert edited.relations == wanted.relations
    double_click(page.get_by_label("Remove this relation").first)
    assert download(page)[0].relations == wanted.relations[1:]
    press(page, "u")
    assert download(page)[0].relations == wanted.relations


def test_a_code_is_set_by_its_name_or_itself_and_chosen_when_in_doubt(review):
    note = annotate("[Lasix|medication] for [MS|problem].")
    note.entities[0].codes = [Code(system="RxNorm", code="1", name="wrong")]
    open_documents(review, note)

    def enter(term):
        press(review, "c")
        review.keyboard.insert_text(term)
        press(review, "Enter")

    press(review, "ArrowRight")
    enter("Lasix")
    expect(review.locator("#codes span")).to_have_text("RxNorm 4603 furosemide")
    press(review, "ArrowRight")
    enter("i509")
    expect(review.locator("#codes")).to_contain_text("ICD10CM I50.9")
    enter("MS")
    review.locator("#choices button", has_text="Multiple sclerosis").click()
    expect(review.locator("#codes")).to_contain_text("G35")
    enter("Local:17")
    expect(review.locator("#choices")).to_contain_text("as typed")
    press(review, "Tab", "Enter")
    assert [entity.codes for entity in download(review, "#download")[0].entities] == [
        [Code(system="RxNorm", code="4603", name="furosemide")],
        [Code(system="Local", code="17")],
    ]
    review.get_by_label("Remove this code").click()
    assert download(review)[0].entities[1].codes == []


def test_own_fields_with_the_names_of_ours_pass_through(review):
    entity = {"start": 0, "end": 4, "label": "problem", "codes": "M10", "value": 3, "describe": 1}
    open_lines(review, {"text": "Gout", "entities": [entity], "relations": "none", "sections": [1]})
    review.click("#note mark")
    press(review, "1", "r", "c")
    [note] = download(review, "#download")
    assert note.extra == {"relations": "none", "sections": [1]}
    assert note.entities[0].extra == {"codes": "M10", "value": 3, "describe": 1}


def test_reopened_work_keeps_its_scheme_and_is_not_replaced_unasked(review):
    empty = replace(annotate("Well.", "b"), meta={"reviewed": True, "review_scheme": "disease"})
    open_documents(review, annotate("[Gout|Disease_disorder].", "a"), empty)
    expect(review.locator("#scheme")).to_have_value("case-report")
    review.click("#note mark")
    assert "Sign_symptom" in review.locator("#label option").all_text_contents()
    press(review, "n")
    expect(review.locator("#scheme")).to_have_value("disease")
    asked = []
    review.once("dialog", lambda dialog: (asked.append(dialog.message), dialog.dismiss()))
    review.select_option("#scheme", "clinical")
    assert spans(download(review)[0]) == [("Gout", "Disease_disorder")]
    assert "2 notes" in asked[0]


def test_each_line_says_whether_it_is_to_be_tagged(review):
    given = annotate("No [fever|test].", "given").to_dict()
    open_lines(review, given, {"text": "No fever.", "entities": []}, {"text": "No fever."})
    expect(review.locator("#problems")).to_contain_text("not tagged: 1 note")
    assert [spans(note) for note in download(review)] == [[("fever", "test")], [], [("fever", "problem")]]
    review.get_by_role("button", name="Tag them").click()
    expect(review.locator("#list .count")).to_have_text(["1", "1", "1"])


def test_after_the_mouse_the_keys_are_the_pages(review):
    open_documents(review, annotate("[Gout|problem], [tea|problem], [CT|problem].", "a"), annotate("[A|test]", "b"))
    review.click("#note mark >> nth=0")
    review.get_by_label("negative").click()
    review.get_by_label("negative").click()  # which changes nothing
    press(review, "ArrowRight")
    double_click(review.locator("#remove"))
    review.select_option("#label", "test")
    press(review, "p")
    assert review.text_content("#title") == "b"
    note = download(review)[0]
    assert (spans(note), note.entities[0].attributes) == (
        [("Gout", "problem"), ("CT", "test")],
        {"polarity": "negative"},
    )


def test_an_outage_gives_one_message_and_doubles_nothing(review):
    records = [{"id": number, "text": f"No fever on day {number}."} for number in range(4)]
    asked = count()
    review.route("**/v1/tag", lambda route: route.abort() if next(asked) else route.continue_())
    open_lines(review, *records)
    expect(review.locator("#problems p")).to_have_text(
        ["The service does not answer. Is clinspan serve still running?"]
    )
    expect(review.locator("#retry")).to_be_in_viewport()
    review.unroute("**/v1/tag")
    review.click("#retry")
    expect(review.locator("#list button")).to_have_count(4)
    open_lines(review, *records)
    expect(review.locator("#message")).to_contain_text("left 4 already open")
    assert [note.id for note in download(review)] == [0, 1, 2, 3]


def test_a_wait_can_be_cancelled_and_erases_no_typed_text(review):
    held = []
    review.route("**/v1/tag", lambda route: held.append(route))
    review.fill("#text", "No fever.")
    with review.expect_request("**/v1/tag"):
        review.click("#tag")
    review.click("#cancel")
    expect(review.locator("#message")).to_have_text("Cancelled.")
    with review.expect_request("**/v1/tag"):
        review.click("#tag")
    review.fill("#text", "No fever. Has a cough.")
    held[-1].continue_()
    expect(review.locator("#list button")).to_have_count(1)
    expect(review.locator("#text")).to_have_value("No fever. Has a cough.")


@pytest.mark.parametrize("width", [960, 420])
def test_another_note_opens_at_its_top_and_the_list_follows(review, width):
    review.set_viewport_size({"width": width, "height": 700})
    open_documents(review, *(annotate("[Gout|problem]" + "\n" * 90 + "[tea|problem]", number) for number in range(60)))
    press(review, "ArrowLeft")
    assert review.evaluate("() => scrollY") > 0
    press(review, "p")
    for place in ("#note mark >> nth=0", "#list [aria-current=true]", "#tools"):
        expect(review.locator(place)).to_be_in_viewport()
    assert review.evaluate("() => [scrollY, document.documentElement.scrollWidth <= innerWidth]") == [0, True]

import json

import pytest
from helpers import annotate, read_jsonl
from playwright.sync_api import expect

from clinspan.core.scheme import Scheme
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


def open_documents(page, *documents):
    open_file(page, "work.jsonl", "".join(json.dumps(document.to_dict()) + "\n" for document in documents))
    expect(page.locator("#list button")).to_have_count(len(documents))


def download(page):
    """The downloaded documents, read as `clinspan train` reads them."""
    with page.expect_download() as started:
        page.click("#download")
    assert started.value.suggested_filename.endswith(".jsonl")
    path = started.value.path().rename(started.value.path().with_suffix(".jsonl"))
    documents = list(read_documents([path]))
    assert [d.text for d in documents] == [record["text"] for record in read_jsonl(path.read_text(encoding="utf-8"))]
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
    for key in (key for step in steps for key in step):
        review.keyboard.press(key)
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
    assert download(review) == [document]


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
    page.fill("#token", "sesame")
    page.keyboard.press("Enter")
    expect(page.locator("#note mark").first).to_be_visible()

"""What a reader sees of a note in HTML or RTF, or with HL7's escapes, and where each character of that came from."""

from clinspan.text.markup import hl7, html, rtf
from clinspan.text.markup.visible import Visible

__all__ = ["Visible", "visible", "without_markup"]


def visible(text: str) -> Visible | None:
    """None for a note without markup."""
    found = None
    # An HL7 message may carry RTF or HTML, and RTF may carry escaped HTML.
    for language in (hl7, rtf, html):
        if language.EVIDENCE.search(source := text if found is None else found.text):
            found = Visible(language.pieces(source), within=found)
    return found


def without_markup(text: str) -> str:
    found = visible(text)
    return text if found is None else found.text

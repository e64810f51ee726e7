"""Choosing a corpus by keywords, as Zhou et al. chose the case reports of PubMed Central."""

import re
from collections.abc import Iterable

from clinspan.core.document import Document
from clinspan.core.errors import InputError
from clinspan.io.corpora.jats import INDEXED

CASE_REPORTS = ("case report", "clinical report")


class Keywords:
    """Whole words in any letter case, with a space or a hyphen between them, and the last also in the plural."""

    def __init__(self, keywords: Iterable[str]) -> None:
        phrases = [re.findall(r"[^\s-]+", keyword) for keyword in keywords]
        if not all(phrases):
            raise InputError("a keyword is empty")
        either = "|".join(r"[\s\u2010\u2011\u2013-]+".join(map(re.escape, words)) for words in phrases)
        self._pattern = re.compile(rf"(?<!\w)(?:{either})s?(?!\w)", re.IGNORECASE)

    def match(self, document: Document) -> bool:
        """An article is judged by its front matter: the body of nearly every trial has "case report form"."""
        indexed = all(key in document.meta for key in INDEXED)
        fields = [str(document.meta[key]) for key in INDEXED] if indexed else [document.text]
        return any(map(self._pattern.search, fields))

"""The rules of a file, checked against a scheme and the vocabularies, and made ready to be found."""

import re
from dataclasses import dataclass
from functools import cache
from typing import Any

from clinspan.core.errors import suggest
from clinspan.core.facts import Code
from clinspan.core.scheme import Scheme
from clinspan.pipeline.rules.file import LABELS, BadRuleError, RuleFile
from clinspan.pipeline.rules.finding import Finder, key_of
from clinspan.pipeline.rules.tables import Cue, Heading, Ignore, Rule, Setter, Term
from clinspan.terms.terminology import Terminology
from clinspan.text.sections import Sectioner
from clinspan.text.sections.layout import phrases

CERTAIN = 1.0
"""The score of whatever a rule says."""
_ASIDE = r"(?:\s*\([^()]*\))?"


@dataclass(frozen=True, slots=True)
class CodedTerm:
    label: str
    attributes: dict[str, str]
    codes: list[Code]
    index: int


class Rules:
    def __init__(self, file: RuleFile, scheme: Scheme, terminology: Terminology) -> None:
        self.terms: Finder[CodedTerm] = Finder()
        self.ignored: Finder[Ignore] = Finder()
        self.cues: Finder[Cue] = Finder()
        self.headings: list[tuple[re.Pattern[str], Heading]] = []
        self._file, self._scheme, self._concepts = file, scheme, cache(terminology.coded)
        self.labels, rules = file.parse()
        for kind, index, rule in rules:
            try:
                self._check(rule)
                self._add(rule, index)
            except BadRuleError as error:
                raise file.bad_rule(kind, index, error) from None

    @property
    def sectioner(self) -> Sectioner:
        return Sectioner((pattern, rule.section) for pattern, rule in self.headings)

    def _check(self, rule: Rule) -> None:
        scheme = self._scheme
        for label in rule.label or ():
            if label not in scheme.labels and label not in self.labels:
                raise BadRuleError(
                    "label",
                    f"the scheme '{scheme.name}' has no label '{label}'; {suggest(label, scheme.labels)} "
                    f'(for a new label, begin the file with {LABELS} = ["{label}"])',
                )
        for name, value in rule.attributes.items() if isinstance(rule, Setter) else ():
            attributes = {attribute.name: attribute for attribute in scheme.attributes}
            if name not in attributes:
                fault = f"the scheme '{scheme.name}' has no attribute '{name}'; {suggest(name, attributes)}"
            elif value not in attributes[name].values:
                fault = f"{name} has no value '{value}'; {suggest(value, attributes[name].values)}"
            elif lacking := [own for own in rule.label or () if own in set(scheme.labels) - {*attributes[name].labels}]:
                fault = f"a span with the label '{lacking[0]}' has no {name}"
            else:
                continue
            raise BadRuleError("attributes", fault)

    def _add(self, rule: Rule, index: int) -> None:
        keys = [key_of(text) for text in rule.text or ()]
        if not all(keys):
            raise BadRuleError("text", "a text is empty")
        if isinstance(rule, Heading):
            patterns = [re.compile(rule.pattern)] if rule.pattern else map(_heading_pattern, rule.text or ())
            self.headings += [(pattern, rule) for pattern in patterns]
        elif isinstance(rule, Term):
            term = CodedTerm(rule.label[0], rule.attributes, [self._code(rule, own) for own in rule.code or ()], index)
            for key in keys:
                first = self.terms.add_text(key, term)[0]
                if (first.label, first.attributes, first.codes) != (term.label, term.attributes, term.codes):
                    other = self._file.line(("term", first.index))
                    raise BadRuleError("text", f"the [[term]] of line {other} gives the same words another meaning")
            if rule.pattern:
                self.terms.add_pattern(rule.pattern, term)
        else:
            finder: Finder[Any] = self.cues if isinstance(rule, Cue) else self.ignored
            for key in keys:
                finder.add_text(key, rule)
            if rule.pattern:
                finder.add_pattern(rule.pattern, rule)

    def _code(self, rule: Term, code: str) -> Code:
        known = self._concepts(f"{rule.system}:{code}" if rule.system else code)
        if len(known) == 1:
            return Code(system=known[0].system, code=known[0].code, name=rule.name or known[0].name, score=CERTAIN)
        if rule.system:
            return Code(system=rule.system, code=code, name=rule.name, score=CERTAIN)
        if known:
            systems = " and ".join(sorted(concept.system for concept in known))
            raise BadRuleError("code", f"{systems} each have the code '{code}': give the 'system'")
        raise BadRuleError("code", f"no vocabulary in use has the code '{code}': correct it, or give its 'system'")


def _heading_pattern(text: str) -> re.Pattern[str]:
    found = list(phrases(" ".join(text.split())))
    if len(found) != 1:
        raise BadRuleError("text", "a heading ends at a colon, a lone dash or a full stop, so it cannot hold one")
    words = re.escape(found[0].words).replace(r"\ ", r"\s+")
    return re.compile(re.sub("['\u2019]", "['\u2019]", words) + _ASIDE, re.IGNORECASE)

"""The four kinds of rule, as their tables are written."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, PositiveInt, model_validator


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _as_text(value: Any) -> Any:
    """A code of digits needs no quotes. One with a point does, as a number would lose its last zeros."""
    return str(value) if type(value) is int else value


def _regular(pattern: str) -> str:
    if "\b" in pattern:
        raise ValueError(r"within double quotes \b is a backspace; put the pattern in single quotes")
    try:
        compiled = re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"not a regular expression: {error}") from None
    if compiled.fullmatch(""):
        raise ValueError("it matches where there is no text")
    return pattern


Words = Annotated[str, Field(min_length=1)]
Several = Annotated[list[Words], BeforeValidator(_listed), Field(min_length=1)]
Codes = Annotated[list[Annotated[Words, BeforeValidator(_as_text)]], BeforeValidator(_listed), Field(min_length=1)]


class Rule(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, defer_build=True)

    text: Several | None = None
    pattern: Annotated[str, AfterValidator(_regular)] | None = None
    label: Several | None = None
    """The rule is only for spans with one of these."""

    @model_validator(mode="after")
    def _has_words(self) -> Self:
        if (self.text is None) == (self.pattern is None):
            raise ValueError("give either 'text' or 'pattern'")
        return self

    def is_for(self, label: str) -> bool:
        return self.label is None or label in self.label


class Ignore(Rule):
    pass


class Setter(Rule):
    attributes: dict[str, str] = Field(default_factory=dict)


class Term(Setter):
    label: Annotated[Several, Field(max_length=1)]
    code: Codes | None = None
    system: Words | None = None
    name: Words | None = None

    @model_validator(mode="after")
    def _describes_a_code(self) -> Self:
        if self.code is None and (self.system or self.name):
            raise ValueError("'system' and 'name' describe a 'code', which is missing")
        return self


class Heading(Setter):
    section: Words | None = None
    whole_section: bool = False

    @model_validator(mode="after")
    def _has_an_effect(self) -> Self:
        if not self.attributes and not self.section:
            raise ValueError("give 'attributes', 'section' or both")
        return self


class Cue(Setter):
    attributes: dict[str, str] = Field(min_length=1)
    position: Literal["before", "after"] = "before"
    """Where the cue stands, seen from the mention."""
    words: PositiveInt | None = None
    """The most words that it reaches over."""


KINDS: dict[str, type[Rule]] = {"term": Term, "ignore": Ignore, "heading": Heading, "cue": Cue}

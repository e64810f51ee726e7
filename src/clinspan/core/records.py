"""The JSON form of a document. Files and the service are checked against it, and the service's schema shows it."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictInt,
    StrictStr,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)

from clinspan.core.errors import RecordError
from clinspan.core.facts import Code, Name, Number, Offsets, Relation, Section, Value


def _or_none(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    try:
        return validate(value)
    except ValidationError:
        return None


# A user's own field may bear the name of one of ours. In another shape it is no error: it is just not read.
_IF_OURS = WrapValidator(_or_none)
# Other programs write an empty object or list as "", [] or {}, whichever comes to hand.
_MAY_BE_EMPTY = BeforeValidator(lambda value: value or None)

_OFFSETS = "needs whole numbers 'start' and 'end', with 0 <= start < end"
_NOTE_FAULTS: dict[object, str] = {
    "text": "'text' is missing or is not a string",
    "id": "'id' must be a string or a whole number",
    "meta": "'meta' must be an object",
    "entities": "'entities' must be a list",
}
_SPAN_FAULTS: dict[object, str] = {
    None: " must be an object",
    "start": f" {_OFFSETS}",
    "end": f" {_OFFSETS}",
    "label": " needs a 'label'",
    "text": ": 'text' must be a string",
    "score": ": 'score' must be a number",
    "attributes": ": 'attributes' must be an object",
    "attribute_scores": ": 'attribute_scores' must be an object of numbers",
    "fragments": ": 'fragments' must be a list of [start, end]",
}


class Span(BaseModel):
    """Offsets are half-open code points into the note's text."""

    model_config = ConfigDict(extra="allow", defer_build=True)

    start: StrictInt = Field(ge=0)
    end: StrictInt
    text: StrictStr | None = None
    label: Name
    score: Number | None = None
    attributes: Annotated[dict[str, Any] | None, _MAY_BE_EMPTY] = None
    attribute_scores: Annotated[dict[str, Number] | None, _MAY_BE_EMPTY] = None
    fragments: Annotated[list[Offsets] | None, _MAY_BE_EMPTY] = None
    section: Annotated[Name | None, _IF_OURS] = Field(None, description="The name of the section that it stands in.")
    codes: Annotated[list[Code] | None, _IF_OURS] = Field(
        None, description="The answer, not a list of guesses: several for a combination, and none when in doubt."
    )
    drug_class: Annotated[Code | None, _IF_OURS] = Field(
        None, description="The MeSH heading of a medication or allergen that names a class, and so has no `codes`."
    )
    value: Annotated[Value | None, _IF_OURS] = None
    source: Annotated[Name | None, _IF_OURS] = None


class Note(BaseModel):
    """A document in the native format. `meta` and any further fields come back untouched."""

    model_config = ConfigDict(extra="allow", defer_build=True)

    text: StrictStr
    id: StrictStr | StrictInt | None = None
    meta: Annotated[dict[Any, Any] | None, _MAY_BE_EMPTY] = None
    entities: Annotated[list[Span] | None, _MAY_BE_EMPTY] = Field(
        None, description="In a request, read only with `keep_spans`."
    )
    relations: Annotated[list[Relation] | None, _IF_OURS] = Field(
        None, description="Missing where none were sought, as under a scheme that has no relations."
    )
    sections: Annotated[list[Section] | None, _IF_OURS] = None


def parse_note(record: Mapping[str, Any]) -> Note:
    """A `RecordError` names the field that is wrong, and unlike pydantic's error never quotes its value."""
    try:
        note = Note.model_validate(record)
    except ValidationError as error:
        field, *within = error.errors()[0]["loc"]
        if field != "entities" or not within:
            raise RecordError(_NOTE_FAULTS.get(field, "the names of fields must be strings")) from None
        index, part, *_ = *within, None
        raise RecordError(f"entity {int(index) + 1}{_SPAN_FAULTS.get(part, _SPAN_FAULTS[None])}") from None
    for number, span in enumerate(note.entities or (), 1):
        if span.end <= span.start:
            raise RecordError(f"entity {number} {_OFFSETS}")
    return note

"""What a note says beyond its spans: how they relate, their codes and values, and the sections that they stand in."""

from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StrictBool, StrictFloat, StrictInt, StrictStr


def _ascending(offsets: tuple[int, int]) -> tuple[int, int]:
    if not 0 <= offsets[0] < offsets[1]:
        raise ValueError("expected 0 <= start < end")
    return offsets


Offsets = Annotated[tuple[StrictInt, StrictInt], AfterValidator(_ascending)]
"""Half-open code points into a note's text."""
Name = Annotated[StrictStr, Field(min_length=1)]
Number = StrictInt | StrictFloat


class Fact(BaseModel):
    """Fields that clinspan does not know are kept, so that they survive a round trip."""

    model_config = ConfigDict(extra="allow", frozen=True, defer_build=True)

    def to_dict(self) -> dict[str, Any]:
        fields = self.model_dump(exclude_defaults=True)
        return {name: list(value) if isinstance(value, tuple) else value for name, value in fields.items()}


class Relation(Fact):
    """The span `child` describes the span `head`, as a dose does its drug."""

    label: Name
    head: Offsets = Field(description="The start and end of the span that is described.")
    child: Offsets = Field(description="The start and end of the span that describes it.")
    score: Number | None = None


class Code(Fact):
    system: Name = Field(description="ICD10CM, RxNorm, LOINC, MeSH, or the name of the user's own vocabulary.")
    code: Name
    name: StrictStr | None = None
    score: Number | None = None
    concept_id: StrictInt | None = Field(default=None, description="OMOP's id of this code, if Athena was given.")
    standard_concept_ids: tuple[StrictInt, ...] | None = Field(default=None, description="What that concept maps to.")


class Value(Fact):
    """What a span's words come to. A part that they do not state is None."""

    # Every field is optional, so without this any object of the user's would pass for a value.
    model_config = ConfigDict(extra="forbid")

    number: Number | None = None
    high: Number | None = Field(default=None, description="The upper end of a range that starts at `number`.")
    parts: tuple[Number, ...] | None = Field(
        default=None,
        description="The numbers of 120/80, 5/20 mg or 2.1 x 1.4 cm. Only a size has a `number` too: its largest.",
    )
    comparator: StrictStr | None = Field(default=None, description="One of <, <=, >= and >.")
    unit: StrictStr | None = Field(default=None, description="In the spelling of UCUM.")
    per_day: Number | None = Field(default=None, description="How many times a day: 0.5 is every other day.")
    per_day_high: Number | None = Field(default=None, description="The upper end of a range that starts at `per_day`.")
    as_needed: StrictBool | None = None
    route: StrictStr | None = None
    side: StrictStr | None = None


class Section(Fact):
    start: Annotated[StrictInt, Field(ge=0)]
    end: Annotated[StrictInt, Field(ge=0)]
    name: Name | None = Field(default=None, description="Missing under a heading that is not known.")
    heading: StrictStr | None = None

"""The bodies of requests and responses, as the OpenAPI schema shows them."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field, SkipValidation

from clinspan.core.records import Note
from clinspan.core.scheme import Scheme

MAX_BODY_BYTES = 5_000_000
MAX_DOCUMENTS = 10_000


class TagRequest(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        strict=True,
        json_schema_extra={"examples": [{"documents": [{"id": "n1", "text": "No chest pain."}]}]},
    )

    # Document.from_dict checks each one, so that the service takes just what a JSON Lines file may hold.
    documents: list[SkipValidation[Note]] = Field(max_length=MAX_DOCUMENTS)
    scheme: str | None = Field(None, description="The label set; by default the one that the service was started with.")
    keep_spans: bool = Field(False, description="Keep the given spans and labels, and find only what is said of them.")


class TagResponse(BaseModel):
    documents: list[Note] = Field(
        description="In the order of the request, with their entities, relations and sections."
    )


class CodeRequest(BaseModel):
    term: str = Field(max_length=200)
    label: str


class ModelInformation(BaseModel):
    clinspan: str = Field(description="The release that is serving.")
    fingerprint: str = Field(description="Changes whenever the model does.")
    default_scheme: str
    schemes: list[Scheme]
    scores: dict[str, Any] = Field(description="The model's scores on its dev data.")


class Health(BaseModel):
    status: str = "ok"


class Refusal(BaseModel):
    detail: str = Field(description="One line that names the fault. It never holds note text.")

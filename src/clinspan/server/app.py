"""The service's routes."""

import asyncio
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from dataclasses import asdict
from typing import Any

from fastapi import Depends, FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from fastapi.security import HTTPBearer

from clinspan.core.document import ID_FIELDS, TEXT_FIELDS, Document
from clinspan.core.errors import RecordError
from clinspan.core.version import __version__
from clinspan.io.jsonl import encode_line
from clinspan.model.bundle import Bundle
from clinspan.pipeline.tagger import Tagger
from clinspan.server.guard import API, HEALTH, Guard
from clinspan.server.lanes import Lanes, QueueFullError
from clinspan.server.schema import (
    MAX_BODY_BYTES,
    CodeRequest,
    Health,
    ModelInformation,
    Refusal,
    TagRequest,
    TagResponse,
)
from clinspan.terms.terminology import Terminology
from clinspan.terms.wording import domain_of
from clinspan.views import embed, frame, packaged
from clinspan.views.legend import legend

QUEUE = 64

_SCRIPTS = ("files", "notes", "service", "editor", "facts", "review", "keys")
_CLIENT_LEFT = 499
_REFUSALS = {
    401: "The service has a token, and the request lacks it.",
    413: f"The body is over {MAX_BODY_BYTES:,} bytes.",
    422: "The body is malformed. Nothing was tagged.",
    503: "The queue is full. Try again after the seconds in Retry-After.",
}


def create_app(
    bundle: Bundle,
    tagger: Tagger,
    *,
    hosts: Collection[str] | None,
    token: str | None = None,
    workers: int = 1,
    queue: int = QUEUE,
    terminology: Terminology | None = None,
) -> FastAPI:
    terms = terminology or Terminology()
    lanes = Lanes(workers, queue)
    page = _review_page(tagger)
    information = ModelInformation(
        clinspan=__version__,
        fingerprint=bundle.fingerprint,
        default_scheme=tagger.scheme.name,
        schemes=list(tagger.schemes.values()),
        scores=bundle.manifest.scores,
    )

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        yield
        lanes.close()

    app = FastAPI(
        title="clinspan",
        version=__version__,
        lifespan=lifespan,
        # These two pages load their scripts from a CDN.
        docs_url=None,
        redoc_url=None,
        # Where the environment sets up OpenTelemetry, FastAPI would export URLs and the messages of exceptions.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.add_middleware(Guard, hosts=hosts, token=token)
    app.exception_handler(RequestValidationError)(_malformed)
    app.exception_handler(400)(_unreadable)
    # The guard checks the token; this only puts it in the schema.
    secured = [Depends(HTTPBearer(auto_error=False))] if token else []

    @app.post(
        f"{API}/tag",
        operation_id="tag",
        response_model=TagResponse,
        responses={status: {"model": Refusal, "description": text} for status, text in _REFUSALS.items()},
        dependencies=secured,
    )
    async def tag(body: TagRequest, request: Request) -> Response:
        """Find the entities of each document, with their attributes."""
        if request.query_params:
            raise HTTPException(422, "'scheme' and 'keep_spans' go in the body, not in the URL")
        if body.scheme is not None and body.scheme not in tagger.schemes:
            raise HTTPException(422, f"the model has no such scheme; choose from: {', '.join(tagger.schemes)}")
        documents = await asyncio.to_thread(_documents, body)
        # With the body read, the only message left to come is that the client has gone.
        departure = asyncio.ensure_future(request.receive())

        def work() -> Response:
            tagged = []
            for document in documents:
                if departure.done():
                    return Response(status_code=_CLIENT_LEFT)
                tagged.append(tagger(document, scheme=body.scheme, keep_spans=body.keep_spans).to_dict())
            return Response(encode_line({"documents": tagged}), media_type="application/json")

        try:
            return await lanes.run(len(await request.body()), work)
        except QueueFullError:
            raise HTTPException(503, "the queue is full: try again shortly", {"Retry-After": "1"}) from None
        finally:
            departure.cancel()

    # For the review page alone. The term is in the body, since a proxy may log a URL.
    @app.post(f"{API}/review/codes", include_in_schema=False)
    def codes(body: CodeRequest) -> Response:
        label = body.label if domain_of(body.label) else None
        found = terms.lookup(body.term, label)
        meanings = [list(map(asdict, meaning.concepts)) for meaning in found.meanings]
        return JSONResponse({"meanings": meanings, "nearest": list(map(asdict, found.nearest))})

    @app.get(f"{API}/model", operation_id="model", dependencies=secured)
    async def model() -> ModelInformation:
        """The model's schemes, with their labels and attributes."""
        return information

    @app.get(HEALTH, operation_id="health")
    async def health() -> Health:
        """Answers once the model is loaded, however busy the service is."""
        return Health()

    @app.get("/", include_in_schema=False)
    async def review() -> Response:
        return HTMLResponse(page, headers={"X-Frame-Options": "DENY"})

    return app


def _review_page(tagger: Tagger) -> bytes:
    body, style, script = (
        packaged(*names, package="clinspan.server")
        for names in (["page/review.html"], ["page/review.css"], [f"page/{name}.js" for name in _SCRIPTS])
    )
    opening, closing = frame("clinspan", body, script=script, style=style, connects=True)
    legends = [legend(scheme) for scheme in tagger.schemes.values()]
    data = {"legends": legends, "scheme": tagger.scheme.name, "idFields": ID_FIELDS, "textFields": TEXT_FIELDS}
    return opening + embed(data) + closing


def _documents(body: TagRequest) -> list[Document]:
    documents = []
    record: Any
    for number, record in enumerate(body.documents, 1):
        try:
            if not isinstance(record, dict):
                raise RecordError("it must be an object with a 'text'")
            document = Document.from_dict(record if body.keep_spans else record | {"entities": None})
            document.check_offsets()
        except RecordError as error:
            raise HTTPException(422, f"document {number}: {error}") from None
        documents.append(document)
    return documents


async def _malformed(request: Request, error: RequestValidationError) -> Response:
    """In place of FastAPI's answer, which quotes the input."""
    fault = error.errors()[0]
    if fault["type"] == "json_invalid":
        detail = f"the body is not JSON: see character {fault['loc'][1]}"
    elif fault["type"] == "extra_forbidden":
        detail = f"the body has an unknown field; its fields are: {', '.join(TagRequest.model_fields)}"
    elif len(fault["loc"]) > 1 and fault["loc"][1] in TagRequest.model_fields:
        detail = f"'{fault['loc'][1]}': {fault['msg'].lower()}"
    else:
        detail = 'send {"documents": [{"id": ..., "text": ...}]} with Content-Type: application/json'
    return JSONResponse({"detail": detail}, 422)


async def _unreadable(request: Request, error: Exception) -> Response:
    """FastAPI has a status of its own for JSON that fails otherwise than by its syntax."""
    return JSONResponse({"detail": "the body is not UTF-8, or is nested too deeply"}, 422)

import http.client
import json
import logging
import os
import re
import signal
import socket
import subprocess
import sys
import threading
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor, as_completed

import httpx
import pytest
from helpers import annotate, relate

from clinspan import Document
from clinspan.core.facts import Code
from clinspan.server.schema import MAX_BODY_BYTES, MAX_DOCUMENTS, TagResponse

SECRET = "Zebulon has a cough"
JSON = {"Content-Type": "application/json"}


@pytest.fixture(scope="module")
def client():
    with httpx.Client(trust_env=False, timeout=60, verify=False) as client:  # no certificates to load for plain HTTP
        yield client


@pytest.fixture
def post(client):
    def send(url, *texts, headers=None, **fields):
        body = {"documents": [{"text": text} for text in texts]} | fields
        return client.post(f"{url}/v1/tag", content=json.dumps(body), headers=JSON | (headers or {}))

    return send


class Gated:
    """A tagger that holds each note which begins with "wait" until it is let go, and fails on "fail"."""

    def __init__(self, tagger):
        self.scheme, self.schemes, self.seen = tagger.scheme, tagger.schemes, []
        self.entered, self.released = threading.Event(), threading.Event()

    def __call__(self, document, **options):
        self.seen.append(document.text)
        if document.text.startswith("fail"):
            raise ValueError(document.text)
        if document.text.startswith("wait"):
            self.entered.set()
            assert self.released.wait(60)
        return document


def test_answers_are_the_librarys(serve, post, tagger):
    notes = [
        {"id": "n1", "text": "No chest pain.", "meta": {"patient": "7"}, "ward": 3},
        {"id": 2**63, "text": "\U0001f600 \ud83d\r\nNo fever."},
        {"text": ""},
    ]
    answer = post(serve(), documents=notes)
    assert answer.json() == {"documents": [tagger(Document.from_dict(note)).to_dict() for note in notes]}
    assert answer.json()["documents"][0]["entities"][0]["attributes"]["polarity"] == "negative"
    assert answer.headers["cache-control"] == "no-store"
    published = TagResponse.model_validate({"documents": answer.json()["documents"][:1]})
    assert not published.documents[0].entities[0].model_extra


def test_scheme_and_keep_spans(serve, post, tagger):
    url, text = serve(), "No chest pain or breast cancer."
    assert post(url, text, scheme="disease").json()["documents"] == [tagger(text, scheme="disease").to_dict()]
    given = [{"text": text, "entities": [{"start": 3, "end": 13, "label": "SYMPTOM"}]}]
    [kept] = post(url, documents=given, keep_spans=True).json()["documents"][0]["entities"]
    assert (kept["label"], kept["attributes"]["polarity"]) == ("SYMPTOM", "negative")
    assert post(url, documents=[{"text": text, "entities": "stale"}]).status_code == 200


def test_model_health_and_schema(serve, client, bundle):
    url = serve()
    model = client.get(f"{url}/v1/model").json()
    assert (model["default_scheme"], model["fingerprint"]) == ("clinical", bundle.fingerprint)
    assert "problem" in model["schemes"][0]["labels"]
    assert client.get(f"{url}/health").json() == {"status": "ok"}
    schema = client.get(f"{url}/openapi.json").json()
    assert set(schema["paths"]) == {"/v1/tag", "/v1/model", "/health"}
    request = schema["components"]["schemas"]["TagRequest"]
    assert request["properties"]["documents"]["items"]["required"] == ["text"]
    assert client.post(f"{url}/v1/tag", json=request["examples"][0]).status_code == 200


def test_the_answer_has_a_notes_facts_and_the_schema_names_each(serve, client, tagger, monkeypatch):
    note = relate(annotate("PLAN: [Lasix|medication] [40 mg|dosage]"), ("dosage", "Lasix", "40 mg"))
    sent = annotate("PLAN: [Lasix|medication] [40 mg|dosage]").to_dict()

    def settle(context):
        context.relations, context.entities[0].codes = note.relations, [Code(system="RxNorm", code="4603")]

    pipeline = tagger._pipelines[tagger.scheme.name]
    monkeypatch.setattr(pipeline, "stages", [*pipeline.stages, settle])
    url = serve()
    (answer,) = client.post(f"{url}/v1/tag", json={"documents": [sent], "keep_spans": True}).json()["documents"]
    drug, dose = answer["entities"]
    assert answer["relations"] == [{"label": "dosage", "head": [6, 11], "child": [12, 17]}]
    assert (drug["section"], dose["value"]) == ("plan", {"number": 40, "unit": "mg"})
    schemas = client.get(f"{url}/openapi.json").json()["components"]["schemas"]
    parts = {"Relation": answer["relations"], "Section": answer["sections"], "Code": drug["codes"]}
    for name, items in (parts | {"Note": [answer], "Span": [drug, dose], "Value": [dose["value"]]}).items():
        assert set() < set().union(*items) <= schemas[name]["properties"].keys()


def test_malformed_bodies_get_422_without_their_text(serve, client, caplog):
    caplog.set_level(logging.INFO, "clinspan.server")
    url = serve()
    note = {"text": SECRET}
    astray = note | {"entities": [{"start": 0, "end": 99, "label": "x"}]}
    cases = [
        (f'{{"documents": [{{"text": "{SECRET}'.encode(), "not JSON"),
        (f'{{"documents": [{{"text": "{SECRET}\xe9"}}]}}'.encode("latin-1"), "UTF-8"),
        (b"[" * 100_000, "nested"),
        (b"", "documents"),
        ([note], "documents"),
        (note, "'documents': field required"),
        ({"documents": SECRET}, "'documents'"),
        ({"documents": [note, SECRET]}, "document 2"),
        ({"documents": [{"text": [SECRET]}]}, "'text'"),
        ({"documents": [note | {"id": [SECRET]}]}, "'id'"),
        ({"documents": [note] * (MAX_DOCUMENTS + 1)}, "at most"),
        ({"documents": [note], SECRET: 1}, "unknown field"),
        ({"documents": [note], "scheme": SECRET}, "case-report"),
        ({"documents": [note], "keep_spans": SECRET}, "'keep_spans'"),
        ({"documents": [astray], "keep_spans": True}, "offsets"),
    ]
    for body, cause in cases:
        content = body if isinstance(body, bytes) else json.dumps(body)
        answer = client.post(f"{url}/v1/tag", content=content, headers=JSON)
        assert (answer.status_code, cause in answer.json()["detail"]) == (422, True), answer.text
        assert "zebulon" not in answer.text.lower()
    as_form = client.post(f"{url}/v1/tag", data={"text": SECRET})
    assert (as_form.status_code, "Content-Type" in as_form.text) == (422, True)
    assert client.post(f"{url}/v1/tag", json={"documents": []}, params={"scheme": SECRET}).status_code == 422
    assert "422" in caplog.text
    assert "Zebulon" not in caplog.text


def test_a_large_body_gets_413(serve, client):
    url = serve()
    unsent = http.client.HTTPConnection(url.removeprefix("http://"), timeout=60)
    unsent.request("POST", "/v1/tag", headers=JSON | {"Content-Length": str(MAX_BODY_BYTES + 1)})
    assert unsent.getresponse().status == 413
    unsent.close()
    # urllib sends it all before it listens, and asks for the connection to be closed.
    with pytest.raises(urllib.error.HTTPError, match="413"):
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{url}/v1/tag", b" " * 4 * MAX_BODY_BYTES)
    assert client.post(f"{url}/v1/tag", content=(b" " * 100_000 for _ in range(51)), headers=JSON).status_code == 413
    fits = b'{"documents": []}'.ljust(MAX_BODY_BYTES)
    assert client.post(f"{url}/v1/tag", content=fits, headers=JSON).status_code == 200


def test_host_header(serve, client):
    url = serve()
    statuses = {"LocalHost:1": 200, "[::1]:80": 200, "127.0.0.1": 200, "notes.example": 400, "localhost.example": 400}
    assert {host: client.get(url, headers={"Host": host}).status_code for host in statuses} == statuses
    assert client.get(serve(hosts=None), headers={"Host": "notes.example"}).status_code == 200


def test_token(serve, client, post):
    url = serve(token="sesame")
    for given, status in ((b"Bearer sesame", 200), (b"bearer sesame", 200), (b"sesame", 401), (b"Bearer s\xe9", 401)):
        assert post(url, "", headers={"Authorization": given}).status_code == status
    assert post(url, "").headers["www-authenticate"] == "Bearer"
    statuses = {"/v1/model": 401, "/health": 200, "/": 200}
    assert {path: client.get(url + path).status_code for path in statuses} == statuses
    assert client.get(f"{url}/openapi.json").json()["paths"]["/v1/tag"]["post"]["security"]


def test_a_long_note_blocks_neither_health_nor_shorter_notes(serve, client, post, tagger):
    gated = Gated(tagger)
    url = serve(gated, workers=1)
    with ThreadPoolExecutor() as pool:
        long = pool.submit(post, url, "wait " * 100_000)
        assert gated.entered.wait(60)
        answers = [client.get(f"{url}/health"), post(url, "short"), post(url, "medium " * 3000)]
        assert ([answer.status_code for answer in answers], long.done()) == ([200] * 3, False)
        gated.released.set()
        assert long.result().status_code == 200


def test_a_full_queue_gets_503_and_recovers(serve, post, tagger):
    gated = Gated(tagger)
    url = serve(gated, workers=1, queue=2)
    with ThreadPoolExecutor(4) as pool:
        answers = as_completed([pool.submit(post, url, "wait") for _ in range(4)])
        refused = next(answers).result()
        gated.released.set()
        assert (refused.status_code, refused.headers["retry-after"]) == (503, "1")
        assert [answer.result().status_code for answer in answers] == [200] * 3
    assert post(url, "again").status_code == 200


def test_work_stops_when_its_client_leaves(serve, client, post, tagger):
    gated = Gated(tagger)
    url = serve(gated, workers=1)
    leaving = http.client.HTTPConnection(url.removeprefix("http://"))
    leaving.request("POST", "/v1/tag", json.dumps({"documents": [{"text": "wait"}, {"text": "unwanted"}]}), JSON)
    assert gated.entered.wait(60)
    leaving.close()
    for _ in range(2):  # the event loop has then met the closed connection
        client.get(f"{url}/health")
    gated.released.set()
    post(url, "next")
    assert gated.seen == ["wait", "next"]


def test_a_crash_is_logged_without_its_message(serve, post, tagger, caplog):
    answer = post(serve(Gated(tagger)), f"fail {SECRET}")
    assert (answer.status_code, "ValueError" in caplog.text) == (500, True)
    assert "Zebulon" not in answer.text + caplog.text


def test_the_command(client, post):
    command = [sys.executable, "-m", "clinspan", "serve", "--port", "0", "--allow-host", "proxy.example"]
    environment = os.environ | {"CLINSPAN_TOKEN": "sesame"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, env=environment) as own:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+", own.stdout.readline())[0]
            assert post(url, SECRET).status_code == 401
            assert post(url, SECRET, headers={"Authorization": "Bearer sesame"}).json()["documents"][0]["entities"]
            statuses = {"proxy.example": 404, "other.example": 400}
            for host, status in statuses.items():
                assert client.get(f"{url}/{SECRET}?text={SECRET}", headers={"Host": host}).status_code == status
        finally:
            own.send_signal(signal.SIGTERM)
        log = own.communicate(timeout=60)[0]
    assert "POST /v1/tag 200" in log
    assert not re.search("Zebulon|sesame|Traceback", log)


def test_a_stalled_upload_does_not_keep_the_service_from_stopping(client):
    command = [sys.executable, "-m", "clinspan", "serve", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as own:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+", own.stderr.readline())[0]
            stalled = http.client.HTTPConnection(url.removeprefix("http://"), timeout=60)
            stalled.request("POST", "/v1/tag", "{", JSON | {"Content-Length": "99"})
            for _ in range(2):  # the event loop has then met the upload
                client.get(f"{url}/health")
            own.terminate()
            assert stalled.getresponse().status == 503
            assert "Traceback" not in own.communicate(timeout=60)[1]
        finally:
            own.kill()


def test_the_command_refuses_a_taken_port_and_an_empty_token(cli, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = cli("serve", "--port", taken.getsockname()[1])
        assert (result.status, "--port" in result.err) == (2, True)
        monkeypatch.setenv("CLINSPAN_TOKEN", "")
        result = cli("serve", "--port", taken.getsockname()[1])
        assert (result.status, "CLINSPAN_TOKEN" in result.err) == (2, True)

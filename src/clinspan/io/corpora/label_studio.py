"""Label Studio's tasks. A span is a `labels` result, and each attribute a `choices` result with the span's id.

Its codes are a `textarea` result with that id. A relation's arrow runs from the child to the head.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import IO, Any

from clinspan.core.document import TEXT_FIELDS, Document, Entity
from clinspan.core.errors import RecordError, with_id
from clinspan.core.facts import Code, Relation
from clinspan.core.version import __version__
from clinspan.io.base import ReadOptions, Source, WriteOptions
from clinspan.io.corpora.offsets import CODE_POINTS, UTF_16, Ruler
from clinspan.io.json import mapping, objects, read_items, write_list
from clinspan.io.jsonl import document_of
from clinspan.io.links import Found, links, relations_of
from clinspan.io.losses import Reading, report

LABELS, TEXT = "label", "text"
"""The names of the two tags that every labelling config of ours has."""
CODES = "span_codes"

_ANNOTATED = "relations_annotated"
"""This field of a task's data tells a note that has no relations from one in which nobody looked for them."""
_CODE = re.compile(r"\s*([^\s:]+(?: [^\s:]+)?):\s*(\S+)\s*(.*\S)?\s*", re.DOTALL)

Result = dict[str, Any]

# A task whose text is loaded from cloud storage, a server, an upload or a local folder holds only its address.
_ADDRESS = re.compile(r"\s*(?:(?:https?|s3|gs|azure-blob|file|redis)://|/(?:data|storage-data|tasks/\d+)/)")
_FILE_NAME = re.compile(r".*\.(?:txt|text|html?|rtf|md)", re.IGNORECASE)


def control_name(attribute: str) -> str:
    return f"attribute_{attribute}" if attribute in (LABELS, TEXT, CODES) else attribute


def read(source: Source, options: ReadOptions) -> Reading:
    left_out: Counter[str] = Counter()
    for number, (where, task) in enumerate(read_items(source, options), 1):
        if isinstance(task, RecordError):
            yield task
            continue
        if not isinstance(data := task.get("data"), dict):
            yield RecordError(f"{where}: the task has no 'data'; export from Label Studio as JSON, not JSON-MIN")
            continue
        annotated = data.pop(_ANNOTATED, False)
        strings = [key for key, value in data.items() if isinstance(value, str)]
        # A project names its text field freely, so the only string is the note whatever it is called.
        only = strings[0] if len(strings) == 1 and not set(TEXT_FIELDS) & set(data) else None
        naming = replace(options, text_column=options.text_column or only, annotations=False)
        document = document_of(data, where, str(task.get("id", f"{source.id}:{number}")), naming)
        if isinstance(document, Document) and _is_address(document.text):
            document = RecordError(
                f"{with_id(where, document.id)}: the task holds the address of its note, which is never fetched: "
                "put the note's text in its place"
            )
        if isinstance(document, Document) and options.annotations:
            try:
                document.entities, relations = _annotations(document.text, _chosen_results(task, left_out), left_out)
                document.relations = relations if relations or annotated else None
            except RecordError as error:
                document = RecordError(f"{with_id(where, document.id)}: {error}")
        yield document
    return left_out


def write(documents: Iterable[Document], stream: IO[bytes], options: WriteOptions) -> None:
    lost: Counter[str] = Counter()
    write_list((_task(document, lost) for document in documents), stream)
    report(lost, options.notice)
    options.notice("the labelling config for these tasks comes from: clinspan convert TASKS --to label-studio-config")


def _is_address(text: str) -> bool:
    """A file's name may have spaces, but then it ends in a suffix, as a note that opens with a link does not."""
    return bool(_ADDRESS.match(text)) and (len(text.split()) == 1 or bool(_FILE_NAME.fullmatch(text.strip())))


def _task(document: Document, lost: Counter[str]) -> dict[str, Any]:
    data = {"text": document.text, "note_id": document.id} | ({"meta": document.meta} if document.meta else {})
    results = [result for number, entity in enumerate(document.entities, 1) for result in _results(entity, number)]
    if document.relations is not None:
        data[_ANNOTATED] = True
        results += [_arrow(*link) for link in links(document, lost)]
    if any(entity.score is not None or entity.attribute_scores for entity in document.entities):
        return {"data": data, "predictions": [{"model_version": f"clinspan {__version__}", "result": results}]}
    # An empty annotation would mark the task as done.
    return {"data": data} | ({"annotations": [{"result": results}]} if results else {})


def _results(entity: Entity, number: int) -> list[Result]:
    def result(control: str, kind: str, score: float | None, **value: list[str]) -> Result:
        region = {"start": entity.start, "end": entity.end, "text": entity.text} | value
        fields = {"id": f"e{number}", "from_name": control, "to_name": TEXT, "type": kind, "value": region}
        return fields | ({} if score is None else {"score": score})

    results = [result(LABELS, "labels", entity.score, labels=[entity.label])]
    for name, value in entity.attributes.items():
        results.append(result(control_name(name), "choices", entity.attribute_scores.get(name), choices=[value]))
    if entity.codes:
        lines = [f"{code.system}:{code.code} {code.name or ''}".strip() for code in entity.codes]
        least = min((code.score for code in entity.codes if code.score is not None), default=None)
        results.append(result(CODES, "textarea", least, text=lines))
    return results


def _arrow(relation: Relation, head: int, child: int) -> Result:
    fields = {"type": "relation", "from_id": f"e{child + 1}", "to_id": f"e{head + 1}", "direction": "right"}
    return fields | {"labels": [relation.label]} | ({} if relation.score is None else {"score": relation.score})


def _chosen_results(task: dict[str, Any], left_out: Counter[str]) -> list[Result]:
    """The ground truth, or else the latest annotation that was not skipped, or else the latest prediction."""
    annotations = objects(task.get("annotations") or task.get("completions"))
    if done := [each for each in annotations if not (each.get("was_cancelled") or each.get("skipped"))]:
        left_out["tasks with several annotations give their ground truth or their latest"] += len(done) > 1
        chosen = max(reversed(done), key=lambda each: (bool(each.get("ground_truth")), str(each.get("updated_at", ""))))
        # A score that was copied from a prediction says nothing of the annotator's span.
        return [result | {"score": None} for result in objects(chosen.get("result"))]
    predictions = task.get("predictions")
    # Some exports list only the ids of predictions.
    if isinstance(predictions, list) and predictions and isinstance(predictions[-1], dict):
        left_out["tasks that nobody annotated give their predictions"] += 1
        return objects(predictions[-1].get("result"))
    left_out["tasks that nobody annotated have no spans"] += 1
    return []


def _annotations(text: str, results: list[Result], left_out: Counter[str]) -> tuple[list[Entity], list[Relation]]:
    regions = [result for result in results if result.get("type") == "labels"]
    places = _places(text, [mapping(region.get("value")) for region in regions], left_out)
    entities = []
    by_region: dict[str, list[Entity]] = defaultdict(list)
    for region, place in zip(regions, places, strict=True):
        labels = _strings(region["value"], "labels")
        left_out["Label Studio's regions with no label are left out"] += not labels
        for label in labels:
            entities.append(Entity(*place, text[slice(*place)], label, _score(region)))
            for key in _keys(region):
                by_region[key].append(entities[-1])
    for result in results:
        owners = next((by_region[key] for key in _keys(result) if key in by_region), None)
        if result.get("type") == "choices" and owners:
            name, choices = str(result.get("from_name")), _strings(mapping(result.get("value")), "choices")
            for entity in owners if choices else ():
                entity.attributes[name] = "|".join(choices)
                entity.attribute_scores |= {} if (score := _score(result)) is None else {name: score}
        elif result.get("type") == "textarea" and result.get("from_name") == CODES and owners:
            codes = _codes(result, left_out)
            for entity in owners:
                entity.codes = codes or None
        elif result.get("type") not in ("labels", "relation"):
            left_out["Label Studio's results other than spans, their choices and relations are not read"] += 1
    relations = relations_of(_arrows(results, by_region), left_out)
    return sorted(entities, key=lambda entity: (entity.start, entity.end)), relations


def _codes(result: Result, left_out: Counter[str]) -> list[Code]:
    matches = [_CODE.fullmatch(line) for line in _strings(mapping(result.get("value")), "text")]
    left_out["codes that are not written as SYSTEM:CODE are not read"] += matches.count(None)
    return [Code(system=match[1], code=match[2], name=match[3], score=_score(result)) for match in matches if match]


def _arrows(results: list[Result], by_region: dict[str, list[Entity]]) -> Iterator[Found]:
    """An arrow may have been turned round, or have two points."""
    for result in results:
        if result.get("type") == "relation":
            start, end = (next(iter(by_region.get(f"id {result.get(key)}", ())), None) for key in ("from_id", "to_id"))
            for label in _strings(result, "labels") or [""]:
                if result.get("direction") != "left":
                    yield label, end, start, _score(result)
                if result.get("direction") in ("left", "bi"):
                    yield label, start, end, _score(result)


def _places(text: str, values: list[dict[str, Any]], left_out: Counter[str]) -> list[tuple[int, int]]:
    """Versions differ in what their offsets count, and one task may hold both kinds: the region's text decides."""
    rulers = [Ruler(text, CODE_POINTS), Ruler(text, UTF_16)]
    places = []
    for number, value in enumerate(values, 1):
        spans = dict.fromkeys(filter(None, (ruler.span(value.get("start"), value.get("end")) for ruler in rulers)))
        stated = value.get("text")
        fitting = [span for span in spans if not stated or _fold(text[slice(*span)]) == _fold(str(stated))]
        if not spans:
            raise RecordError(f"region {number} needs whole numbers 'start' and 'end' within the note")
        if not fitting:
            raise RecordError(f"the offsets of region {number} miss its text, as code points and as UTF-16 units")
        left_out["regions with no text to check their offsets by were counted in code points"] += (
            not stated and len(spans) > 1
        )
        places.append(fitting[0])
    return places


def _keys(result: Result) -> list[str]:
    """What ties a choice to its region: the id, or else the position."""
    value = mapping(result.get("value"))
    position = [f"at {value['start']} {value.get('end')}"] if "start" in value else []
    return [f"id {result['id']}", *position] if result.get("id") else position


def _strings(value: dict[str, Any], key: str) -> list[str]:
    strings = value.get(key) or []
    if not isinstance(strings, list) or not all(isinstance(each, str) and each for each in strings):
        raise RecordError(f"a region's '{key}' must be a list of names")
    return strings


def _score(result: Result) -> float | None:
    return result["score"] if type(result.get("score")) in (int, float) else None


def _fold(text: str) -> str:
    """Some exports spell a region's line break as a backslash and an n."""
    return " ".join(text.replace("\\n", " ").split())

"""One system under comparison, in a process of its own. It answers each line of documents with a line of results.

The peers' environment has no clinspan, so each system imports only what it needs.
"""

import json
import re
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

Record = dict[str, Any]
System = Callable[[Record, bool], list[Record]]
"""A document, and whether its spans are given, to entities."""


def load_clinspan(terms: dict[str, str], model: str | None = None) -> System:
    import clinspan

    tagger = clinspan.load(model)
    return lambda record, given: tagger(clinspan.Document.from_dict(record), keep_spans=given).to_dict()["entities"]


def load_medspacy(terms: dict[str, str]) -> System:
    """Its default pipeline (sentences, target matcher, ConText), with the training set's terms as the dictionary."""
    import medspacy
    from loguru import logger
    from medspacy.ner import TargetRule

    logger.remove()  # its sentence splitter logs every token, which would slow it unfairly
    nlp = medspacy.load()
    nlp.get_pipe("medspacy_target_matcher").add([TargetRule(term, label) for term, label in terms.items()])

    def status(span: Any) -> dict[str, str]:
        return {
            "polarity": "negative" if span._.is_negated else "positive",
            "modality": "possible" if span._.is_uncertain else "hypothetical" if span._.is_hypothetical else "factual",
            "experiencer": "other" if span._.is_family else "patient",
            "temporality": "historical" if span._.is_historical else "current",
        }

    def tag(record: Record, given: bool) -> list[Record]:
        if not given:
            spans = nlp(record["text"]).ents
            return [
                {"start": s.start_char, "end": s.end_char, "label": s.label_, "attributes": status(s)} for s in spans
            ]
        from spacy.util import filter_spans

        doc = nlp.get_pipe("medspacy_pyrush")(nlp.make_doc(record["text"]))
        spans = [doc.char_span(e["start"], e["end"], e["label"], alignment_mode="expand") for e in record["entities"]]
        doc.ents = filter_spans(spans)
        nlp.get_pipe("medspacy_context")(doc)
        return [entity | {"attributes": status(span)} for entity, span in zip(record["entities"], spans, strict=True)]

    return tag


def load_bert(terms: dict[str, str]) -> System:
    import torch
    from transformers import pipeline

    torch.set_num_threads(1)
    tagger = pipeline(
        "token-classification", "dslim/bert-base-NER", aggregation_strategy="first", stride=32, device="cpu"
    )
    return lambda record, given: [
        {"start": int(found["start"]), "end": int(found["end"]), "label": found["entity_group"]}
        for found in tagger(record["text"])
    ]


def peak_megabytes() -> float:
    # Not getrusage, whose peak includes the parent's.
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def main() -> None:
    name, terms = sys.argv[1], json.loads(Path(sys.argv[2]).read_bytes())
    answers, sys.stdout = sys.stdout, sys.stderr
    system = {
        "clinspan": load_clinspan,
        "clinspan, fast": partial(load_clinspan, model="fast"),
        "clinspan, first release": load_clinspan,
        "medspaCy": load_medspacy,
        "BERT pipeline": load_bert,
    }[name](terms)
    for line in sys.stdin:
        request = json.loads(line)
        started = time.process_time()
        entities = [system(record, request["given"]) for record in request["documents"]]
        answer = {"entities": entities, "seconds": time.process_time() - started, "megabytes": peak_megabytes()}
        print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    main()

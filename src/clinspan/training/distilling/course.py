"""All that a student learns from: for each scheme the teacher's answers on text, and any labelled documents."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from random import Random

import torch

from clinspan.core.document import Document
from clinspan.core.errors import InputError
from clinspan.model.bundle import Bundle
from clinspan.model.features import FeatureStack
from clinspan.model.recipe import Recipe
from clinspan.nn.backend import TorchBackend
from clinspan.nn.network import Network
from clinspan.nn.storage import load_network
from clinspan.pipeline.stages import Pipeline, load_pipelines, pipelines
from clinspan.training.corpora import Splits, placed_spans, within_scheme
from clinspan.training.distilling.lessons import Lessons
from clinspan.training.distilling.student import make_student
from clinspan.training.tasks import Corpus, Supervised, Task

_MOST_HELD_OUT = 100


def enrol(
    teacher: Bundle,
    start: Bundle | None,
    data: Mapping[str, Splits],
    labelled: Sequence[Corpus],
    recipe: Recipe,
    device: torch.device,
    say: Callable[[str], None],
) -> tuple[FeatureStack, Network, list[Corpus], list[Task]]:
    """A student with the schemes of `data`, a corpus to score each on, and its tasks."""
    schemes = [teacher.manifest.scheme(name) for name in data]
    teachers = _teachers(teacher, device)
    annotated = {corpus.scheme.name: corpus for corpus in labelled}
    corpora, texts = [], []
    for scheme in schemes:
        splits = data[scheme.name]
        text = [placed_spans(document) for document in splits.text if document.text.strip()]
        if scheme.name in annotated:
            corpus = within_scheme(annotated[scheme.name], scheme, say)
            text += corpus.train
        elif not text:
            raise InputError(f"the scheme '{scheme.name}' has no text to learn from")
        elif splits.dev:
            restated = map(recipe.conventions(scheme.name).apply, splits.dev)
            corpus = Corpus(scheme, [], list(map(placed_spans, restated)))
        else:
            text, dev = _hold_out(text, teachers[scheme.name], Random(recipe.training.seed))
            say(f"{scheme.name}: no dev data, so dev scores are the agreement with the teacher on {len(dev)} notes")
            # As one list with the training documents it calibrates nothing: agreeing is not being right.
            corpus = Corpus(scheme, dev, dev)
        say(f"{scheme.name}: the teacher reads {len(text):,} notes, {sum(len(d.text.split()) for d in text):,} words")
        corpora.append(corpus)
        texts.append(text)
    features, network = make_student(teacher, start, recipe, schemes, [own for text in texts for own in text])
    tasks: list[Task] = []
    for index, (corpus, text) in enumerate(zip(corpora, texts, strict=True)):
        tasks.append(Lessons(text, teachers[corpus.scheme.name].model, index, network, features, recipe))
        if corpus.scheme.name in annotated:
            tasks.append(Supervised(corpus, index, network, features, recipe))
    return features, network, corpora, tasks


def _teachers(teacher: Bundle, device: torch.device) -> dict[str, Pipeline]:
    """On a CPU the teacher runs as it does in tagging, which in int8 is about twice as fast as torch."""
    if device.type == "cpu":
        return load_pipelines(teacher, torch.get_num_threads(), facts=False)
    features = FeatureStack.load(teacher.manifest.recipe, teacher.folder)
    backend = TorchBackend(load_network(teacher, features).to(device))
    return pipelines(teacher.manifest, features, backend, facts=False)


def _hold_out(text: list[Document], teacher: Pipeline, random: Random) -> tuple[list[Document], list[Document]]:
    """The notes to learn from, and up to a tenth as the teacher tags them. Under ten notes serve as both."""
    text = random.sample(text, len(text))
    count = min(len(text) // 10, _MOST_HELD_OUT)
    return text[count:], [replace(teacher(Document(own.text)), id=own.id) for own in text[:count] or text]

"""The student as it starts: as much of its teacher as fits into it."""

from collections.abc import Mapping, Sequence
from importlib import import_module
from itertools import islice
from random import Random

from clinspan.core.document import Document
from clinspan.core.errors import RecipeError
from clinspan.core.scheme import Scheme
from clinspan.model.bundle import Bundle, Manifest
from clinspan.model.features import FeatureStack, Featurizer
from clinspan.model.features.transformer import WordPieces
from clinspan.model.recipe import Recipe
from clinspan.model.recipe.tables import StudentConfig
from clinspan.nn.embeddings import Embedding
from clinspan.nn.embeddings.transformer import Transformer
from clinspan.nn.network import Network
from clinspan.nn.shrinking import copy_leading, shrink
from clinspan.nn.storage import load_network
from clinspan.text.tokens import tokenize
from clinspan.training.corpora import word_counts
from clinspan.training.warm_start import warm_start

_SAMPLE_NOTES = 40


def student_recipe(recipe: Recipe, teacher: Manifest) -> Recipe:
    """The student's scores are compared with the teacher's token by token, so both need the same tokens and heads."""
    if recipe.entities.head != "crf":
        raise RecipeError("a student needs entities.head 'crf'")
    taken = {table: getattr(teacher.recipe, table) for table in ("tokens", "attributes", "relations")}
    return recipe.model_copy(update=taken | {"schemes": teacher.recipe.schemes | recipe.schemes})


def make_student(
    teacher: Bundle, start: Bundle | None, recipe: Recipe, schemes: Sequence[Scheme], text: Sequence[Document]
) -> tuple[FeatureStack, Network]:
    """The encoder is that of `start`, if there is one."""
    teacher_features = FeatureStack.load(teacher.manifest.recipe, teacher.folder)
    original = load_network(teacher, teacher_features)
    if start:
        features, network = warm_start(start, recipe, schemes)
    else:
        shared = _shared_transformers(recipe, teacher.manifest.recipe)
        inherited = {name: (teacher_features.featurizers[own], original.stack[own]) for name, own in shared.items()}
        features, network = _create(recipe, schemes, inherited, text)
    # A student that goes on with the same teacher keeps its heads, which may have learned from labels since.
    if not start or start.manifest.training.get("teacher") != teacher.fingerprint:
        for scheme, heads in zip(schemes, network.scheme_heads, strict=True):
            copy_leading(heads, original.scheme_heads[teacher.manifest.schemes.index(scheme)])
    return features, network


def _shared_transformers(recipe: Recipe, teacher: Recipe) -> dict[str, str]:
    """From the student's embeddings to those of the teacher that were trained from the same transformer."""
    theirs = {config.name: name for name, config in teacher.embeddings.items() if config.kind == "transformer"}
    own = {name: config.name for name, config in recipe.embeddings.items() if config.kind == "transformer"}
    return {name: theirs[source] for name, source in own.items() if source in theirs}


def _create(
    recipe: Recipe,
    schemes: Sequence[Scheme],
    inherited: Mapping[str, tuple[Featurizer, Embedding]],
    text: Sequence[Document],
) -> tuple[FeatureStack, Network]:
    rules = recipe.tokens.rules
    # Counting takes a pass over all the text, which an encoder that comes from the teacher does not need.
    words = word_counts(text if recipe.embeddings.keys() - inherited.keys() else (), rules)
    sample = Random(recipe.training.seed).sample(text, min(len(text), _SAMPLE_NOTES))
    featurizers, embeddings = {}, {}
    for name, config in recipe.embeddings.items():
        module = import_module(f"clinspan.nn.embeddings.{config.kind}")
        featurizer, embedding = inherited.get(name) or module.create(config, words)
        if config.kind == "transformer":
            assert isinstance(featurizer, WordPieces)
            assert isinstance(embedding, Transformer)
            whole = FeatureStack({name: featurizer}, recipe)
            notes = (tokenize(document.text, rules) for document in sample)
            windows = [note.words[: window.core.stop] for note in notes for window in islice(whole.windows(note), 1)]
            embedding = shrink(embedding, config, recipe.student or StudentConfig(), map(featurizer, windows))
            featurizer = WordPieces(featurizer.tokenizer, pooled=config.pooled)
        featurizers[name], embeddings[name] = featurizer, embedding
    return FeatureStack(featurizers, recipe), Network(recipe, schemes, embeddings)

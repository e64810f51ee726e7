import pytest
from helpers import annotate

from clinspan.core.errors import RecipeError
from clinspan.core.resources import shipped
from clinspan.model.recipe import load_recipe
from clinspan.model.recipe.conventions import Conventions


@pytest.mark.parametrize("path", sorted(shipped("recipes").rglob("*.toml")), ids=lambda path: path.stem)
def test_every_shipped_recipe_is_found_by_name(path):
    name = path.relative_to(shipped("recipes")).with_suffix("").as_posix()
    base = load_recipe("default").model_dump() if name == "fine-tune" else None
    assert load_recipe(name, ["epochs=77"], base).training.epochs == 77


def test_overrides():
    recipe = load_recipe("default", ["transformer=./my encoder", "training.learning_rate=1e-2", "export=float"])
    assert (recipe.embeddings["transformer"].name, recipe.training.learning_rate, recipe.export) == (
        "./my encoder",
        0.01,
        "float",
    )


@pytest.mark.parametrize(
    ("override", "words"),
    [
        ("training.epoch=3", "unknown key 'training.epoch'; did you mean 'epochs'"),
        ("epoch=3", "did you mean 'epochs'"),
        ("embeddings.transformer.frozn=true", "'embeddings.transformer.frozn'; did you mean 'frozen'"),
        ("schemes.clinical.label=[]", "did you mean 'labels'"),
        ("embeddings.transformr.name=x", "did you mean 'transformer'"),
        ("epochs=0", "training.epochs = 0"),
        ("attributes.head=crff", "attributes.head = 'crff'"),
        ("windows.context=200", "quarter"),
        ("epochs", "KEY=VALUE"),
    ],
)
def test_a_bad_key_or_value_is_named(override, words):
    with pytest.raises(RecipeError, match=words):
        load_recipe("default", [override])


def test_conventions_rename_filter_and_fill_once():
    conventions = Conventions(
        rename={"Sign": "problem", "POL": "polarity"},
        labels=["problem"],
        attributes=["polarity"],
        values={"polarity": {"NEG": "negative", "*": "positive"}},
        defaults={"polarity": "positive"},
    )
    once = conventions.apply(annotate("[a|Sign POL=NEG TREND=up] [b|Sign] [c|Sign POL=MAYBE] [d|Age]"))
    assert once == annotate(
        "[a|problem polarity=negative] [b|problem polarity=positive] [c|problem polarity=positive] d"
    )
    assert conventions.apply(once) == once

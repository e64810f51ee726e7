import pickle
import shutil

import pytest

import clinspan
from clinspan.core.errors import InputError
from clinspan.core.resources import MODELS
from clinspan.jobs.job import Bookmark
from clinspan.model.bundle import Bundle, read_manifest

NOTE = "Denies chest pain. Mother had breast cancer. Start levofloxacin 750 mg daily."


def test_the_fast_model_is_the_student_of_the_default_one():
    default, fast = Bundle.open(), Bundle.open("fast")
    assert fast.manifest.training["teacher"] == default.fingerprint
    assert fast.manifest.schemes == default.manifest.schemes


def test_the_fast_model_gives_status_codes_and_relations():
    note = pickle.loads(pickle.dumps(clinspan.load("fast")))(NOTE)
    pain, cancer, drug, *_ = note.entities
    assert (pain.attributes["polarity"], cancer.attributes["experiencer"]) == ("negative", "other")
    assert drug.codes[0].name == "levofloxacin"
    assert {relation.label for relation in note.relations} == {"dosage", "frequency"}


def test_a_model_folder_comes_before_a_shipped_model_of_its_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "fast").mkdir()
    assert Bundle.open("fast").folder == MODELS["fast"]
    shutil.copy(MODELS["default"] / "manifest.json", tmp_path / "fast")
    assert read_manifest("fast") == read_manifest()


def test_a_misspelt_name_is_told_the_shipped_ones(cli):
    assert "the shipped models are default and fast" in cli("tag", "--text", "x", "--model", "fsat").err


def test_a_job_outlives_an_upgrade_of_its_shipped_model_but_takes_no_other():
    begun = Bookmark.parse(Bookmark(input="i", settings="s", model="old", shipped="fast").dump(), "job")
    notices = []
    assert (
        begun.resumed_as(Bookmark(input="i", settings="s", model="new", shipped="fast"), notices.append).model == "new"
    )
    assert "the fast model has changed" in notices[0]
    with pytest.raises(InputError, match="the model has changed"):
        begun.resumed_as(Bookmark(input="i", settings="s", model="new", shipped="default"), notices.append)


@pytest.mark.parametrize(("stored", "shipped"), [("true", "default"), ("false", None)])
def test_a_bookmark_from_a_release_with_one_model_opens(stored, shipped):
    bookmark = f'{{"format": 1, "input": "i", "model": "m", "default_model": {stored}, "settings": "s"}}'
    assert Bookmark.parse(bookmark, "job").shipped == shipped

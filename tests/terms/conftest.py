import pytest
from helpers import annotate, relate

from clinspan.pipeline.codes import CodeStage
from clinspan.pipeline.vocabularies import Vocabularies, terminology_of


@pytest.fixture
def coded():
    """The codes of each marked span that can have some, joined by "+"."""

    def run(marked, *relations, vocabulary=None):
        stage = CodeStage(terminology_of(Vocabularies.read(vocabulary)))
        entities = stage.coded(relate(annotate(marked), *relations)).entities
        return ["+".join(sorted(code.code for code in one.codes)) for one in entities if one.codes is not None]

    return run

import pytest
from helpers import annotate

from clinspan.core.facts import Relation
from clinspan.core.scheme import RelationType, Scheme
from clinspan.pipeline.context import Context
from clinspan.pipeline.lists import ListStage
from clinspan.text.tokens import Tokens

HEADS = {"result": "test", "dosage": "medication"}
SCHEME = Scheme("ours", (), relations=tuple(RelationType(child, ((head, child),)) for child, head in HEADS.items()))


def related(marked):
    """What is left after the stage, when the network has given every detail to the last test or drug."""
    note = annotate(marked.replace("|t]", "|test]").replace("|r]", "|result]"))
    last = [entity for entity in note.entities if entity.label in HEADS.values()][-1]
    note.relations = [
        Relation(label=entity.label, head=(last.start, last.end), child=(entity.start, entity.end), score=0.6)
        for entity in note.entities
        if entity.label != last.label
    ]
    context = Context(text=note.text, tokens=Tokens([], [], []), entities=note.entities, relations=note.relations)
    ListStage(SCHEME)(context)
    return " ".join(f"{note.text[slice(*own.head)]}={note.text[slice(*own.child)]}" for own in context.relations)


@pytest.mark.parametrize(
    ("marked", "expected"),
    [
        ("[Na|t], [K|t] and [Cl|t] were [138|r], [4.1|r], and\n[101|r].", "Na=138 K=4.1 Cl=101"),
        ("[Na|t], [K|t]: [138|r], [4.1|r] respectively", "Na=138 K=4.1"),
        ("[AST|t]/[ALT|t] [212|r]/[88|r]", "AST=212 ALT=88"),
        ("[BUN|t] and [Cr|t] [9.2/0.52|r]", "BUN=9.2/0.52 Cr=9.2/0.52"),
        ("[A|medication] and [B|medication], [5 mg|dosage] and [9 mg|dosage] respectively", "A=5 mg B=9 mg"),
        ("\t[Na|t]\t[K|t]\r\n1/2/24\t[138|r]*\t[4.1|r]\r\n1/3/24\t[140|r]\t[3.9|r]", "Na=138 K=4.1 Na=140 K=3.9"),
        ("| [Na|t] | [K|t] |\n|---|---|\n| [138|r] | [4.1|r] |", "Na=138 K=4.1"),
        # These are left as the network has them.
        ("[CBC|t], [TnI|t] [0.02|r] and [0.05|r]", "TnI=0.02 TnI=0.05"),
        ("[HR|t] and [BP|t] [120/80|r]", "BP=120/80"),
        ("[Na|t] and [K|t] were sent. It was [3|r] and [4|r]", "K=3 K=4"),
        ("[A|medication] and [B|medication] [5 mg|dosage] and [9 mg|dosage]. Or, respectively", "B=5 mg B=9 mg"),
        ("[Na|t]  [K|t]  [Cl|t]\n[138|r]      [101|r]", "Cl=138 Cl=101"),
    ],
)
def test_lists_that_correspond_are_paired_in_order(marked, expected):
    assert related(marked) == expected

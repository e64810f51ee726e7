"""What each kind of resource says of a mention: its status, its codes, and the spans that describe it."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from clinspan.core.document import Document, Entity
from clinspan.core.facts import Value
from clinspan.core.meanings import Meaning
from clinspan.core.roles import Role
from clinspan.core.scheme import Scheme
from clinspan.io.fhir import dosage
from clinspan.io.fhir.bundles import Resource
from clinspan.io.fhir.datatypes import amount, coding, concept, filled, quantity, string, words
from clinspan.io.tables.rows.details import Details
from clinspan.io.tables.rows.measurements import pressures, results

CONDITION, MEDICATION, PROCEDURE = "Condition", "MedicationStatement", "Procedure"
OBSERVATION, ALLERGY, FAMILY = "Observation", "AllergyIntolerance", "FamilyMemberHistory"

Tie = tuple[tuple[int, int], tuple[int, int]]
"""The offsets of a head and of its child."""

_CODE_SYSTEMS = "http://terminology.hl7.org/CodeSystem/"
_ENDED = {"stop": "stopped", "hold": "on-hold"}


class Statements:
    """Those of one note."""

    def __init__(self, document: Document, scheme: Scheme, left_out: Counter[str]) -> None:
        self._scheme, self._left_out = scheme, left_out
        self._details = Details(document)
        self._results: dict[int, list[tuple[Entity, Value]]] = defaultdict(list)
        for test, result, value in results(self._details):
            self._results[id(test)].append((result, value))
        self.ties: set[Tie] = set()
        """Those that the statements so far have told."""

    def of(self, kind: str, entity: Entity) -> Iterator[tuple[str, Resource]]:
        """One statement, or for a test one for each result. Each comes with what tells it from the others."""
        if kind == OBSERVATION:
            self._children(entity, Role.RESULT)
            for result, value in self._results.get(id(entity), ()):
                yield f" {result.start} {result.end}", self._observation(entity, result, value)
        else:
            make = {
                CONDITION: self._condition,
                MEDICATION: self._medication,
                PROCEDURE: self._procedure,
                ALLERGY: self._allergy,
                FAMILY: self._family,
            }[kind]
            yield "", make(entity, self._scheme.meanings_of(entity))

    def _condition(self, entity: Entity, status: set[Meaning]) -> Resource:
        code = (
            "refuted" if Meaning.NEGATED in status else "provisional" if Meaning.POSSIBLE in status else "unconfirmed"
        )
        return filled(
            verificationStatus=_coded("condition-ver-status", code),
            severity=filled(text=words(self._children(entity, Role.SEVERITY))),
            code=concept(entity, self._left_out),
            bodySite=self._concepts(entity, Role.ANATOMY),
            note=self._note(entity, Role.SIZE, Role.DURATION),
        )

    def _family(self, entity: Entity, status: set[Meaning]) -> Resource:
        note = self._note(entity, Role.ANATOMY, Role.SEVERITY, Role.SIZE, Role.DURATION)
        condition = filled(code=concept(entity, self._left_out), note=note)
        return {"status": "partial", "relationship": _coded("v3-RoleCode", "FAMMEMB"), "condition": [condition]}

    def _medication(self, entity: Entity, status: set[Meaning]) -> Resource:
        action = entity.attributes.get("action", "").lower()
        code = "not-taken" if Meaning.NEGATED in status else "intended" if Meaning.PROPOSED in status else "unknown"
        if action in _ENDED:
            # A drug that may yet be stopped is neither stopped nor intended.
            code = "unknown" if status & {Meaning.PROPOSED, Meaning.POSSIBLE} else _ENDED[action]
        described = [child for role in dosage.ROLES for child in self._children(entity, role)]
        changed = action in ("increase", "decrease")
        return filled(
            status=code,
            medicationCodeableConcept=concept(entity, self._left_out),
            reasonCode=self._concepts(entity, Role.REASON),
            note=self._note(entity),
            dosage=described and [dosage.dosage(entity, self._details, changed=changed)],
        )

    def _procedure(self, entity: Entity, status: set[Meaning]) -> Resource:
        code = "not-done" if Meaning.NEGATED in status else "preparation" if Meaning.PROPOSED in status else "unknown"
        return filled(
            status=code,
            code=concept(entity, self._left_out),
            reasonCode=self._concepts(entity, Role.REASON),
            bodySite=self._concepts(entity, Role.ANATOMY),
            note=self._note(entity, Role.FREQUENCY, Role.DURATION),
        )

    def _allergy(self, entity: Entity, status: set[Meaning]) -> Resource:
        denied = Meaning.NEGATED in status
        reactions = self._concepts(entity, Role.PROBLEM)
        return filled(
            # FHIR demands a clinical status, and has none for "not known".
            clinicalStatus=_coded("allergyintolerance-clinical", "inactive" if denied else "active"),
            verificationStatus=_coded("allergyintolerance-verification", "refuted" if denied else "unconfirmed"),
            code=concept(entity, self._left_out),
            note=self._note(entity),
            reaction=reactions and [{"manifestation": reactions}],
        )

    def _observation(self, test: Entity, result: Entity, value: Value) -> Resource:
        if parts := pressures(test, value):
            found: Resource = {
                "component": [
                    {"code": {"coding": [coding(code)]}, "valueQuantity": quantity(part, value.unit)}
                    for code, part in parts
                ]
            }
        else:
            found = amount(value, "value", comparator=True) or {"valueString": string(result.text)}
        # A number does not hold all that the words may, such as the plus of "2+".
        written = [] if "valueString" in found else [{"text": f"result: {string(result.text)}"}]
        return found | filled(
            status="preliminary",
            code=concept(test, self._left_out),
            bodySite=filled(text=words(self._children(test, Role.ANATOMY))),
            note=self._note(test) + written,
        )

    def _children(self, head: Entity, role: Role) -> list[Entity]:
        children = self._details.of([head], role)
        self.ties.update(((head.start, head.end), (child.start, child.end)) for child in children)
        return children

    def _concepts(self, head: Entity, role: Role) -> list[Resource]:
        return [concept(child, self._left_out) for child in self._children(head, role)]

    def _note(self, entity: Entity, *roles: Role) -> list[Resource]:
        """FHIR's statuses are coarser than the attributes, which go along in words, as do details with no field."""
        remarks = [", ".join(f"{name}: {value}" for name, value in self._scheme.status(entity).items())]
        remarks += [f"{role}: {words(children)}" for role in roles if (children := self._children(entity, role))]
        return [{"text": string(remark)} for remark in remarks if remark]


def _coded(system: str, code: str) -> Resource:
    return {"coding": [{"system": _CODE_SYSTEMS + system, "code": code}]}

import pytest

from bioinfuse.shared.cohort import Mapping
from bioinfuse.shared.errors import InputError
from tests.support.cohorts import BUILTIN_DIRECTORY, load_findings, load_heart_mapping, write_lines

PREFIXES = """@prefix : <http://example.org/> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix risk: <https://w3id.org/bioinfuse/risk#> .
:Flu rdfs:subClassOf :Infection . :Gout rdfs:subClassOf :Disease .
:A rdfs:subClassOf :Sign . :B rdfs:subClassOf :Sign . :C rdfs:subClassOf :Sign ."""


def build_mapping(outcome="Flu"):
    values = {name: {"terms": name} for name in "ABC"}
    return Mapping(
        outcome={"column": "y", "positive": "1", "negative": "0", "terms": outcome},
        columns={"x": {"type": "category", "values": values}},
    )


def test_nearest_ancestor_statement_takes_precedence(tmp_path):
    statements = """:Sign risk:raisesRiskOf :Infection ; risk:strength "weak" ; risk:reason "Why." .
    :B risk:lowersRiskOf :Flu . :C risk:neutralFor :Flu . :A risk:lowersRiskOf :Gout ."""
    findings = load_findings(build_mapping(), write_lines(tmp_path / "o.ttl", [PREFIXES, statements]))
    assert [findings.get_finding("x", name).risk for name in "ABC"] == [1, -2, 0]
    assert findings.get_finding("x", "A").reason == "Why."


def test_risks_of_another_outcome_are_not_used(tmp_path):
    findings = load_findings(
        build_mapping("Gout"), write_lines(tmp_path / "o.ttl", [PREFIXES, ":A risk:raisesRiskOf :Flu ."])
    )
    assert findings.get_finding("x", "A").risk == 0
    assert "another outcome" in findings.notes[0]


def test_obo_can_state_risks(tmp_path):
    stanzas = "[Term]\nid: X:1\nname: A\nrelationship: raises_risk_of X:2\n\n[Term]\nid: X:2\nname: flu"
    assert (
        load_findings(build_mapping(), write_lines(tmp_path / "o.obo", ["format-version: 1.2\n", stanzas]))
        .get_finding("x", "A")
        .risk
        == 2
    )


@pytest.mark.parametrize(
    ("statement", "message"),
    [('risk:strength "huge"', "not one of weak"), ("risk:lowersRiskOf :Flu", "opposite statements")],
)
def test_bad_statements_are_refused(tmp_path, statement, message):
    with pytest.raises(InputError, match=f"o.ttl, http://example.org/A: .*{message}"):
        load_findings(
            build_mapping(),
            write_lines(tmp_path / "o.ttl", [PREFIXES, f":A risk:raisesRiskOf :Flu ; {statement} ."]),
        )


def test_heart_ontologies_agree_give_reasons_and_state_no_chest_pain_risk():
    small, extended = (
        load_findings(load_heart_mapping(), BUILTIN_DIRECTORY / f"heart-{n}.ttl")
        for n in ("small", "extended")
    )
    assert [finding.risk for finding in small.list_linked_findings()] == [
        finding.risk for finding in extended.list_linked_findings()
    ]
    assert all(
        finding.reason
        for finding in small.list_linked_findings() + extended.list_linked_findings()
        if finding.risk
    )
    assert not any(finding.risk for finding in extended.columns["cp"].levels.values())
    assert extended.get_finding("ca", "three").risk == 3

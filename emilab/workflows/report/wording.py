"""Findings, assessments and visits as a report's text."""

from collections.abc import Sequence

from emilab.core.asset import SEVERITIES, Assessment
from emilab.core.label import Label, resolve
from emilab.core.snapshot import Snapshot
from emilab.workflows.assets.changes import Finding
from emilab.workflows.assets.ranking import AssetStatus
from emilab.workflows.assets.visits import Reading, day_text
from emilab.workflows.report.blocks import Line, Run, joined, text

_OPEN = {"unlike": "unlike anything labelled", "partial": "only partly labelled", "unjudged": "not judged"}


def finding_name(finding: Finding) -> Line:
    style = "suggested" if finding.basis == "suggested" else "strong" if finding.present else ""
    return text(finding.name(), style)


def found_in(status: AssetStatus) -> Line:
    harmless = status.harmless_text()
    return joined(list(map(finding_name, status.found)), ", ") or text(
        harmless, "suggested" if "suggested" in harmless else ""
    )


def level_of(finding: Finding) -> Line:
    return text(finding.level_text, "suggested" * (finding.basis == "suggested"))


def change_of(finding: Finding) -> Line:
    gone = f"{finding.name()} gone" if finding.change == "gone" else finding.change_text
    return text(gone, "strong" if finding.tier == 0 else "muted" if finding.change == "not compared" else "")


def severity_of(assessment: Assessment) -> Line:
    name = SEVERITIES.get(assessment.severity)
    return text(name, assessment.severity) if name else text("Not assessed", "muted")


def severities(assessments: Sequence[Assessment]) -> Line:
    """Return the experts' severities. Where they differ, all of them."""
    distinct = list(dict.fromkeys(tuple(severity_of(each)) for each in assessments))
    return joined(distinct, " or ") or text("Not assessed", "muted")


def assessment_text(assessment: Assessment) -> Line:
    retest = f" Retest by {day_text(assessment.retest)}." if assessment.retest else ""
    signed = f" {assessment.expert}, {day_text(assessment.when)}"
    return [*severity_of(assessment), Run(f" {assessment.recommendation}{retest}"), Run(signed, "muted")]


def experts_labels(snapshot: Snapshot, reading: Reading) -> list[Label]:
    """Return the signal's labels in force. One accepted in bulk is a model's opinion."""
    labels = [label for label in snapshot.labels_of(reading.info, reading.channel) if label.origin != "bulk"]
    return list(
        dict.fromkeys(label for each in resolve(labels, reading.info.length) for label in each.labels)
    )


def doubted(snapshot: Snapshot, reading: Reading) -> list[str]:
    """Return the ids of the harmless classes that an expert named, but unsurely or against another."""
    stretches = resolve(experts_labels(snapshot, reading), reading.info.length)
    named = {key for each in stretches for key in each.class_ids}
    agreed = {key for each in stretches for key in each.agreed_ids}
    return [key for key in reading.verdict.harmless if key in named - agreed]


def and_possibly(snapshot: Snapshot, line: Line, class_ids: Sequence[str]) -> Line:
    """Return such as "PD, and possibly Exciter"."""
    names = " or ".join(snapshot.classes[key].name for key in class_ids)
    return [*line, *text(names and f"{', and possibly' if line else 'Possibly'} {names}")]


def verdict_text(snapshot: Snapshot, reading: Reading) -> Line:
    """Return what a signal holds: harmful classes with their basis, then the harmless ones."""
    verdict, in_doubt = reading.verdict, doubted(snapshot, reading)
    named = {label.class_id for label in experts_labels(snapshot, reading)}
    bases = dict(verdict.harmful) | {
        key: "labelled" if named else "suggested"
        for key in verdict.harmless
        if key not in in_doubt and (key in named or not named)
    }
    names = [
        text(
            snapshot.classes[key].name + f" ({basis})" * (basis != "labelled"),
            "suggested" * (basis == "suggested"),
        )
        for key, basis in bases.items()
    ]
    found = and_possibly(snapshot, joined(names, ", "), in_doubt)
    return joined([found, text(_OPEN.get(verdict.rest, ""), "muted")], ", ")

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


def asset_title(status: AssetStatus) -> str:
    return " · ".join(filter(None, (status.asset.site, status.asset.title)))


def finding_name(finding: Finding) -> Line:
    style = "suggested" if finding.basis == "suggested" else "strong" if finding.present else ""
    return text(finding.name(), style)


def found_in(status: AssetStatus) -> Line:
    """Return each class once, by its worst finding."""
    names = {tuple(finding_name(each)): 0 for each in status.findings if each.change != "gone"}
    harmless = status.harmless_text()
    return joined(list(names), ", ") or text(harmless, "suggested" if "suggested" in harmless else "")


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


def verdict_text(snapshot: Snapshot, reading: Reading) -> Line:
    """Return what a signal holds: harmful classes with their basis, then the harmless ones that experts agree on."""
    verdict, labels = reading.verdict, experts_labels(snapshot, reading)
    agreed = {key for each in resolve(labels, reading.info.length) for key in each.agreed_ids}
    bases = dict(verdict.harmful) | {
        key: "labelled" if labels else "suggested" for key in verdict.harmless if key in agreed or not labels
    }
    names = [
        text(
            snapshot.classes[key].name + f" ({basis})" * (basis != "labelled"),
            "suggested" * (basis == "suggested"),
        )
        for key, basis in bases.items()
    ]
    return joined([*names, text(_OPEN.get(verdict.rest, ""), "muted")], ", ") or text(
        "harmless, class not agreed", "muted"
    )

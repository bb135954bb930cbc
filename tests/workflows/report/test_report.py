import base64
import io
import re
from dataclasses import replace
from datetime import date
from html.parser import HTMLParser

import numpy as np
import pytest
from matplotlib.image import imread

from emilab.core.asset import Asset
from emilab.core.errors import Cancelled, EmilabError
from emilab.core.progress import Progress
from emilab.core.recording import Details, Recording, Signal
from emilab.learn.results import Scores, Suggestions
from emilab.project import edits
from emilab.project.project import Project
from emilab.simulate.emi import simulate_emi
from emilab.workflows.assets.assessments import assess, last_visit, leading_assessment
from emilab.workflows.report import drawing
from emilab.workflows.report.document import write_report
from emilab.workflows.report.figures import Measurer
from emilab.workflows.report.findings import review
from emilab.workflows.report.model import model_results
from tests.projects import make_label, make_project, noise
from tests.workflows.export.survey import commit_labels, flat, in_unit, make_survey, named


class Page(HTMLParser):
    """`text` is what a reader sees, and `model_text` the part of it that is styled as the model's."""

    def __init__(self, path):
        super().__init__()
        self.tags, self._open, self._parts = [], [], []
        self.feed(path.read_text(encoding="utf-8"))
        self.text, self.model_text = (
            " ".join(" ".join(text for text, is_model in self._parts if is_model or everything).split())
            for everything in (True, False)
        )

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        if tag not in ("meta", "br"):
            self._open.append((tag, dict(attributes).get("class", "")))

    def handle_endtag(self, tag):
        assert self._open.pop()[0] == tag

    def handle_data(self, text):
        if self._open and self._open[-1][0] != "style":
            self._parts.append((text, any("model" in kind for _, kind in self._open)))

    def count(self, label):
        return sum(attributes.get("aria-label") == label for _, attributes in self.tags)


@pytest.fixture
def survey(tmp_path):
    with make_survey(tmp_path / "survey") as project:
        yield project


def page_of(project, **choices):
    out = project.folder.parent / "report.html"
    return Page(write_report(project.snapshot, out, Progress(), replace=True, **choices).path)


def test_the_summary_counts_findings_and_what_is_unreviewed_and_puts_the_worst_first(survey):
    assess(
        survey,
        last_visit(survey.snapshot, Asset("", "T4")),
        "critical",
        "Take it out of service.",
        date(2031, 3, 4).isoformat(),
    )
    assess(survey, last_visit(survey.snapshot, Asset("", "T0")), "none", "", "")
    page = page_of(survey)
    assert "19 recordings, of 6 assets 17 with a finding by an expert 2 not fully reviewed" in page.text
    assert (
        "Reviewed T4 Critical Corona (1) , PD (1) 4 Mar 2031 2 of 2 Take it out of service. T1" in page.text
    )
    assert page.text.index("T5 Not assessed") < page.text.index("T0 No concern")
    for words in ("Arcing or PD experts disagree", "PD unsure", "Corona + PD mixed sources", "confirmed by"):
        assert words in page.text
    assert page.count("Waveform") == page.count("Phase pattern") == 17


def test_only_the_chosen_assets_appear(survey):
    page = page_of(survey, assets=[Asset("", "T1")])
    assert set(re.findall(r"\S+\.wav", page.text)) == {"a2.wav", "a3.wav"}
    with pytest.raises(EmilabError, match="at least one asset"):
        page_of(survey, assets=[])


def test_it_needs_no_other_file_and_users_text_stays_text(tmp_path):
    text = "<i>x</i> & {{ 7*7 }}"
    details = dict.fromkeys(("site", "asset", "point", "sensor", "time"), text)
    recording = in_unit(noise(0, channels=2, name=text, **details), text)
    with make_project(tmp_path / "p", [(recording, text)], expert=text) as project:
        commit_labels(project, make_label(project, named(project)[text], "PD", span=(5, 8), note=text))
        assess(project, last_visit(project.snapshot, Asset(text, text)), "low", text, "")
        page = page_of(project, title=text)
    assert "i" not in {tag for tag, _ in page.tags}
    assert f"“{text}”" in page.text
    links = [value for _, found in page.tags for name, value in found.items() if name in ("href", "src")]
    assert links
    assert all(link.startswith(("#", "data:")) for link in links)


def test_a_label_accepted_in_bulk_is_a_suggestion_and_disputes_nothing(tmp_path):
    with make_project(tmp_path / "p", [(noise(0), None), (noise(1), "Exciter")]) as project:
        infos = project.snapshot.recordings.values()
        commit_labels(
            project, *(make_label(project, info, "Arcing", origin="bulk", expert="bo") for info in infos)
        )
        page = page_of(project)
    assert "0 with a finding by an expert 1 not fully reviewed" in page.text
    assert "Suggestion: Arcing, accepted unseen" in page.model_text
    assert page.text.count("Arcing") == page.model_text.count("Arcing") == 2
    assert "Reviewed by ann Report" in page.text


def test_the_model_is_added_only_on_request_and_never_counts_as_a_finding(tmp_path):
    classes = ["PD", "Random noise"] * 4
    rows = [(simulate_emi(name, seed, duration_s=1), name) for seed, name in enumerate(classes)]
    rows = [
        (replace(item, details=item.details._replace(asset=f"G{n // 2}")), name)
        for n, (item, name) in enumerate(rows)
    ]
    with make_project(tmp_path / "p", rows[:6] + [(item, None) for item, _ in rows[6:]]) as project:
        snapshot = project.snapshot
        scores, suggestions = model_results(snapshot, project.cache, [Scores, Suggestions], Progress())
        plain, full = page_of(project), page_of(project, results=[scores, suggestions])
        assert model_results(snapshot, project.cache, [Scores], Progress(), known=[scores]) == [scores]
        unfinished = replace(scores, folds_done=1)
        (again,) = model_results(snapshot, project.cache, [Scores], Progress(), known=[unfinished])
    assert again.finished
    assert not plain.model_text
    assert "Split by asset Signals and spans tested 6" in full.text
    assert f"Accuracy {scores.accuracy:.0%}" in full.text
    assert full.text.count("Suggestion:") == full.model_text.count("Suggestion:") == 2
    for page in (plain, full):
        assert "3 with a finding by an expert 2 not fully reviewed" in page.text
        assert "All recordings are simulated." in page.text


def test_a_matrix_that_cannot_be_had_says_what_is_needed(tmp_path):
    with (
        make_project(tmp_path / "p", [(noise(0), "PD")]) as project,
        pytest.raises(EmilabError, match="another class"),
    ):
        model_results(project.snapshot, project.cache, [Scores], Progress())


def test_a_trend_joins_only_recordings_made_in_the_same_way(tmp_path):
    same = {"asset": "G1", "point": "Neutral", "sensor": "HFCT", "tuned_hz": 1e6}

    def recording(seed, unit="µV", scale=1.0, **changes):
        about = same | {"time": f"2026-01-{seed + 1:02}"} | changes
        return in_unit(noise(seed, **about), unit, scale), None

    rows = [
        recording(0),
        recording(1, "mV", 0.01),
        recording(2, scale=100.0, time="2026-03-01T10:00:00+02:00"),
    ]
    differences = ({"point": "L1"}, {"sensor": "TEV"}, {"tuned_hz": 2e6}, {"unit": None}, {"time": ""})
    rows += [recording(3 + n, **changes) for n, changes in enumerate(differences)]
    rows += [recording(10, point=""), recording(11, point=""), recording(12, simulated=True)]
    with make_project(tmp_path / "p", rows) as project:
        (trend,) = Measurer(project.snapshot, Progress()).trends(list(project.snapshot.recordings.values()))
        assert page_of(project).count("Pulse rate") == 1
    y = trend.level.y
    levels = [y.low + place * (y.high - y.low) for _, place in trend.level.points]
    uniform_db = 20 * np.log10(1000 / 3**0.5)
    assert (y.title, levels) == (
        "dBµV",
        pytest.approx([uniform_db, uniform_db + 20, uniform_db + 40], abs=0.2),
    )


def test_a_figure_shows_the_pulses_at_their_phase_and_height(tmp_path):
    time_s = np.arange(200_000) / 10e6
    values = 100 * np.sin(2 * np.pi * 50 * time_s) + np.random.default_rng(0).normal(0, 0.3, len(time_s))
    values[[26_000, 126_000]] += [40, -21]
    recording = Recording((Signal("L1", values, "mV"),), 10e6, "line.npy", Details(asset="Pole 1"))
    with make_project(tmp_path / "p", [(recording, "an1")]) as project:
        (finding,) = review(project.snapshot, list(project.snapshot.recordings.values())).findings
        (figure,) = Measurer(project.snapshot, Progress()).figures(finding, None)
    picture = imread(io.BytesIO(base64.b64decode(figure.pattern.picture.split(",")[1])))
    rows, columns = np.nonzero(picture[2::4, 2::4, 3])
    assert (columns + 0.5) * 4 / picture.shape[1] * 360 == pytest.approx([46.8, 226.8], abs=3)
    assert (1 - (rows + 0.5) * 4 / picture.shape[0]) * figure.pattern.y.high == pytest.approx([40, 21], abs=2)
    assert (figure.pattern.y.title, figure.pattern.x.title) == ("mV", "phase, °")
    assert figure.pulses_per_cycle == pytest.approx(2, rel=0.01)
    assert figure.level.decibels == pytest.approx(20 * np.log10(1e5 / 2**0.5), abs=0.05)


def test_examples_are_the_latest_and_strongest_from_different_points(tmp_path):
    made = [("old", "A", 1, 9.0), ("weak", "A", 2, 2.0), ("strong", "A", 2, 5.0), ("other", "B", 2, 1.0)]
    rows = [
        (in_unit(noise(seed, name=name, point=point, time=f"2026-01-0{day}"), "µV", scale), "PD")
        for seed, (name, point, day, scale) in enumerate(made)
    ]
    with make_project(tmp_path / "p", rows) as project:
        few, every = page_of(project), page_of(project, every_figure=True)
    assert re.findall(r"2026 · (\w+) Waveform", few.text) == ["strong", "other"]
    assert "in 4 of 4 recordings, last on 2 Jan 2026, 2 examples shown" in few.text
    assert every.count("Waveform") == 4


def test_odd_and_missing_samples_do_not_stop_it(tmp_path):
    odd = [
        flat(0, name="silent"),
        flat(7, 1, "one sample"),
        in_unit(noise(0), "V", 1e-15),
        noise(1, name="lost"),
    ]
    with make_project(tmp_path / "p", [(recording, "PD") for recording in odd]) as project:
        project.files.delete(named(project)["lost"])
        page = page_of(project, every_figure=True)
    assert "The samples of 1 recording could not be read" in page.text
    assert "4 with a finding" in page.text
    assert page.count("Waveform") == 3
    assert not re.search(r"\b(nan|inf)\b", page.text)


def test_a_cancelled_report_leaves_no_file(survey, tmp_path):
    progress = Progress(lambda *_: progress.cancel())
    with pytest.raises(Cancelled):
        write_report(survey.snapshot, tmp_path / "a.html", progress)
    assert [path.name for path in tmp_path.iterdir()] == ["survey"]


@pytest.mark.parametrize(
    ("high", "unit", "title", "ticks"),
    [
        (4200, "µV", "mV", "0 1 2 3 4"),
        (0.05, "mV", "µV", "0 10 20 30 40 50"),
        (0.7, None, "no unit", "0 0.2 0.4 0.6"),
        (3e-5, "A", "×10⁻⁶ A", "0 10 20 30"),
    ],
)
def test_an_axis_has_round_ticks_in_a_fitting_unit(high, unit, title, ticks):
    axis = drawing.amplitude_axis(0, high, unit)
    assert (axis.title, " ".join(text for _, text in axis.ticks)) == (title, ticks)
    assert axis.place(high) == pytest.approx(1)


def test_an_assessment_is_on_disk_and_belongs_to_one_site(tmp_path):
    with make_project(tmp_path / "p", [(noise(0, asset="T1"), "PD")]) as project:
        assess(
            project,
            last_visit(project.snapshot, Asset("", "T1")),
            "high",
            "Inspect.",
            date(2031, 1, 2).isoformat(),
        )
        project.commit("Site", [edits.set_detail(named(project)["noise-0.wav"].id, "site", "North")])
        assert leading_assessment(project.snapshot, Asset("North", "T1")).recommendation == "Inspect."
        project.add([project.stage(noise(1, site="South", asset="T1"), "south.wav")])
        assert not leading_assessment(project.snapshot, Asset("South", "T1")).severity
        assess(
            project,
            last_visit(project.snapshot, Asset("North", "T1")),
            "high",
            "Inspect soon.",
            date(2031, 1, 2).isoformat(),
        )
        assess(project, last_visit(project.snapshot, Asset("South", "T1")), "low", "", "")
        assert project.undo().text == "Site"
    with Project.open(tmp_path / "p") as project:
        north, south = (
            leading_assessment(project.snapshot, Asset(site, "T1")) for site in ("North", "South")
        )
    assert north[:4] == ("high", "Inspect soon.", date(2031, 1, 2), "ann")
    assert south[:3] == ("low", "", None)

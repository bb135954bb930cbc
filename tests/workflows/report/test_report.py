import base64
import io
import re
from datetime import datetime
from html.parser import HTMLParser

import docx
import numpy as np
import pytest
from PIL import Image

from emilab.core.asset import Asset, Visit
from emilab.core.errors import Cancelled, EmilabError
from emilab.core.progress import Progress
from emilab.core.recording import Details, Recording, Signal
from emilab.core.scan import Scan, Trace
from emilab.project import edits
from emilab.workflows.analysis.detection import PulseSearch
from emilab.workflows.assets.assessments import assess
from emilab.workflows.report import figures
from emilab.workflows.report.cover import Cover, read_logo
from emilab.workflows.report.document import ReportChoices, write_report
from tests.projects import infos_of, make_label, make_project, noise
from tests.visits import JUNE, LENGTH, MARCH, ranked, taken


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self._parts = [], []
        self.feed(re.sub(r"<style>.*?</style>", "", html, flags=re.S))
        self.text = " ".join(" ".join(self._parts).split())
        self.first = self.text.partition("Signature")[0]
        self.pictures = sum(tag == "img" for tag, _ in self.tags)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self._parts.append(data)


def written(project, name="report.html", day="", progress=None, **choices):
    out, ranking = project.folder.parent / name, ranked(project, day=day)
    write_report(project, ranking, ReportChoices(**choices), out, progress or Progress(), replace=True)
    return out


def page_of(project, **choices):
    return Page(written(project, **choices).read_text("utf-8"))


@pytest.fixture
def survey(tmp_path):
    rows = [
        (taken("North/T1", MARCH, 50), "Arcing"),
        (taken("North/T1", JUNE, 70), "Exciter"),
        (taken("South/G1", MARCH, 45), "PD"),
        (taken("South/G1", JUNE, 61), "PD"),
        (taken("South/M1", MARCH, 40), "Corona"),
    ]
    with make_project(tmp_path / "survey", rows) as project:
        assess(
            project, Visit(Asset("South", "G1"), JUNE), "critical", "Take it out of service.", "2031-03-04"
        )
        yield project


def test_page_one_is_the_answer_for_the_latest_visit(survey):
    page = page_of(survey, cover=Cover(client="Riverside Power", summary="G1 has got worse."))
    assert "Client Riverside Power" in page.first and "G1 has got worse." in page.first
    assert re.search(
        r"South · G1 PD 6[01]\.\d dBµV ▲ 16 dB Critical 4 Mar 2031 North · T1 Nothing harmful Arcing gone",
        page.first,
    )
    assert (
        "Corona" not in page.first and "South · M1 2 Mar 2026 Corona" in page.text.partition("Not visited")[2]
    )
    assert "Take it out of service." in page.text
    assert page.text.index("Recordings Asset") < page.text.index("Method and instrument")


def test_an_earlier_visit_knows_nothing_of_later_ones(survey):
    page = page_of(survey, day=MARCH)
    assert "North · T1 Arcing" in page.first and "Jun" not in page.text and "Take it out" not in page.text
    with pytest.raises(EmilabError, match=f"There are visits on {JUNE}, {MARCH}"):
        page_of(survey, day="2026-04-01")


def test_only_the_chosen_assets_and_plots_appear(survey):
    assert "T1" not in (page := page_of(survey, assets=[Asset("South", "G1")])).text
    assert (page.pictures, page_of(survey, plots=set()).pictures) == (2, 0)
    with pytest.raises(EmilabError, match="at least one asset"):
        page_of(survey, assets=[])


def test_the_word_file_says_what_the_page_says(survey):
    document = docx.Document(written(survey, "report.docx"))
    words = " ".join(element.text or "" for element in document.element.body.iter("{*}t")).replace("_", "")
    page = page_of(survey)
    assert words.split() == page.text.split()[2:] and len(document.inline_shapes) == page.pictures
    assert document.paragraphs[0].style.name == "Title"


def test_both_experts_assessments_are_shown(survey):
    survey.expert = "bob"
    assess(survey, Visit(Asset("South", "G1"), JUNE), "low", "Leave it.", "")
    page = page_of(survey)
    assert re.search("(Low or Critical|Critical or Low)", page.first)
    assert "differ" in page.text and "Leave it." in page.text and "Take it out" in page.text


def test_what_both_experts_found_is_a_finding_and_a_glance_clears_nothing(tmp_path):
    rows = [(taken("A/G1", JUNE, 50), "PD"), (taken("A/G2", JUNE, 50), None), (taken("A/G3", JUNE, 50), None)]
    with make_project(tmp_path / "p", rows) as project:
        first, second, third = infos_of(project)
        labels = [
            make_label(project, first, name, span=(0, LENGTH), expert="bob") for name in ("PD", "Exciter")
        ]
        labels += [
            make_label(project, second, "Exciter", span=(0, 1200)),
            make_label(project, third, "Arcing", origin="bulk"),
        ]
        project.commit("Label", map(edits.put_label, labels))
        page = page_of(project)
    assert re.search(r"G1 PD \d", page.first) and "G2 Partly labelled" in page.first
    assert "G3 Arcing (suggested)" in page.first and "2 not fully reviewed" in page.first
    assert (
        "Nothing harmful" not in page.text and len(re.findall("PD ?, and possibly Exciter", page.text)) == 2
    )


def test_page_one_names_a_class_once_and_makes_room_for_the_summary(tmp_path):
    rows = [(taken(f"A/G{number}", JUNE, 70 - number), "PD") for number in range(30)]
    with make_project(tmp_path / "p", [*rows, (noise(0, site="A", asset="G0", time=JUNE), None)]) as project:
        project.commit("", [edits.put_label(make_label(project, infos_of(project)[-1], "PD", origin="bulk"))])
        assess(project, Visit(Asset("A", "G29"), JUNE), "critical", "", "")
        short, long = (page_of(project, cover=Cover(summary="Word " * n), plots=()).first for n in (1, 300))
    assert re.search(r"G0 PD \d", short) and 3 <= long.count("dBµV") < short.count("dBµV") < 30
    assert "among them 1 Critical" in short


def test_a_scan_names_a_rise_in_a_part_of_a_band(survey):
    frequency_hz = np.geomspace(1.5e6, 5e6, 400)
    for day, rise_db in ((MARCH, 0), (JUNE, 15)):
        level = 30.0 + rise_db * (frequency_hz > 3.5e6)
        scan = Scan(
            (Trace("", "peak", "dBµV", frequency_hz, level, 9e3),), day, Details("South", "G1", time=day)
        )
        survey.commit("Scan", edits.put_record(survey.stage_scan(scan, day)))
    assert "up to 15 dB higher from 1.5 MHz to 5 MHz" in page_of(survey, plots=()).text


def test_it_needs_no_other_file_and_users_text_stays_text(tmp_path):
    text = "<i>x</i> & {{ 7*7 }} $\\frac$ \x01"
    recording = noise(0, name=text, **dict.fromkeys(("site", "asset", "point", "sensor"), text))
    recording = Recording(
        (Signal(text, recording.signals[0].stored, text[:-2]),), 24000.0, text, recording.details
    )
    with make_project(tmp_path / "p", [(recording, None)], expert=text) as project:
        project.commit(
            "", [edits.put_label(make_label(project, infos_of(project)[0], "PD", span=(5, 8), note=text))]
        )
        page = page_of(project, cover=Cover(text, text, "", text))
        assert (
            docx.Document(written(project, "r.docx", cover=Cover(text))).paragraphs[0].text[:-1] == text[:-1]
        )
    assert "i" not in {tag for tag, _ in page.tags} and f"“{text}”" in page.text
    links = [value for _, found in page.tags for name, value in found.items() if name in ("href", "src")]
    assert links and all(link.startswith("data:") for link in links)


def test_a_logo_is_made_small_and_anything_else_is_refused(survey, tmp_path):
    Image.new("RGB", (3000, 1000)).save(tmp_path / "logo.jpg")
    logo = read_logo(tmp_path / "logo.jpg")
    assert Image.open(io.BytesIO(base64.b64decode(logo))).size == (600, 200)
    assert page_of(survey, cover=Cover(logo=logo), plots=set()).pictures == 1
    with pytest.raises(EmilabError, match="PNG or JPEG"):
        read_logo(survey.folder / "project.sqlite")


def test_a_figure_shows_the_pulses_at_their_phase_and_height(tmp_path, monkeypatch):
    time_s = np.arange(200_000) / 10e6
    values = 100 * np.sin(2 * np.pi * 50 * time_s) + np.random.default_rng(0).normal(0, 0.3, len(time_s))
    values[[26_000, 126_000]] += [40, -21]
    monkeypatch.setattr(figures, "_png", lambda figure: figure)
    with make_project(
        tmp_path, [(Recording((Signal("L1", values, "mV"),), 10e6, "l", Details()), None)]
    ) as project:
        shown = figures.PlottedSignal(PulseSearch.of(project.snapshot, infos_of(project)[0]), 0, "")
        (image,) = figures.SignalFigure(shown, None).png(Progress()).axes[1].images
    opacity = np.asarray(image.get_array())[..., 3]
    columns, rows = np.nonzero(opacity.T)
    assert (columns + 0.5) / opacity.shape[1] * 360 == pytest.approx([46.8, 226.8], abs=3)
    assert (rows + 0.5) / opacity.shape[0] * image.get_extent()[3] == pytest.approx([0.040, 0.021], abs=0.002)


def test_a_plot_shows_nothing_of_the_one_before(tmp_path):
    rows = [(taken("A/G1", JUNE, 90, unit="A"), None), (taken("A/G2", JUNE, 40), None)]
    with make_project(tmp_path / "p", rows) as project:
        searches = [PulseSearch.of(project.snapshot, info) for info in infos_of(project)]
        pairs = [
            [
                figures.SignalFigure(figures.PlottedSignal(searches[n], 0, "", [(5, 9000)][n:]), None)
                for n in (0, 1)
            ],
            [
                figures.ScanFigure(
                    [("a", np.array([1e6, top]), np.array([1, top / 1e6]))], [(2e6, True)], "dB"
                )
                for top in (9e7, 3e6)
            ],
            [
                figures.TrendFigure(
                    {name: figures.TrendLine(days, (1.0, high), *[(False, False)] * 3) for name in names},
                    "dB",
                )
                for names, high, days in (
                    ("ab", 80, (datetime(2020, 1, 1), datetime(2026, 1, 1))),
                    ("a", 2, (datetime(2025, 1, 1), datetime(2025, 1, 2))),
                )
            ],
        ]
        for first, second in pairs:
            alone = second.png(Progress())
            assert first.png(Progress()) != alone == second.png(Progress())
            figures._kept_figure.cache_clear()
            assert second.png(Progress()) == alone


def test_odd_and_missing_samples_do_not_stop_it(tmp_path):
    odd = [np.zeros(900), np.array([7.0]), noise(0).signals[0].values * 1e-15, noise(1).signals[0].values]
    rows = [
        (Recording((Signal("", values, "V"),), 24000.0, f"r{n}", Details(asset=f"T{n}")), "PD")
        for n, values in enumerate(odd)
    ]
    with make_project(tmp_path / "p", rows) as project:
        project.files.delete(infos_of(project)[3])
        page = page_of(project)
    assert "samples of r3 are missing" in page.text and page.pictures == 3
    assert not re.search(r"\b(nan|inf)\b", page.text)


def test_a_cancelled_report_leaves_no_file(survey, tmp_path):
    progress = Progress(lambda *_: progress.cancel())
    with pytest.raises(Cancelled):
        written(survey, progress=progress)
    assert [path.name for path in tmp_path.iterdir()] == ["survey"]


def test_a_matrix_that_cannot_be_had_says_what_is_needed(tmp_path):
    with (
        make_project(tmp_path / "p", [(noise(0), "PD")]) as project,
        pytest.raises(EmilabError, match="no confusion"),
    ):
        page_of(project, matrix=True)

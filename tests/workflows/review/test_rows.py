import pytest

from emilab.workflows.review import details
from emilab.workflows.review.filtering import Filter, matching
from emilab.workflows.review.rows import RowNames, shortened, telling_part, tree_rows
from emilab.workflows.review.state import Review
from tests.projects import infos_of, make_project, noise


@pytest.fixture
def project(tmp_path):
    made = [
        noise(0, name="raw/2025-10-14/G2/8MHz.wav", asset="G2", time="2025-10-14", tuned_hz=8e6),
        noise(1, name="raw/G10/2026-03-01_1400.wav", asset="G10", time="2026-03-01T14:00:00"),
        noise(2, name="raw/G2/retake.wav", asset="G2", time="2026-03-31T23:59:00"),
        noise(3, name="raw/loose/2.wav"),
    ]
    with make_project(tmp_path, [(each, None) for each in made]) as project:
        yield project


def test_names_leave_out_what_all_share_and_what_the_details_repeat(project):
    infos = infos_of(project)
    assert [*map(RowNames(infos).of, infos)] == [
        ["G2", "2025-10-14", "8 MHz"],
        ["G10", "2026-03-01", "14:00"],
        ["G2", "2026-03-31", "23:59", "retake"],
        ["loose", "2"],
    ]
    assert RowNames(infos).of(infos[0], less_visit=True) == ["8 MHz"]


def test_a_short_name_keeps_what_differs_from_the_rows_around_it():
    *_, two, one = shortened(["G1", "May", "8 MHz", "a"], [["G1", "May", "2 MHz", "a"]], "G1")
    assert (two, one) == (["G1", "8 MHz"], ["8 MHz"])


def test_the_tree_follows_a_change_of_visit_and_folds(project):
    review, infos = Review(project), infos_of(project)
    review.arrange(tree=True)
    details.set_details(project, infos[2:3], details.parse_details({"visit": "2025-10-14"}))
    review.follow_project()
    rows = tree_rows(review.queue.by_visit, {("", "G10")})
    shown = [
        review.queue.infos[row].name[-8:] if isinstance(row, str) else (row.text, row.recordings)
        for row in rows
    ]
    assert shown == [
        *(("No asset named", 1), ("No date", 1), "se/2.wav"),
        *(("G2", 2), ("2025-10-14", 2), "8MHz.wav", "take.wav"),
        ("G10", 1),
    ]


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("2026-03..2026-03", [1, 2]),
        ("2025..2026-3-1", [0, 1]),
        ("from:2026-03-02", [2]),
        ("to:2025", [0]),
        ("..2026-03-31 g2", [0, 2]),
        ("time:2026/03/01T15..", [2]),
        ("from:2025-10-14T09 to:2025-10-14", [0]),
        ("2026-03-01", [1]),
        ("from:soon", []),
    ],
)
def test_search_by_dates(project, text, rows):
    assert matching(project.snapshot, Filter(text)) == [infos_of(project)[row].id for row in rows]


def test_a_long_name_keeps_what_its_neighbours_lack():
    names = [f"PRPS_20151214_{time}_DU0_CH2" for time in ("0930", "0931", "1002")]
    assert telling_part(names[1], names[::2]) == "…_0931…"
    assert telling_part(names[0], []) == telling_part(names[0], names[:1]) == names[0]


@pytest.mark.parametrize(
    ("layout", "text"), [("prps", "25 cycles of 160 phase bins"), ("pulse set", "pulse set at 8 kS/s")]
)
def test_sequences_and_pulse_sets_are_not_described_as_a_stretch_of_time(project, layout, text):
    info = infos_of(project)[3]
    about = info.details._replace(layout=layout, mains_hz=50.0)
    assert details.describe(info._replace(rate_hz=8000.0, length=4000, details=about)) == text

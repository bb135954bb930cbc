import pytest

from emilab.core.recording import Span
from emilab.learn.results import SignalRef
from emilab.project import edits
from emilab.workflows.review import classes, details
from emilab.workflows.review.changes import NothingToDo
from emilab.workflows.review.filtering import Filter, matching
from emilab.workflows.review.state import Review
from emilab.workflows.review.visible import Tally
from tests.projects import class_named, infos_of, label_names, make_label, make_project, noise


@pytest.fixture
def review(tmp_path):
    rows = [
        (noise(0, name="a10", asset="T2", tuned_hz=1.2e6), None),
        (noise(1, name="a9", asset="T1", note="Near the Bushing"), "PD"),
        (noise(2, channels=3, name="b", reference_channel=0), None),
        (noise(3, name="A1", asset="T10"), None),
    ]
    with make_project(tmp_path, rows) as project:
        yield Review(project)


def give(review, name, **options):
    return review.assign(class_named(review.project, name).id, **options)


def names(review):
    return [review.queue.infos[each].name for each in review.queue.ids]


def states(review, channel=0):
    return [(*each.span, each.state) for each in review.project.snapshot.stretches(review.info, channel)]


def by_bob(review, name, **fields):
    label = make_label(review.project, review.info, name, expert="bob", **fields)
    review.project.commit("Bob", [edits.put_label(label)], undoable=False)


def test_a_key_moves_on_to_the_next_unlabelled_and_wraps_round(review):
    review.step(2)
    visited = []
    for _ in range(3):
        visited.append(review.info.name)
        give(review, "Corona")
    assert visited == ["b", "A1", "a10"]
    assert label_names(review.project) == [["Corona"], ["PD"], ["Corona", "Corona"], ["Corona"]]


def test_a_voltage_reference_takes_no_label(review):
    review.select(SignalRef(infos_of(review.project)[2].id, 0))
    with pytest.raises(NothingToDo, match="reference"):
        give(review, "PD", one_signal=True)


def test_relabelling_keeps_the_note_and_the_same_class_keeps_a_confirmation(review):
    review.step(1)
    review.set_note("seen at the outage")
    review.set_certainty("confirmed")
    give(review, "PD", one_signal=True)
    assert review.shown().certainty == "confirmed"
    give(review, "Arcing", one_signal=True)
    assert (review.shown().certainty, review.shown().note) == ("sure", "seen at the outage")
    assert label_names(review.project)[1] == ["Arcing"]


def test_a_note_without_a_label_goes_to_the_recording(review):
    review.set_note("ask Bob")
    review.set_note("ask Cy")
    review.go_to(review.queue.ids[0], review.queue.ids)
    review.step(1)
    assert [info.details.note for info in infos_of(review.project)] == ["ask Cy", "Near the Bushing", "", ""]


def test_a_label_takes_over_the_note_and_doubt_that_came_before_its_span(review):
    review.step(1)
    review.narrow(span=Span(1, 5))
    review.set_note("faint")
    review.toggle_unsure()
    review.narrow(span=Span(1, 9))
    give(review, "Corona")
    (label,) = review.plan().own
    assert (label.note, label.certainty, review.info.details.note) == ("faint", "unsure", "Near the Bushing")


def test_a_key_never_reaches_rows_that_a_filter_has_hidden(review):
    review.go_to(review.queue.ids[0], review.queue.ids)
    review.arrange(wanted=Filter("a1"))
    give(review, "Corona")
    assert label_names(review.project) == [["Corona"], ["PD"], [], []]


def test_an_old_settlement_does_not_overrule_a_new_opinion_unseen(review):
    review.step(1)
    by_bob(review, "Corona")
    give(review, "PD", one_signal=True)
    by_bob(review, "Arcing", span=(0, 4000))
    review.blind = True
    give(review, "PD", one_signal=True)
    assert states(review) == [(0, 4000, "disputed")]


def test_a_label_edited_while_its_class_is_merged_returns_on_separating(review):
    project = review.project
    classes.merge_classes(project, class_named(project, "PD"), class_named(project, "Corona"))
    review.step(1)
    review.set_note("edited")
    classes.separate_class(project, class_named(project, "PD"))
    assert label_names(project)[1] == ["PD"] and review.shown().note == "edited"


def test_a_second_source_on_a_span_mixes_with_the_label_beneath(review):
    review.step(1)
    review.narrow(span=Span(100, 200))
    review.set_mixed(True)
    give(review, "Corona")
    assert states(review) == [(0, 100, "agreed"), (100, 200, "mixed"), (200, 4000, "agreed")]


def test_a_plain_key_ends_a_mix(review):
    review.set_mixed(True)
    for name in ("PD", "Corona", "Exciter"):
        give(review, name)
    assert states(review) == [(0, 4000, "mixed")]
    review.set_mixed(False)
    give(review, "PD")
    assert label_names(review.project)[0] == ["PD"]


def test_a_resized_span_keeps_its_label_and_undo_brings_the_old_one_back(review):
    review.narrow(span=Span(10, 13))
    give(review, "PD")
    (label,) = review.plan().own
    review.resize_label(label.id, Span(5, 50))
    assert review.plan().own == [label._replace(start=5, stop=50)]
    review.undo()
    assert review.plan().own == [label]


def test_settling_keeps_both_opinions_and_deleting_it_reopens_the_dispute(review):
    review.step(1)
    by_bob(review, "Corona")
    give(review, "Arcing", one_signal=True)
    assert states(review) == [(0, 4000, "agreed")]
    assert label_names(review.project)[1] == ["Arcing", "Corona", "PD"]
    review.clear()
    assert states(review) == [(0, 4000, "disputed")]


def test_only_the_disputed_span_is_settled(review):
    review.step(1)
    by_bob(review, "Corona", span=(100, 200))
    give(review, "Corona", one_signal=True)
    stretches = review.project.snapshot.stretches(review.info, 0)
    corona, pd = (class_named(review.project, name).id for name in ("Corona", "PD"))
    assert [(each.state, *each.class_ids) for each in stretches] == [
        ("agreed", pd),
        ("agreed", corona),
        ("agreed", pd),
    ]


def test_blind_labels_neither_see_nor_settle_others(review):
    by_bob(review, "Corona")
    review.blind = True
    assert review.visible.state(review.info) == "unlabelled" and Tally().count(review.visible) == 1
    assert matching(review.visible, Filter("corona")) == []
    for name in ("PD", "Arcing"):
        give(review, name, one_signal=True)
    assert states(review) == [(0, 4000, "disputed")]


def test_labels_rest_under_the_other_profile_and_return(review):
    tally, labelled = Tally(), infos_of(review.project)[1:2]
    counts = [tally.count(review.visible)]
    for profile in ("line", "emi"):
        details.set_details(review.project, labelled, {"profile": profile})
        labelled = infos_of(review.project)[1:2]
        counts.append(tally.count(review.visible))
    assert counts == [1, 0, 1]


def test_a_labelled_row_stays_in_the_unlabelled_list_and_new_ones_join_its_end(review):
    review.arrange(wanted=Filter(state="unlabelled"), order=("name", False))
    give(review, "PD")
    review.project.add([review.project.stage(noise(9, name="0"), "0")])
    review.follow_project()
    assert names(review) == ["A1", "a10", "b", "0"]


def test_a_better_order_leaves_the_rows_in_view(review):
    review.queue.improve(review.queue.ids[::-1], 2)
    assert names(review) == ["a10", "a9", "A1", "b"]


@pytest.mark.parametrize(
    ("order", "expected"), [("name", "A1 a9 a10 b"), ("asset", "a9 a10 A1 b"), ("label", "a9 a10 b A1")]
)
def test_orders(review, order, expected):
    review.arrange(order=(order, False))
    assert names(review) == expected.split()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("bushing NEAR", "a9"),
        ("asset:t1", "a9 A1"),
        ("1.2MHz", "a10"),
        ("pd ann", "a9"),
        ("%", ""),
        ('asset:"t1"', "a9"),
        ('"the bush', "a9"),
    ],
)
def test_search(review, text, expected):
    review.arrange(wanted=Filter(text))
    assert names(review) == expected.split()


def test_a_key_fills_the_signals_that_were_not_labelled_apart(review):
    review.step(2)
    give(review, "PD", one_signal=True)
    give(review, "Random noise")
    assert label_names(review.project)[2] == ["PD", "Random noise"]


def test_after_a_removal_the_next_recording_is_shown(review):
    review.go_to(review.queue.ids[1], review.queue.ids[:2])
    details.set_removed(review.project, review.selected_infos, True)
    review.follow_project()
    assert review.info.name == "b"


def opinions(review):
    own = sorted(review.plan().own, key=lambda label: label.channel)
    return [(review.project.snapshot.classes[each.class_id].name, each.certainty, each.note) for each in own]


def test_doubt_and_notes_go_to_the_signal_in_view(review):
    review.step(2)
    give(review, "PD", one_signal=True)
    review.step_channel(1)
    review.toggle_unsure()
    review.set_note("faint")
    give(review, "Corona", one_signal=True)
    assert opinions(review) == [("PD", "sure", ""), ("Corona", "unsure", "faint")]
    review.step_channel(-1)
    review.set_certainty("confirmed")
    assert opinions(review) == [("PD", "confirmed", ""), ("Corona", "unsure", "faint")]
    review.clear(one_signal=True)
    assert opinions(review) == [("Corona", "unsure", "faint")]


def test_doubt_just_marked_goes_with_a_new_class_but_not_to_another_place(review):
    review.step(1)
    review.toggle_unsure()
    give(review, "Corona", one_signal=True)
    assert opinions(review) == [("Corona", "unsure", "")]
    review.narrow(span=Span(0, 100))
    review.toggle_unsure()
    review.narrow(span=None)
    give(review, "Corona", one_signal=True)
    assert opinions(review) == [("Corona", "sure", "")]


def test_a_key_settles_only_the_dispute_in_view(review):
    review.step(2)
    give(review, "PD", one_signal=True)
    by_bob(review, "Arcing", channel=1)
    review.step_channel(1)
    give(review, "Corona")
    review.go_to(infos_of(review.project)[2].id)
    assert [states(review, channel)[0][2] for channel in (1, 2)] == ["disputed", "agreed"]
    by_bob(review, "Exciter", channel=2)
    assert give(review, "Arcing").startswith(f"Settle b, {review.info.signals[1].name} as")
    assert (review.info.name, review.place.channel) == ("b", 2)
    assert [states(review, channel)[0][2] for channel in (1, 2)] == ["agreed", "disputed"]

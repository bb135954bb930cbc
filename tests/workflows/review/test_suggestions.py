"""What the window says of suggestions, and what keys make of them."""

from types import SimpleNamespace

import numpy as np
import pytest

from emilab.core.source import Source
from emilab.learn.results import Answers
from emilab.project import edits
from emilab.workflows.review.changes import NothingToDo, WouldReplace
from emilab.workflows.review.filtering import Filter, matching
from emilab.workflows.review.offer import offer_of
from emilab.workflows.review.rows import label_text, suggestion_text
from emilab.workflows.review.state import Review
from emilab.workflows.review.visible import drawn_by_lot
from tests.projects import class_named, infos_of, label_names, make_label, make_project, noise
from tests.workflows.review.test_review import give, states

NAMES = ["Exciter", "PD", "Corona"]
EXCITER, PD, BOTH = (0.9, 0.02, 0.01), (0.05, 0.8, 0.01), (0.97, 0.88, 0.01)


@pytest.fixture
def review(tmp_path):
    rows = [(noise(0, name="one"), None), (noise(1, channels=3, name="three"), None)]
    with make_project(tmp_path, rows + [(noise(seed), None) for seed in range(2, 22)]) as project:
        yield Review(project)


def suggest(review, *by_channel, unlike=False):
    """Every recording gets the same probabilities."""
    classes, shares = [class_named(review.project, name) for name in NAMES], np.array(by_channel)
    spans = np.full((*shares.shape, 2), -1)
    answers = Answers(shares, shares > 0.5, np.full(len(shares), unlike), shares[:, 1:].max(axis=1), spans)
    found = [answers.suggestion(row, classes) for row in range(len(shares))]
    review.suggestions = {"emi": SimpleNamespace(of=lambda _, channel: found[channel % len(found)])}


def row(review, number):
    info = infos_of(review.project)[number]
    return label_text(review.visible, info), *suggestion_text(review.visible, info)[::2]


def labels(review, info):
    return review.project.snapshot.labels[info.id]


def drawn(review):
    review.hides_by_lot = True
    review.go_to(next(filter(drawn_by_lot, review.queue.ids)))
    return review.info


def test_enter_accepts_the_whole_set(review):
    suggest(review, BOTH)
    assert row(review, 0) == ("", "PD + Exciter? 88%", True)
    assert review.accept() == "Accept PD + Exciter for one"
    review.step(-1)
    assert row(review, 0) == ("PD + Exciter", "agrees", False) and states(review) == [(0, 4000, "mixed")]


@pytest.mark.parametrize("expert", ["ann", "bob"])
def test_enter_asks_before_it_replaces_or_overrules_a_mixed_label(review, expert):
    project, info = review.project, review.info
    given = [make_label(project, info, name, span=(0, 4000), expert=expert) for name in ("PD", "Exciter")]
    if expert == "bob":
        given.append(make_label(project, info, "Corona"))
    project.commit("Mix", map(edits.put_label, given))
    suggest(review, EXCITER)
    with pytest.raises(WouldReplace, match=r"in place of PD \+ Exciter") as asked:
        review.accept()
    assert set(labels(review, info)) == set(given)
    asked.value.go_ahead()
    assert row(review, 0)[0] == "Exciter"


@pytest.mark.parametrize(("key", "settled"), [("Exciter", "PD + Exciter"), ("PD", "PD")])
def test_a_class_that_both_experts_found_is_agreed_and_outlasts_a_settlement(review, key, settled):
    project, info = review.project, review.info
    mixed = [make_label(project, info, name, span=(0, 4000), expert="bob") for name in ("PD", "Exciter")]
    project.commit("Both", map(edits.put_label, [*mixed, make_label(project, info, "PD")]))
    assert row(review, 0)[0] == "PD; disputed: Exciter"
    assert give(review, key) == f"Settle one as {settled}"
    assert row(review, 0)[0] == settled and len(labels(review, info)) > 3


def test_a_capture_opens_on_its_worst_phase_and_its_row_names_it(review):
    suggest(review, EXCITER, EXCITER, PD)
    review.step(1)
    worst = review.info.signals[2].name
    assert review.selection.channel == 2 and row(review, 1)[1:] == (f"{worst}: PD? 80%", True)
    review.accept()
    assert row(review, 1) == (f"{worst}: PD", "agrees", False)


def test_a_row_agrees_only_if_every_phase_does_and_none_is_unlike(review):
    review.step(1)
    give(review, "PD")
    suggest(review, PD, EXCITER, EXCITER)
    assert row(review, 1)[1].endswith(": Exciter? 90%")
    suggest(review, PD, unlike=True)
    assert row(review, 1) == ("PD", "PD? unlike", True)


def test_the_lot_draws_one_in_five():
    assert sum(drawn_by_lot(f"{number:032x}") for number in range(10_000)) == pytest.approx(2000, abs=120)


def test_a_drawn_recording_gives_nothing_away_until_it_is_labelled(review):
    suggest(review, PD)
    info = drawn(review)
    assert review.suggestion() is None and not review.offered()
    assert suggestion_text(review.visible, info)[::2] == ("suggestion hidden", False)
    assert info.id not in matching(review.visible, Filter("suggested:pd"))
    with pytest.raises(NothingToDo, match="by lot"):
        review.accept()
    review.go_to(info.id, review.queue.ids)
    review.accept()
    review.go_to(info.id)
    assert info.id not in review.project.snapshot.labels
    review.set_mixed(True)
    for name in ("Corona", "Exciter"):
        give(review, name)
    assert [label.independent for label in labels(review, info)] == [True, True]
    review.set_mixed(False)
    assert review.suggestion().probability == 0.8


def test_a_label_is_independent_only_if_its_suggestion_was_never_in_view(review):
    first = review.info
    give(review, "PD")
    suggest(review, PD)
    review.go_to(first.id)
    review.accept()
    assert [label.independent for label in labels(review, first)] == [True]
    review.go_to(first.id)
    give(review, "Corona")
    assert [label.suggestion_seen for label in labels(review, first)] == [True]

    info = drawn(review)
    give(review, "Corona", one_signal=True)
    review.note_seen(info)
    review.undo()
    give(review, "PD")
    assert review.visible.suggestion(info, 0) and not any(label.independent for label in labels(review, info))


@pytest.mark.parametrize(
    ("text", "count"),
    [("suggested:PD", 22), ('suggested:"minor pd"', 0), ("suggested:harmful", 22), ("suggested:cor", 0)],
)
def test_search_by_suggested_class(review, text, count):
    suggest(review, BOTH)
    assert len(matching(review.visible, Filter(text))) == count and not any(label_names(review.project))


def test_enter_gives_a_source_one_class_or_none(review):
    review.narrow(source=Source("one", review.info.id, 0, (5, 9), "", ""))
    for probabilities, offered in ((BOTH, []), (PD, ["PD"])):
        suggest(review, probabilities)
        review.source_suggestions = {"one": review.visible.suggestion(review.info, 0)}
        assert review.offered() == offered
    assert review.accept() == "Accept PD for a source in one"


def test_the_offer_names_each_signal_and_warns_of_a_fault_on_one_that_is_not_shown(review):
    suggest(review, EXCITER, EXCITER, PD)
    review.step(1)
    review.choose_channel(0)
    first, second, third = (signal.name for signal in review.info.signals)
    offer = offer_of(review, set())
    assert offer.text == f"Enter: accept {first}, {second}: Exciter; {third}: PD" and offer.alarming


def test_the_offer_warns_of_an_unlike_signal_that_is_not_shown(review):
    suggest(review, EXCITER)
    usual = review.visible.suggestion(review.info, 0)
    review.suggestions = {"emi": SimpleNamespace(of=lambda _, channel: usual._replace(unlike=channel == 2))}
    review.step(1)
    review.choose_channel(0)
    offer = offer_of(review, set())
    assert offer.text == f"{review.info.signals[2].name}: unlike anything labelled"
    assert offer.alarming and not offer.possible


def test_enter_does_not_accept_a_sources_suggestion_that_has_just_changed(review):
    review.narrow(source=Source("one", review.info.id, 0, (5, 9), "", ""))
    for probabilities in (PD, EXCITER):
        suggest(review, probabilities)
        review.take_source_suggestions({"one": review.visible.suggestion(review.info, 0)})
    with pytest.raises(NothingToDo, match="just changed"):
        review.accept()


def test_likely_harm_of_no_one_class_never_reads_as_harmless(review):
    suggest(review, EXCITER)
    found = review.visible.suggestion(review.info, 0)._replace(harmful_probability=0.6)
    review.suggestions = {"emi": SimpleNamespace(of=lambda *_: found)}
    assert offer_of(review, set()).alarming
    review.assign(class_named(review.project, "Exciter").id)
    assert row(review, 0) == ("Exciter", "harmful? 60%", True)

import pytest

from emilab.core.source import Source
from emilab.project import edits
from emilab.workflows.review.changes import NothingToDo
from emilab.workflows.review.rows import label_text
from emilab.workflows.review.state import Review
from tests.projects import infos_of, make_label, make_project, noise
from tests.workflows.review.test_review import give

A_BOX = object()


@pytest.fixture
def review(tmp_path):
    """The first of two sources is selected."""
    with make_project(tmp_path, [(noise(0, name="a"), None), (noise(1, name="b"), None)]) as project:
        made = Review(project)
        made.sources = [source(made, "first", 10, 20, 30), source(made, "second", 15, 25)]
        made.narrow(source=made.sources[0])
        yield made


def source(review, name, *samples):
    return Source(name, infos_of(review.project)[0].id, 0, samples, "", "")


def standing(review):
    info = infos_of(review.project)[0]
    return label_text(review.visible, info), [
        each.state for each in review.project.snapshot.stretches(info, 0)
    ]


def reselect(review, name):
    review.go_to(infos_of(review.project)[0].id)
    review.narrow(source=review.project.snapshot.sources[name])


def test_boxed_pulses_are_labelled_and_never_their_recording(review):
    review.narrow(source=source(review, "boxed", 10, 20), box=A_BOX)
    give(review, "Exciter")
    assert standing(review) == ("Partly: Exciter", ["partial"]) and review.labelled_count == 0
    assert review.info.name == "a" and review.project.snapshot.sources["boxed"].samples == (10, 20)
    review.undo()
    assert review.selection.box is A_BOX
    review.narrow(source=None)
    with pytest.raises(NothingToDo, match="box"):
        give(review, "Exciter")


def test_the_last_source_completes_the_signal_and_undo_returns_to_it(review):
    give(review, "Exciter")
    assert review.selection.source.id == "second"
    give(review, "PD")
    assert standing(review) == ("PD + Exciter", ["mixed"])
    assert (review.info.name, review.labelled_count) == ("b", 1)
    review.undo()
    assert standing(review) == ("Partly: Exciter", ["partial"]) and review.selection.source.id == "second"
    assert list(review.project.snapshot.sources) == ["first"]


def test_the_signal_follows_later_changes_to_its_sources(review):
    for name in ("Exciter", "PD"):
        give(review, name)
    reselect(review, "first")
    give(review, "PD")
    assert standing(review) == ("PD", ["agreed"])
    for name in ("first", "second"):
        reselect(review, name)
        review.set_certainty("unsure")
    assert standing(review) == ("Unsure: PD", ["unsure"])
    review.clear()
    assert standing(review) == ("Partly: PD", ["partial"])


def test_a_source_adds_its_class_to_the_label_of_the_signal(review):
    review.project.commit(
        "Label", [edits.put_label(make_label(review.project, review.info, "Process noise"))]
    )
    for name in ("PD", "PD"):
        give(review, name)
    assert standing(review) == ("PD + Process noise", ["mixed"])


def test_a_key_settles_a_disputed_source(review):
    for name in ("Exciter", "PD"):
        give(review, name)
    reselect(review, "second")
    other = make_label(review.project, review.info, "Corona", expert="bob", source_id="second")
    review.project.commit("Bob", [edits.put_label(other)])
    assert standing(review) == ("Exciter; disputed: Corona or PD", ["disputed"])
    assert give(review, "Corona") == "Settle a source in a as Corona"
    assert standing(review) == ("Corona + Exciter", ["mixed"])

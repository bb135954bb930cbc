from hypothesis import given, settings
from hypothesis import strategies as st

from emilab.core.label import Label, resolve

LENGTH = 12


def label(expert, class_id, span=(None, None), id=None, **fields):
    return Label(id or f"{expert}{class_id}{span}", "r", 0, class_id, *span, expert, "")._replace(**fields)


def outline(*labels):
    return [(*stretch.span, stretch.state, "".join(stretch.class_ids)) for stretch in resolve(labels, LENGTH)]


def test_a_span_overrides_the_same_experts_whole_label():
    assert outline(label("ann", "a"), label("ann", "b", (3, 5))) == [
        (0, 3, "agreed", "a"),
        (3, 5, "agreed", "b"),
        (5, 12, "agreed", "a"),
    ]


def test_overlapping_spans_are_mixed_where_they_overlap():
    assert outline(label("ann", "a", (0, 6)), label("ann", "b", (4, 8))) == [
        (0, 4, "agreed", "a"),
        (4, 6, "mixed", "ab"),
        (6, 8, "agreed", "b"),
    ]


def test_clocks_never_decide():
    early, late = {"when": "2020-01-01T00:00:00+00:00"}, {"when": "2030-01-01T00:00:00+00:00"}
    for second_expert in ("ann", "bob"):
        assert outline(label("ann", "a", **early), label(second_expert, "b", **late)) == [
            (0, 12, "disputed", "ab")
        ]


def test_a_settlement_holds_until_someone_new_differs():
    settled = [label("ann", "a", id="first"), label("bob", "b"), label("cy", "b", settles=("first",))]
    assert outline(*settled) == [(0, 12, "agreed", "b")]
    assert outline(*settled, label("di", "a")) == [(0, 12, "disputed", "ab")]


def test_opposite_settlements_are_a_dispute_again():
    firsts = [label("ann", "a", id="1"), label("bob", "b", id="2")]
    settlements = [label("ann", "a", settles=("2",)), label("bob", "b", settles=("1",))]
    assert outline(*firsts, *settlements) == [(0, 12, "disputed", "ab")]


def state_at(labels, sample):
    """The rule for one sample, expert by expert."""
    opinions = []
    for expert in {item.expert for item in labels}:
        own = [item for item in labels if item.expert == expert]
        spans = [item for item in own if item.start is not None and item.start <= sample < item.stop]
        opinions += [spans] if spans else [[item] for item in own if item.start is None]
    answers = {frozenset(item.class_id for item in opinion) for opinion in opinions}
    if len(answers) != 1:
        return "disputed" if answers else None
    if len(answers.pop()) > 1:
        return "mixed"
    return (
        "unsure" if all(item.certainty == "unsure" for opinion in opinions for item in opinion) else "agreed"
    )


spans = st.just((None, None)) | st.lists(st.integers(0, LENGTH), min_size=2, max_size=2, unique=True).map(
    sorted
)
certainties = st.sampled_from(["sure", "unsure"])
labels = st.builds(
    label, st.sampled_from(["ann", "bob"]), st.sampled_from("ab"), spans, certainty=certainties
)


@settings(max_examples=200)
@given(st.lists(labels, max_size=5))
def test_stretches_agree_with_the_rule_at_every_sample(labels):
    found = [None] * LENGTH
    for stretch in resolve(labels, LENGTH):
        found[slice(*stretch.span)] = [stretch.state] * (stretch.span.stop - stretch.span.start)
    assert found == [state_at(labels, sample) for sample in range(LENGTH)]


def test_experts_agree_class_by_class():
    both = [label("ann", "a", (0, LENGTH)), label("ann", "b", (0, LENGTH))]
    (stretch,) = resolve([*both, label("bob", "a")], LENGTH)
    assert (stretch.state, stretch.class_ids, stretch.agreed_ids) == ("disputed", ("a", "b"), ("a",))


def test_a_labelled_source_says_nothing_of_the_others():
    source = label("ann", "a", source_id="s")
    (alone,) = resolve([source], LENGTH)
    assert (alone.state, alone.agreed_ids) == ("partial", ("a",))
    (with_whole,) = resolve([source, label("ann", "b")], LENGTH)
    assert (with_whole.state, with_whole.agreed_ids) == ("mixed", ("a", "b"))
    (contested,) = resolve([source, label("bob", "b", source_id="s")], LENGTH)
    assert (contested.state, contested.agreed_ids) == ("disputed", ())

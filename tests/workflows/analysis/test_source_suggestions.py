import pytest

from emilab.learn.results import FoundClass, Suggestion
from emilab.workflows.analysis.source_suggestions import with_one_cause

FAULTS, CLASSES = ("arcing", "pd"), ("arcing", "pd", "exciter", "noise")


def said(unlike=False, **shares):
    found = tuple(FoundClass(name, shares[name], name in FAULTS) for name in CLASSES if name in shares)
    harm = max(shares.get(name, 0) for name in FAULTS)
    return Suggestion(dict.fromkeys(CLASSES, 0.0) | shares, found, harm, unlike)


EXCITER, PD, REMNANTS = said(arcing=0.8, exciter=0.9), said(pd=0.9, noise=0.95), said(arcing=0.7, noise=0.9)


def test_what_the_background_shows_too_is_not_the_sources_class():
    exciter, discharge = with_one_cause({0: EXCITER, 1: PD}, REMNANTS).values()
    assert exciter.class_ids == ("exciter",) and exciter.is_cleared
    assert exciter.probabilities["arcing"] == pytest.approx(0.1)
    assert discharge.class_ids == ("pd",) and discharge.harmful_probability == 0.9


@pytest.mark.parametrize(
    ("alone", "background"),
    [
        pytest.param([EXCITER], REMNANTS, id="no other source"),
        pytest.param([EXCITER, EXCITER], REMNANTS, id="no other source has a fault"),
        pytest.param([EXCITER, PD], said(noise=0.9), id="the fault came with the pulses"),
        pytest.param([EXCITER, PD], said(arcing=0.8, exciter=0.8), id="the pulses added nothing"),
        pytest.param([EXCITER._replace(unlike=True), PD], REMNANTS, id="unlike"),
    ],
)
def test_a_fault_that_nothing_else_explains_stays(alone, background):
    assert with_one_cause(dict(enumerate(alone)), background)[0] == alone[0]

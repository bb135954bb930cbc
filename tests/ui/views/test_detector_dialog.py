from dataclasses import replace

from emilab.core.asset import Asset
from emilab.core.recording import Details
from emilab.simulate.line import simulate_line
from emilab.workflows.analysis.detection import detector_settings
from tests.ui.views.bench import pulse_train


def in_sight(bench):
    bench.views.open_detector_settings()
    bench.settle()
    dialog = bench.views.detector_dialog
    return {name for name, field in (dialog.choices | dialog.numbers).items() if field.isVisible()}


def test_only_the_settings_that_apply_to_the_signal_show(bench):
    of_waveforms = {"symmetric", "too_high", "outside_areas", "other_phase", "clipped", "max_distance_s"}
    bench.show(pulse_train())
    assert "threshold" in in_sight(bench)
    assert not in_sight(bench) & (of_waveforms | {"wavelet"})
    bench.views.detector_dialog.choices["detector"].setCurrentIndex(1)
    assert "wavelet" in in_sight(bench)
    bench.views.detector_dialog.reject()
    bench.show(simulate_line("an3", 1).recording)
    assert of_waveforms <= in_sight(bench)


def test_settings_can_be_saved_for_one_asset(bench):
    bench.show(replace(pulse_train(), details=Details(site="North", asset="G1")))
    bench.views.open_detector_settings()
    dialog = bench.views.detector_dialog
    assert dialog.for_asset.text() == "Only for North G1"
    dialog.for_asset.setChecked(True)
    dialog.numbers["threshold"].setValue(120)
    dialog.accept()
    bench.settle()
    assert len(bench.column(0)) == 51
    assert detector_settings(bench.project.snapshot, "emi", Asset("South", "G1")).threshold == 8

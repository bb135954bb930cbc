"""The detector's threshold, rules and areas, previewed in the views as they change."""

from dataclasses import replace
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDoubleSpinBox,
    QGridLayout,
    QGroupBox,
    QHBoxLayout,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

from emilab.core.asset import Asset
from emilab.core.recording import RecordingInfo
from emilab.core.snapshot import Snapshot
from emilab.dsp.pulses.rules import PHASES, applies
from emilab.dsp.pulses.settings import (
    BY_ENERGY,
    DEFAULT,
    LIMITS,
    PAPER,
    PAPER_RULES,
    RULE_TEXTS,
    RULES,
    WAVELETS,
    PulseSettings,
)
from emilab.dsp.pulses.table import SignalPulses
from emilab.project.edits import Edit
from emilab.ui.controls import PROFILE_NAMES, Dialog, muted_label
from emilab.ui.plain import plain_label
from emilab.workflows.analysis.detection import asset_settings, saving_settings

_SWITCHES = {None: "Automatic", True: "On", False: "Off"}
# For each number: the factor to what is shown, the text before and after that, its decimals and its step.
_NUMBERS = {
    "threshold": (1.0, "", " × noise", 1, 0.5),
    "cutoff_hz": (1e-3, "", " kHz", 2, 1.0),
    "max_distance_s": (1e6, "", " µs of the peak", 2, 0.05),
    "max_ratio": (100.0, "over ", "%", 0, 5.0),
    "max_height": (100.0, "over ", "%", 0, 10.0),
    "spacing_tolerance": (100.0, "within ", "%", 1, 0.5),
    "stated_level": (1.0, "", "", 3, 10.0),
    "dead_time_s": (1e6, "within ", " µs", 0, 5.0),
}
_FINDING = {
    "cutoff_hz": "High-pass filter",
    "threshold": "Threshold",
    "max_distance_s": "AMP1 and AMP2 within",
    "stated_level": "Also count pulses above",
}
_RULE_NUMBERS = {
    "symmetric": "max_ratio",
    "too_high": "max_height",
    "regular": "spacing_tolerance",
    "after_false_hit": "dead_time_s",
}
_TIPS = {
    "stated_level": "In µV, or in the signal's own unit if that is no voltage",
    "symmetric": "The smaller excursion, as a share of the larger",
    "too_high": "The pulse's height, as a share of the sine's amplitude",
    "regular": "How far the spacing of a train of pulses may vary",
    "after_false_hit": "The time since the false hit",
    "echo": "A reflection, or a receiver's overshoot: under a fifth as high as a pulse just before it",
}


class DetectorDialog(Dialog):
    """It is not modal, so that one can zoom and look at other recordings while trying settings."""

    previewed = Signal()

    def __init__(
        self, parent: QWidget, snapshot: Snapshot, info: RecordingInfo, settings: PulseSettings
    ) -> None:
        super().__init__(f"Pulse detector: {PROFILE_NAMES[info.profile]}", parent)
        self._snapshot, self._profile, self._asset = snapshot, info.profile, Asset.of(info.details)
        self.settings, self._filling = settings, False
        self.choices: dict[str, QComboBox] = {}
        self.numbers: dict[str, QDoubleSpinBox] = {}
        self._rows: dict[str, list[QWidget]] = {}
        self._signal: tuple[SignalPulses, int] | None = None
        self.area_edges = [self._spin(0, 360, prefix, "°", 0, 5) for prefix in ("from ", "to ") * 2]
        self.for_asset = QCheckBox(f"Only for {' '.join(self._asset).strip().replace('&', '&&')}")
        self.for_asset.setChecked(self._has_own_settings(self._asset))
        self.for_asset.toggled.connect(lambda: self.previewed.emit())
        self.outcome = plain_label()
        self.paper, self.defaults = QPushButton("The paper's"), QPushButton("Defaults")
        self.answers = self.buttons("Save")
        resets = QHBoxLayout()
        resets.addWidget(plain_label("Reset to"))
        for reset, preset in ((self.defaults, DEFAULT), (self.paper, PAPER)):
            reset.setAutoDefault(False)
            reset.clicked.connect(lambda _=False, preset=preset: self._show(preset))
            resets.addWidget(reset)
        resets.addWidget(self.answers, 1)
        layout = QVBoxLayout(self)
        layout.setSizeConstraint(QVBoxLayout.SizeConstraint.SetFixedSize)
        for widget in (self._finding_group(), self._rules_group(), self.for_asset, self.outcome):
            layout.addWidget(widget)
        layout.addLayout(resets)
        self.for_asset.setVisible(any(self._asset))
        for edge in self.area_edges:
            edge.valueChanged.connect(lambda: self._edited())
        self._show(settings)

    def covers(self, info: RecordingInfo) -> bool:
        """Return whether saving would give this recording the settings."""
        asset = Asset.of(info.details)
        follows = not (self.for_asset.isChecked() or self._has_own_settings(asset))
        return info.profile == self._profile and (asset == self._asset or follows)

    def edits(self, snapshot: Snapshot) -> list[Edit]:
        for_asset = self.for_asset.isChecked()
        return saving_settings(snapshot, self._profile, self._asset, self.settings, for_asset=for_asset)

    def show_signal(self, found: SignalPulses, channel_count: int) -> None:
        """Leave in sight only the settings that make a difference to this signal."""
        self._signal = found, channel_count
        is_wavelet = self.settings.detector == "wavelet" and not found.is_given
        shown = {rule: applies(rule, found) for rule in RULES} | {
            "detector": not found.is_given,
            "threshold": not found.is_given,
            "max_distance_s": is_wavelet or not found.is_envelope,
            "cutoff_hz": is_wavelet,
            "wavelet": is_wavelet,
            "clipped": is_wavelet or not (found.is_envelope or found.is_given),
            "other_phase": channel_count >= PHASES,
            "areas_deg": not found.mains.relative,
        }
        for name, is_shown in shown.items():
            for widget in self._rows[name]:
                widget.setVisible(is_shown)

    def _has_own_settings(self, asset: Asset) -> bool:
        return self._profile in (asset_settings(self._snapshot, asset).detector or {})

    def _add_row(self, grid: QGridLayout, name: str, text: str, *fields: QWidget) -> None:
        row, widgets = grid.rowCount(), [plain_label(text), *fields]
        self._rows.setdefault(name, []).extend(widgets)
        for column, widget in enumerate(widgets):
            grid.addWidget(widget, row, column)
            widget.setAccessibleName(text)
            widget.setToolTip(_TIPS.get(name, ""))

    def _finding_group(self) -> QGroupBox:
        group = QGroupBox("Finding pulses")
        grid = QGridLayout(group)
        detectors = {"adaptive": "Adaptive", "wavelet": "Wavelet (the paper's)"}
        wavelets = {name: name for name in WAVELETS} | {BY_ENERGY: "Chosen by energy"}
        self._add_row(grid, "detector", "Detector", self._choice("detector", detectors))
        self._add_row(grid, "wavelet", "Wavelet", self._choice("wavelet", wavelets))
        for name, text in _FINDING.items():
            self._add_row(grid, name, text, self._number(name))
        self.numbers["stated_level"].setSpecialValueText("A round level")
        return group

    def _rules_group(self) -> QGroupBox:
        group = QGroupBox("Rejecting false hits")
        grid = QGridLayout(group)
        for rule in RULES:
            switches = {
                value: text for value, text in _SWITCHES.items() if value is not None or rule in PAPER_RULES
            }
            number = [self._number(_RULE_NUMBERS[rule])] if rule in _RULE_NUMBERS else []
            self._add_row(grid, rule, RULE_TEXTS[rule], self._choice(rule, switches), *number)
        self._add_row(grid, "areas_deg", "First area", *self.area_edges[:2])
        self._add_row(grid, "areas_deg", "Second area", *self.area_edges[2:])
        note = muted_label("Automatic is on for line captures with a sine, and otherwise off.", wrap=False)
        grid.addWidget(note, grid.rowCount(), 0, 1, 3)
        return group

    def _choice(self, name: str, choices: dict[Any, str]) -> QComboBox:
        box = self.choices[name] = QComboBox()
        for value, text in choices.items():
            box.addItem(text, value)
        box.currentIndexChanged.connect(lambda: self._edited(**{name: box.currentData()}))
        return box

    def _number(self, name: str) -> QDoubleSpinBox:
        factor, prefix, suffix, decimals, step = _NUMBERS[name]
        low, high = LIMITS[name]
        spin = self.numbers[name] = self._spin(low * factor, high * factor, prefix, suffix, decimals, step)
        spin.valueChanged.connect(lambda value: self._edited(**{name: min(max(value / factor, low), high)}))
        return spin

    @staticmethod
    def _spin(
        low: float, high: float, prefix: str, suffix: str, decimals: int, step: float
    ) -> QDoubleSpinBox:
        spin = QDoubleSpinBox(prefix=prefix, suffix=suffix, decimals=decimals, singleStep=step)
        spin.setRange(low, high)
        return spin

    def _edited(self, **changes: Any) -> None:
        if self._filling:
            return
        edges = [edge.value() for edge in self.area_edges]
        usable = edges[0] != edges[1] and edges[2] != edges[3]
        if usable:
            changes["areas_deg"] = edges[:2], edges[2:]
        self.settings = replace(self.settings, **changes)
        self.accept_button.setEnabled(usable)
        if self._signal:
            self.show_signal(*self._signal)
        self.previewed.emit()

    def show_outcome(self, text: str) -> None:
        usable = self.accept_button.isEnabled()
        self.outcome.setText(text if usable else "An area must end at another phase than it starts.")

    def _show(self, settings: PulseSettings) -> None:
        self._filling, self.settings = True, settings
        for name, box in self.choices.items():
            box.setCurrentIndex(
                [box.itemData(index) for index in range(box.count())].index(getattr(settings, name))
            )
        for name, spin in self.numbers.items():
            spin.setValue(getattr(settings, name) * _NUMBERS[name][0])
        for edge, degrees in zip(self.area_edges, sum(settings.areas_deg, ()), strict=True):
            edge.setValue(degrees)
        self._filling = False
        self._edited()

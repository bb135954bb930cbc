"""The detector's threshold, rules and areas, previewed in the views as they change."""

from dataclasses import replace
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import (
    QComboBox,
    QDoubleSpinBox,
    QGridLayout,
    QGroupBox,
    QHBoxLayout,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

from emilab.core.profile import Profile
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
from emilab.ui.controls import PROFILE_NAMES, Dialog, muted_label
from emilab.ui.plain import plain_label

_SWITCHES = {None: "Automatic", True: "On", False: "Off"}
# For each number: the factor to what is shown, the text before and after that, its decimals and its step.
_NUMBERS = {
    "threshold": (1.0, "", " × noise", 1, 0.5),
    "cutoff_hz": (1e-3, "", " kHz", 2, 1.0),
    "max_distance_s": (1e6, "", " µs of the peak", 2, 0.05),
    "max_ratio": (100.0, "over ", "%", 0, 5.0),
    "max_height": (100.0, "over ", "%", 0, 10.0),
    "spacing_tolerance": (100.0, "within ", "%", 1, 0.5),
    "dead_time_s": (1e6, "within ", " µs", 0, 5.0),
}
_RULE_NUMBERS = {
    "symmetric": ("max_ratio", "The smaller excursion, as a share of the larger"),
    "too_high": ("max_height", "The pulse's height, as a share of the sine's amplitude"),
    "regular": ("spacing_tolerance", "How far the spacing of a train of pulses may vary"),
    "after_false_hit": ("dead_time_s", "The time since the false hit"),
}


class DetectorDialog(Dialog):
    """It is not modal, so that one can zoom and look at other recordings while trying settings."""

    previewed = Signal()

    def __init__(self, parent: QWidget, profile: Profile, settings: PulseSettings) -> None:
        super().__init__(f"Pulse detector: {PROFILE_NAMES[profile]}", parent)
        self.profile, self.settings = profile, settings
        self.choices: dict[str, QComboBox] = {}
        self.numbers: dict[str, QDoubleSpinBox] = {}
        self.area_edges = [self._spin(0, 360, "", "°", 0, 5) for _ in range(4)]
        self._filling = False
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
        layout.addWidget(self._finding_group())
        layout.addWidget(self._rules_group())
        layout.addWidget(self.outcome)
        layout.addLayout(resets)
        for edge in self.area_edges:
            edge.valueChanged.connect(lambda: self._edited())
        self._show(settings)

    def _finding_group(self) -> QGroupBox:
        group = QGroupBox("Finding pulses")
        grid = QGridLayout(group)
        wavelets = {name: name for name in WAVELETS} | {BY_ENERGY: "Chosen by energy"}
        rows = {
            "Detector": self._choice(
                "detector", {"adaptive": "Adaptive", "wavelet": "Wavelet (the paper's)"}
            ),
            "Threshold": self._number("threshold"),
            "AMP1 and AMP2 within": self._number("max_distance_s"),
            "High-pass filter": self._number("cutoff_hz"),
            "Wavelet": self._choice("wavelet", wavelets),
        }
        for row, (text, field) in enumerate(rows.items()):
            grid.addWidget(plain_label(text), row, 0)
            grid.addWidget(field, row, 1)
            field.setAccessibleName(text)
        for field in (self.numbers["cutoff_hz"], self.choices["wavelet"]):
            field.setToolTip("For the wavelet detector, and for the filtered and denoised stages")
        return group

    def _rules_group(self) -> QGroupBox:
        group = QGroupBox("Rejecting false hits")
        grid = QGridLayout(group)
        for row, rule in enumerate(RULES):
            switches = {
                value: text for value, text in _SWITCHES.items() if value is not None or rule in PAPER_RULES
            }
            grid.addWidget(plain_label(RULE_TEXTS[rule]), row, 0)
            grid.addWidget(self._choice(rule, switches), row, 1)
            self.choices[rule].setAccessibleName(RULE_TEXTS[rule])
            if rule in _RULE_NUMBERS:
                name, tip = _RULE_NUMBERS[rule]
                grid.addWidget(self._number(name), row, 2)
                self.numbers[name].setToolTip(tip)
        for area, text in enumerate(("First area", "Second area")):
            grid.addWidget(plain_label(text), len(RULES) + area, 0)
            for side, prefix in enumerate(("from ", "to ")):
                self.area_edges[2 * area + side].setPrefix(prefix)
                grid.addWidget(self.area_edges[2 * area + side], len(RULES) + area, 1 + side)
        note = "Automatic is on for line captures with a sine, and else off.\nThe areas need a sine too."
        grid.addWidget(muted_label(note, wrap=False), len(RULES) + 2, 0, 1, 3)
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

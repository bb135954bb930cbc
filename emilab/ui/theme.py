"""The window's colours, light and dark. Widgets read `colours()` when they paint."""

from collections.abc import Iterable
from itertools import cycle
from typing import Literal, NamedTuple, get_args

from PySide6.QtCore import QObject, Qt, Slot
from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QApplication, QToolTip

from emilab.core.profile import PAPER_CLASSES, PROFILES, LabelClass

Theme = Literal["system", "light", "dark"]
THEMES: tuple[Theme, ...] = get_args(Theme)


class Colours(NamedTuple):
    """Each as "#rrggbb". `base` lies behind plots and lists, and `muted` is for secondary text."""

    dark: bool
    window: str
    base: str
    stripe: str
    button: str
    border: str
    text: str
    muted: str
    accent: str
    on_accent: str
    trace: str
    pulse: str
    warning: str
    good: str


LIGHT = Colours(
    dark=False,
    window="#f1f3f5",
    base="#ffffff",
    stripe="#f6f8fa",
    button="#f8f9fb",
    border="#cdd3da",
    text="#1c232b",
    muted="#5b6673",
    accent="#1769c2",
    on_accent="#ffffff",
    trace="#456f9b",
    pulse="#cf5a00",
    warning="#b3261e",
    good="#17734a",
)
DARK = Colours(
    dark=True,
    window="#24282e",
    base="#181b20",
    stripe="#1e2228",
    button="#31363e",
    border="#434a54",
    text="#e3e7ec",
    muted="#9ba6b3",
    accent="#62a8f5",
    on_accent="#0c1622",
    trace="#8fb6dc",
    pulse="#f5a04a",
    warning="#ff8f85",
    good="#63cf9b",
)

# From the colour-blind-safe sets of Okabe and Ito, and of Paul Tol: cool ones for harmless EMI classes first.
_PAPER_CLASS_COLOURS = (
    "#999999", "#009e73", "#56b4e9", "#0072b2", "#aa4499", "#cc79a7", "#d55e00", "#e69f00", "#999933",
)  # fmt: skip
_ADDED_CLASS_COLOURS = (
    "#ee6677", "#6f4c9b", "#44aa99", "#8c510a", "#ccbb44", "#228833", "#4477aa", "#aa3377", "#33bbee",
    "#ee7733", "#88ccaa", "#cc3311", "#667788",
)  # fmt: skip
_CLASS_COLOURS = {
    item.id: colour
    for profile in PROFILES
    for item, colour in zip(
        sorted((item for item in PAPER_CLASSES if item.profile == profile), key=lambda item: item.harmful),
        _PAPER_CLASS_COLOURS,
        strict=False,
    )
}

_current = LIGHT
_added: dict[str, str] = {}


def colours() -> Colours:
    return _current


def colour_classes(classes: Iterable[LabelClass]) -> None:
    """Give a project's added classes their colours in turn, so that the first few differ most."""
    turns = {profile: cycle(_ADDED_CLASS_COLOURS) for profile in PROFILES}
    _added.clear()
    _added.update((item.id, next(turns[item.profile])) for item in classes if item.id not in _CLASS_COLOURS)


def class_colour(item: LabelClass) -> QColor:
    """Return a colour for swatches and fills in either theme. It is not for text."""
    return QColor(_CLASS_COLOURS.get(item.id) or _added.get(item.id, _ADDED_CLASS_COLOURS[-1]))


def translucent(colour: str | QColor, opacity: float) -> QColor:
    faded = QColor(colour)
    faded.setAlphaF(opacity)
    return faded


def apply_theme(app: QApplication, theme: Theme) -> None:
    """Set the colours, at any time. Every widget then gets a `QEvent.Type.PaletteChange`."""
    keeper = app.findChild(_Keeper, options=Qt.FindChildOption.FindDirectChildrenOnly) or _Keeper(app)
    keeper.theme = theme
    schemes = {"light": Qt.ColorScheme.Light, "dark": Qt.ColorScheme.Dark}
    app.styleHints().setColorScheme(schemes.get(theme, Qt.ColorScheme.Unknown))
    keeper.apply()


class _Keeper(QObject):
    """Remembers the choice, to follow the desktop when that turns dark or light."""

    def __init__(self, app: QApplication) -> None:
        super().__init__(app)
        self.theme: Theme = "system"
        app.setStyle("Fusion")
        app.styleHints().colorSchemeChanged.connect(self.apply)

    @Slot()
    def apply(self) -> None:
        global _current
        desktop_is_dark = QApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
        _current = DARK if self.theme == "dark" or (self.theme == "system" and desktop_is_dark) else LIGHT
        palette = _palette(_current)
        QApplication.setPalette(palette)
        QToolTip.setPalette(palette)
        if _current.dark:
            # Fusion outlines a control in a darker shade of its window colour, which would vanish here.
            palette.setColor(QPalette.ColorRole.Window, QColor(_current.muted).darker(125))
            for kind in (
                "QCheckBox",
                "QRadioButton",
                "QAbstractSpinBox",
                "QLineEdit",
                "QPlainTextEdit",
                "QTreeWidget",
            ):
                QApplication.setPalette(palette, kind)  # type: ignore[arg-type]  # The stub wants bytes.


def _palette(chosen: Colours) -> QPalette:
    role = QPalette.ColorRole
    palette = QPalette(QColor(chosen.button), QColor(chosen.window))
    texts = (role.WindowText, role.Text, role.ButtonText, role.ToolTipText)
    for colour, roles in (
        (chosen.base, (role.Base, role.ToolTipBase)),
        (chosen.stripe, (role.AlternateBase,)),
        (chosen.border, (role.Mid,)),
        (chosen.text, texts),
        (chosen.muted, (role.PlaceholderText,)),
        (chosen.accent, (role.Highlight, role.Accent, role.Link, role.LinkVisited)),
        (chosen.on_accent, (role.HighlightedText,)),
        (chosen.warning, (role.BrightText,)),
    ):
        for each in roles:
            palette.setColor(each, QColor(colour))
    for each in texts:
        palette.setColor(QPalette.ColorGroup.Disabled, each, translucent(chosen.muted, 0.6))
    return palette

import pytest
from PySide6.QtWidgets import QWidget

from emilab.core.profile import PAPER_CLASSES, PROFILES
from emilab.ui.theme import DARK, LIGHT, apply_theme, class_colour, colour_classes, colours
from emilab.workflows.review.classes import new_class


def luminance(colour):
    channels = [int(colour[index : index + 2], 16) / 255 for index in (1, 3, 5)]
    linear = [value / 12.92 if value <= 0.04045 else ((value + 0.055) / 1.055) ** 2.4 for value in channels]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2] + 0.05


@pytest.mark.parametrize("theme", [LIGHT, DARK], ids=["light", "dark"])
def test_text_has_the_contrast_that_wcag_asks(theme):
    texts = (theme.text, theme.muted, theme.accent, theme.warning, theme.good)
    pairs = [(text, ground) for text in texts for ground in (theme.base, theme.window)]
    for pair in [*pairs, (theme.on_accent, theme.accent)]:
        darker, lighter = sorted(map(luminance, pair))
        assert lighter / darker >= 4.5, pair


def test_the_theme_switches_while_running(qapp, qtbot):
    widget = QWidget()
    qtbot.addWidget(widget)
    for name, theme in (("dark", DARK), ("light", LIGHT)):
        apply_theme(qapp, name)
        qapp.processEvents()
        assert colours() is theme
        assert widget.grab().toImage().pixelColor(3, 3).name() == theme.window


@pytest.mark.parametrize("profile", PROFILES)
def test_each_class_of_a_profile_has_its_own_lasting_colour(profile):
    classes = [item for item in PAPER_CLASSES if item.profile == profile]
    for name in ("floating", "surface", "air gap", "no discharge"):
        classes.append(new_class(classes, profile, name))
    colour_classes(classes)
    assert len({class_colour(item).name() for item in classes}) == len(classes)
    assert class_colour(classes[0]._replace(name="Renamed")) == class_colour(classes[0])

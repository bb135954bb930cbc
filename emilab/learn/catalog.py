"""The table of methods. A method's module is imported only when it is used."""

from importlib import import_module
from typing import NamedTuple

from emilab.core.errors import EmilabError
from emilab.core.profile import Profile
from emilab.learn.methods.base import SEGMENT_LENGTHS, Method, Options


class MethodInfo(NamedTuple):
    name: str
    profile: Profile
    module: str
    description: str
    options: tuple[str, ...] = ("class_weights",)
    """The fields of `Options` that it heeds."""

    def heeded(self, options: Options) -> Options:
        return Options(**{name: getattr(options, name) for name in self.options})


_EMI_PAPER = ("segment_length", "denoise", "class_weights")
_LINE_PAPER = ("wavelet_by_energy", "class_weights")

# The first of each profile is its default.
_ENTRIES = (
    MethodInfo(
        "fingerprint",
        "emi",
        "default.fingerprint",
        "Spectrum, rhythm, level and the pattern over the mains cycle",
    ),
    MethodInfo("gaf-lbp", "emi", "papers.gaf", "Binary patterns of Gramian fields, in a forest", _EMI_PAPER),
    MethodInfo(
        "gaf-lpq", "emi", "papers.gaf", "Phase quantisation of Gramian fields, in a forest", _EMI_PAPER
    ),
    MethodInfo(
        "alif-entropy", "emi", "papers.alif_entropy", "Entropies of ALIF modes, in an SVM", _EMI_PAPER
    ),
    MethodInfo(
        "pulse-pattern", "line", "default.pulse_pattern", "Pulses by phase and shape, beside the other phases"
    ),
    MethodInfo(
        "pulse-forest",
        "line",
        "papers.pulse_forest",
        "Pulse count, width and height, in a forest",
        _LINE_PAPER,
    ),
    MethodInfo("lz-knn", "line", "papers.lz.methods", "The nearest captures by Lempel-Ziv similarity", ()),
    MethodInfo(
        "lz-forest",
        "line",
        "papers.lz.methods",
        "pulse-forest with the share of faulty neighbours",
        _LINE_PAPER,
    ),
    MethodInfo(
        "lz-vote",
        "line",
        "papers.lz.methods",
        "A weighted vote of the neighbours and the forest",
        _LINE_PAPER,
    ),
)
METHODS = {entry.name: entry for entry in _ENTRIES}


def methods_of(profile: Profile) -> list[MethodInfo]:
    return [entry for entry in METHODS.values() if entry.profile == profile]


def default_method(profile: Profile) -> str:
    return methods_of(profile)[0].name


def find_method(name: str) -> MethodInfo:
    if name not in METHODS:
        raise EmilabError(f"There is no method called {name!r}. Choose one of {', '.join(METHODS)}.")
    return METHODS[name]


def create_method(name: str, options: Options) -> Method:
    entry = find_method(name)
    if options.segment_length not in SEGMENT_LENGTHS:
        raise EmilabError(f"A segment has 1000, 2000 or 4000 samples, not {options.segment_length}.")
    method: Method = import_module(f"emilab.learn.methods.{entry.module}").create(name, entry.heeded(options))
    return method

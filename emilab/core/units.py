"""Units of voltage, and numbers as an engineer writes them."""

_VOLTS = {"v": 1.0, "volt": 1.0, "volts": 1.0, "kv": 1e3, "mv": 1e-3, "uv": 1e-6, "μv": 1e-6, "nv": 1e-9}
_PREFIXES = ((1e9, "G"), (1e6, "M"), (1e3, "k"), (1.0, ""), (1e-3, "m"), (1e-6, "µ"), (1e-9, "n"))


def microvolts_per(unit: str | None) -> float | None:
    """How many µV one `unit` is, or None where it is no voltage and the level is relative."""
    volts = _VOLTS.get((unit or "").strip().casefold())
    return None if volts is None else volts * 1e6


def with_prefix(value: float, unit: str, digits: int = 4) -> str:
    """24000, "Hz" gives "24 kHz"."""
    factor, prefix = next((step for step in _PREFIXES if abs(value) >= step[0] * 0.99995), (1.0, ""))
    return f"{value / factor:.{digits}g} {prefix}{unit}"


def counted(count: int, noun: str) -> str:
    """1200, "label" gives "1,200 labels"."""
    ending = "" if count == 1 else "es" if noun.endswith("s") else "s"
    return f"{count:,} {noun}{ending}"

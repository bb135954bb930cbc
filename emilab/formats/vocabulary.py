"""The words with which instruments and people name time, units and sample rates."""

import re
import unicodedata

from emilab.core.profile import plain_name

_MICRO = "[uµμ]"
_SECONDS = rf"(?:[mnp]|{_MICRO}|milli|mi[ck]ro|nano)?(?:s|se[ck]s?|seconde?s?|sekunden?)|min"
_HERTZ = r"[kmg]?(?:hz|sa?/s(?:ec)?|sps|samples/s(?:ec(?:ond)?)?)"
_VOLTS = rf"(?:[kmn]|{_MICRO}|milli|micro)?v(?:olts?)?"
_OTHER = (
    rf"(?:[kmnp]|{_MICRO})?(?:a|amps?|w|pa|c|n)|db.{{0,6}}|g|m{{1,2}}(?:/s(?:\^?2|²)?)?|%|.c|counts?|lsb|adc"
)
_ELECTRIC_UNIT = re.compile(f"{_SECONDS}|{_HERTZ}|{_VOLTS}", re.IGNORECASE)
_ANY_UNIT = re.compile(f"{_SECONDS}|{_HERTZ}|{_VOLTS}|{_OTHER}", re.IGNORECASE)
_PREFIXES = {"k": 1e3, "m": 1e-3, "µ": 1e-6, "n": 1e-9, "p": 1e-12}

RATE_KEYS = (
    r"(?:sampl(?:e|ing)|scan|acquisition)[ _-]?rate|sampl(?:e|ing)[ _-]?freq(?:uency)?|samples[ _]per[ _]second"
    r"|s_?rate|f_?s|sr|sfreq|abtastrate|rate(?=[ _(\[]*[kmg]?hz)"
)
INTERVAL_KEYS = (
    r"sampl(?:e|ing)[ _-]?(?:interval|period)|t(?:ime)?[ _]?(?:interval|step)|h_?resolution|delta[ _]?[xt]|dt"
    r"|(?:x[ _]?|wf_)?increment|[xt]_?incr?|x_?delta"
)
UNIT_KEYS = r"vertical[ _]?units?|v_?unit|y[ _-]?units?(?:_label)?|units?"
AXIS_UNIT_KEYS = r"horizontal[ _]?units?|h_?unit|x[ _-]?(?:axis[ _])?units?(?:_label)?|t(?:ime)?[ _]?units?"

_TIME_NAME = re.compile(
    r"(?:elapsed|rel(?:ative)?|abs(?:olute)?|sample|date)?(?:time|zeit)(?:s|stamps?|stempel|axis|vector|utc)?"
    r"|temps|tiempo|tempo|tijd|czas|čas|время|时间|時間"
)
_AXIS_NAME = re.compile(r"t|ts|tout|x|x(?:axis|values?|data)|elapsed")
_INDEX_NAME = re.compile(
    r"#|i|n|id|idx|index|n[or]\.?|number|row|record|seq(?:uence)?|points?|unnamed:0"
    r"|samples?(?:n[or]\.?|number|index|#)?"
)
_KEY_NAME = re.compile(
    r"id|variable|signal(?:id|n[or]\.?|number|index)|(?:channel|phase|measurement|capture|recording|segment|trial|run)(?:id|n[or]\.?|number|index)?"
)
_REMARK_NAME = re.compile(r"labels?|class|(?:label|class)id|target|date|datum")
_MARK_NAME = re.compile(
    r"(?:event|evento|ereignis|événement|událost|событие|イベント|事件|alarm|marker|mark|flag|status|overload)(?:s|marks?|markers?|flags?|id|no\.?|out|code)?\d*"
)
# Full-width letters and brackets, and units in one sign such as ㎳.
_WIDE = re.compile("[\uff01-\uff5e\u3380-\u33df]")
_SIGNAL_NAME = re.compile(
    r"(?:ch|channel|kanal|c|ai|l)\w?\d*|.*(?:signal|value|volt|ampl|phase|sensor|data).*"
)


def is_unit(text: str) -> bool:
    return bool(_ANY_UNIT.fullmatch(text))


def is_doubtful_unit(text: str) -> bool:
    """Return whether it is no known unit, yet looks like volts, or is short and has other than ASCII letters."""
    like_volts = re.fullmatch(
        r"(?:\S{0,3}|[x×*]? ?[\d.]+ ?\w?) ?(?:V|[vV]olts?)\W?(?i:pp|p-p|pk|peak|rms|eff|ac|dc)?|\S?[vВ]", text
    )
    is_foreign = len(text) <= 4 and bool(re.search(r"[^\0-\x7f°²³Ωµμ·‰]", text))
    return not is_unit(text) and (bool(like_volts) or is_foreign)


def is_electric_unit(text: str) -> bool:
    """Return whether it is volts, seconds or hertz, which unlike A or C are never a channel's name."""
    return bool(_ELECTRIC_UNIT.fullmatch(text))


def tidy_unit(unit: str) -> str:
    """Return the symbol for "Volt", "uV" or "microseconds". Any other unit stays as it is."""
    if not re.fullmatch(f"{_SECONDS}|{_VOLTS}", unit, re.IGNORECASE) or unit.lower() == "min":
        return unit
    short = re.sub(f"^(?:mi[ck]ro|{_MICRO})", "µ", unit.lower()).replace("milli", "m").replace("nano", "n")
    prefix = short[0] if short[0] in _PREFIXES else ""
    return prefix + ("V" if "v" in short else "s")


def seconds_per(unit: str | None) -> float | None:
    if not unit or not re.fullmatch(_SECONDS, unit, re.IGNORECASE):
        return None
    return 60.0 if unit.lower() == "min" else _PREFIXES.get(tidy_unit(unit)[0], 1.0)


def hertz_per(unit: str | None) -> float | None:
    if not unit or not re.fullmatch(_HERTZ, unit, re.IGNORECASE):
        return None
    return {"k": 1e3, "m": 1e6, "g": 1e9}.get(unit[0].lower(), 1.0)


def narrowed(text: str) -> str:
    """Return the text as if it had not been typed on a Chinese or Japanese keyboard."""
    text = _WIDE.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)
    return text.translate(str.maketrans("【】〔〕", "[][]"))


def split_brackets(heading: str) -> tuple[str, str | None]:
    """Return the name, and what stands in brackets at its end."""
    found = re.fullmatch(r"(.*?)\s*[(\[](?:in )?([^()\[\]]*)[)\]]", heading)
    # A circuit simulator's V(a) is the voltage at a node.
    return (
        (found[1], found[2].strip())
        if found and not re.fullmatch(r"V\([a-uw-z]\)", heading)
        else (heading, None)
    )


def split_unit(heading: str) -> tuple[str, str | None]:
    """Return the name and unit in "CH1 (mV)", "C1 in V", "U/V" or "time_ms"."""
    heading = narrowed(heading)
    name, bracketed = split_brackets(heading)
    if bracketed and is_unit(bracketed):
        return name, tidy_unit(bracketed)
    trailing = re.fullmatch(
        r"(.*?)(?:(?:^|[ _])in[ _]|\s*/\s*|[ _]|(?<=^CH\d)|(?<=^time)(?=..))([^\s_]+)", heading, re.IGNORECASE
    )
    # Phases are called U, V, W and R, S, T, "CH1 min" is in no minutes, and "10 kV" names a test.
    is_name = trailing and (
        re.fullmatch(r"phase|[-+]?[\d.,]+", trailing[1].strip().lower()) or trailing[2].lower() == "min"
    )
    if trailing and is_electric_unit(trailing[2]) and not is_name:
        return trailing[1], tidy_unit(trailing[2])
    # Programs put any sign between the two: R makes "Time..ms." of "Time (ms)".
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", heading))
    units = [word for word in words[1:] if seconds_per(word)]
    if len(units) == 1 and may_name_time(words[0]) and set(words[1 : words.index(units[0])]) <= {"in"}:
        return words[0], tidy_unit(units[0])
    return heading, None


def stated_rate(key: str, value: float, unit: str | None = None) -> float | None:
    """Return the sample rate, if `key` names a rate or an interval. The unit may be part of the key."""
    name, unit_in_key = split_unit(key.strip())
    unit = unit or unit_in_key
    if not 0 < value < float("inf"):
        return None
    if re.fullmatch(RATE_KEYS, name, re.IGNORECASE) or (name.lower() == "rate" and hertz_per(unit)):
        factor = hertz_per(unit or "Hz")
        return value * factor if factor else None
    if re.fullmatch(INTERVAL_KEYS, name, re.IGNORECASE) and (factor := seconds_per(unit or "s")):
        return rate_of_interval(value * factor)
    return None


def rate_of_interval(interval_s: float) -> float | None:
    """Return the rate, or None for an interval of exactly 1, which many programs write if it is unset."""
    return float(f"{1 / interval_s:.14g}") if interval_s > 0 and interval_s != 1 else None


def names_time(name: str) -> bool:
    return bool(_TIME_NAME.fullmatch(plain_name(name)))


def may_name_time(name: str) -> bool:
    """Return whether it names time, or is t or x, which can as well be signals."""
    return names_time(name) or bool(_AXIS_NAME.fullmatch(plain_name(name)))


def mentions_time(name: str) -> bool:
    """Return whether a word of it is time, as in "Time - Plot 1", but also in "rise time"."""
    return any(map(names_time, _words(name)))


def names_index(name: str) -> bool:
    return bool(_INDEX_NAME.fullmatch(plain_name(name)))


def names_key(name: str) -> bool:
    """Return whether it names a column that says which signal a row belongs to."""
    return bool(_KEY_NAME.fullmatch(plain_name(name)))


def names_remark(name: str) -> bool:
    return bool(_REMARK_NAME.fullmatch(plain_name(name)))


def names_mark(name: str) -> bool:
    """Return whether it names the column in which a logger marks events."""
    return bool(_MARK_NAME.fullmatch(plain_name(name)))


def names_frequency(name: str) -> bool:
    is_spelled = re.compile(r"freq|fr[eé][qck][uv]?[eêw]n\w+|kmitočet|частота|频率|周波数").fullmatch
    return plain_name(name) == "f" or any(map(is_spelled, _words(name)[:1]))


def names_signal(name: str) -> bool:
    return bool(_SIGNAL_NAME.fullmatch(plain_name(name)))


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", name.casefold())

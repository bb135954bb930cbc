"""WAV, FLAC, Ogg and the other sound files of libsndfile, and the one writer of WAV and FLAC."""

import io
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, Literal

import numpy as np
import soundfile
from numpy.typing import NDArray

from emilab.core.errors import EmilabError, explain_os_error
from emilab.core.recording import Details, Recording, Signal
from emilab.formats.assembly import assemble, channel_name, check_size, cut_off
from emilab.formats.options import ReadOptions, UnreadableFile

_TAG_START = "emilab "
_TAGGED_DETAILS = {"simulated": bool, "mains_hz": float, "tuned_hz": float, "reference_channel": int}
_NUMBER_TYPES = {
    **dict.fromkeys(("PCM_S8", "PCM_U8", "PCM_16", "ULAW", "ALAW"), "int16"),
    **dict.fromkeys(("PCM_24", "PCM_32"), "int32"),
    "DOUBLE": "float64",
}
_MAX_HEADER_RATE_HZ = {"WAV": 2**31 - 1, "FLAC": 655_350}
_MAX_FLAC_CHANNELS = 8
_BLOCK_VALUES = 1 << 22
# A recorder that streams cannot know the size, and writes one of these.
_UNKNOWN_SIZES = (0xFFFFFFFF, 0x7FFFFFFF, 0x7FFFF000)


def recordings(path: Path, options: ReadOptions) -> Iterator[Recording]:
    with _opened(path) as sound:
        _check_complete(sound.extra_info)
        check_size(sound.frames, sound.channels)
        frames = _frames(sound)
        tag = _tag(sound.comment, sound.samplerate, sound.channels)
        rate_hz = float(tag.get("rate_hz", sound.samplerate))
    full_scale = 2.0 ** (8 * frames.itemsize - 1) if frames.dtype.kind == "i" else 1.0
    described = tag.get("signals") or [{}] * frames.shape[1]
    signals = [
        Signal(
            str(about.get("name") or channel_name(channel)),
            frames[:, channel],
            str(about["unit"]) if about.get("unit") else None,
            float(about.get("scale", 1.0)) / full_scale,
            float(about.get("offset", 0.0)),
        )
        for channel, about in enumerate(described)
    ]
    details = Details(**{name: kind(tag[name]) for name, kind in _TAGGED_DETAILS.items() if name in tag})
    yield assemble(signals, rate_hz, options, details=details)


def stored_bytes(path: Path) -> int:
    with _opened(path) as sound:
        itemsize = np.dtype(_NUMBER_TYPES.get(sound.subtype, "float32")).itemsize
        check_size(sound.frames, sound.channels)
        return int(sound.frames * sound.channels * itemsize)


def _opened(path: Path) -> Any:
    # soundfile takes any file named .raw to have no header.
    return soundfile.SoundFile(
        io.BytesIO(path.read_bytes()) if path.suffix.lower() == ".raw" else _native(path)
    )


def _native(target: Path | BinaryIO) -> Path | BinaryIO | bytes:
    """On Linux a name need not be UTF-8, and soundfile takes such a one only as bytes."""
    return os.fsencode(target) if isinstance(target, Path) and os.name == "posix" else target


def _check_complete(log: str) -> None:
    """libsndfile reads what there is of a short file, and says so only in its log."""
    short = re.search(r"^\s*(?:data|SSND|riff|Riff size) : (\d+) \(should be (\d+)\)", log, re.MULTILINE)
    # Some writers count the eight bytes of a chunk's own header too.
    if short and int(short[1]) not in _UNKNOWN_SIZES and int(short[1]) > int(short[2]) + 8:
        raise cut_off(f"it should hold {int(short[1]):,} bytes and has {int(short[2]):,}")
    if "lacks an end-of-stream" in log and "Junk after the last page" in log:
        raise cut_off()


def _frames(sound: Any) -> NDArray[Any]:
    """Read in blocks where the length in the header cannot be checked against the file's size."""
    dtype = _NUMBER_TYPES.get(sound.subtype, "float32")
    is_packed = sound.format in ("FLAC", "OGG")
    block_length = _BLOCK_VALUES // sound.channels if is_packed else max(sound.frames, 1)
    try:
        blocks = [sound.read(block_length, dtype, always_2d=True)]
        while len(blocks[-1]) == block_length and sound.tell() < sound.frames:
            blocks.append(sound.read(block_length, dtype, always_2d=True))
    except soundfile.LibsndfileError as error:
        raise UnreadableFile("It is cut off or damaged part of the way in. Copy it again.") from error
    frames: NDArray[Any] = blocks[0] if len(blocks) == 1 else np.concatenate(blocks)
    if len(frames) < sound.frames:
        raise cut_off()
    return frames


def _tag(comment: str, header_rate_hz: int, channels: int) -> dict[str, Any]:
    """What `write_audio` noted, less what an audio editor has since made untrue."""
    if not comment.startswith(_TAG_START + "{"):
        return {}
    tag: dict[str, Any] = json.loads(comment.removeprefix(_TAG_START))
    if tag.get("header_rate_hz") != header_rate_hz:
        tag.pop("rate_hz", None)
    if len(tag.get("signals", ())) != channels:
        tag.pop("signals", None)
        tag.pop("reference_channel", None)
    return tag


def write_audio(
    target: Path | BinaryIO, recording: Recording, bits: Literal[8, 16, 24] | None = None
) -> None:
    """Write FLAC if `target` ends in .flac, and else WAV, so that `read` gives the recording back.

    Without `bits` the samples are floats in the signal's unit, neither clipped nor rounded (WAV only). With
    `bits`, stored integers that fit are written as they are, and anything else is scaled to full range.
    The comment tag holds each signal's name, unit and scale, whether the recording is simulated, its mains
    and tuned frequency, its reference channel, and a rate that the header cannot hold.
    """
    container = "FLAC" if isinstance(target, Path) and target.suffix.lower() == ".flac" else "WAV"
    if container == "FLAC" and (bits is None or len(recording.signals) > _MAX_FLAC_CHANNELS):
        raise EmilabError(f"FLAC holds integers only, in at most {_MAX_FLAC_CHANNELS} channels. Use WAV.")
    encoded = [
        _as_integers(signal, bits) if bits else (signal.values, 1.0, 0.0) for signal in recording.signals
    ]
    frames = np.column_stack([samples for samples, _, _ in encoded])
    if bits is None:
        with np.errstate(over="ignore"):
            subtype = "FLOAT" if np.array_equal(frames.astype(np.float32), frames) else "DOUBLE"
    else:
        subtype = f"PCM_{bits}" if bits > 8 else "PCM_S8" if container == "FLAC" else "PCM_U8"
    header_rate_hz = _header_rate(recording.rate_hz, container)
    tag: dict[str, Any] = {
        name: value for name in _TAGGED_DETAILS if (value := getattr(recording.details, name)) is not None
    }
    if header_rate_hz != recording.rate_hz:
        tag |= {"rate_hz": recording.rate_hz, "header_rate_hz": header_rate_hz}
    tag["signals"] = [
        {"name": signal.name, "unit": signal.unit, "scale": scale, "offset": offset}
        for signal, (_, scale, offset) in zip(recording.signals, encoded, strict=True)
    ]
    with explain_os_error("write the sound file"):
        try:
            with soundfile.SoundFile(
                _native(target), "w", header_rate_hz, frames.shape[1], subtype, format=container
            ) as sound:
                sound.comment = _TAG_START + json.dumps(tag, separators=(",", ":"))
                sound.write(frames)
        except soundfile.LibsndfileError as error:
            raise OSError(error.error_string.rstrip(".")) from error


def _header_rate(rate_hz: float, container: str) -> int:
    whole = min(max(round(rate_hz), 1), _MAX_HEADER_RATE_HZ[container])
    # Above 65,535 Hz a FLAC frame counts its rate in tens.
    return round(whole, -1) if container == "FLAC" and whole > 0xFFFF else whole


def _as_integers(signal: Signal, bits: int) -> tuple[NDArray[np.int32], float, float]:
    """Counts in the high bits of an int32, as libsndfile takes them; the value of full scale; the offset."""
    half_range = 2 ** (bits - 1)
    stored = signal.stored
    if stored.dtype.kind in "iu" and -half_range <= int(stored.min()) and int(stored.max()) < half_range:
        counts, step, offset = stored, signal.scale, signal.offset
    else:
        values = signal.values
        step, offset = float(np.abs(values).max()) / (half_range - 1) or 1.0, 0.0
        counts = np.rint(values / step)
    return counts.astype(np.int32) << (32 - bits), step * half_range, offset

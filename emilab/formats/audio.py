"""WAV, FLAC, Ogg, MP3 and the other sound files of libsndfile, and the one writer of WAV and FLAC."""

import io
import json
import os
import re
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, Literal

import numpy as np
import soundfile
from numpy.typing import NDArray

from emilab.core.errors import EmilabError, explain_os_error
from emilab.core.recording import Details, Recording, Signal
from emilab.formats.assembly import assemble, channel_name, check_size, cut_off
from emilab.formats.options import NeedsOption, ReadOptions, UnreadableFile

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
# A recorder that streams cannot know the size, and writes about 2 or 4 GB.
_UNKNOWN_SIZE = 0x7FFF0000
_LONGEST_NOTE = 16_384
_NOTES_CHUNK = re.compile(rb"(guan|LIST|id3 |iXML|wamd)(....)", re.DOTALL)


def recordings(path: Path, options: ReadOptions) -> Iterator[Recording]:
    chunks, mended = _chunks(path)
    with soundfile.SoundFile(io.BytesIO(mended)) if mended else _opened(path) as sound:
        _check_complete(sound.extra_info)
        check_size(sound.frames, sound.channels)
        frames = _frames(sound)
        tag = _tag(sound.comment, sound.samplerate, sound.channels)
        rate_hz = tag.get("rate_hz") or _true_rate(sound.samplerate, chunks.get(b"guan", b""), options)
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
    note = "Its header gave a wrong length, so it was read to its end." if mended else ""
    yield assemble(signals, rate_hz, options, details=details._replace(note=note))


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
    """Return the target as soundfile takes it: on Linux, a name that is not UTF-8 must be bytes."""
    return os.fsencode(target) if isinstance(target, Path) and os.name == "posix" else target


def _chunks(path: Path) -> tuple[dict[bytes, bytes], bytes | None]:
    """Return the start of each chunk of a WAV file by name and, if its size field is wrong, the file put right.

    A recorder that streams or loses power leaves a size that is too small, or a huge one. Some count the header.
    """
    chunks: dict[bytes, bytes] = {}
    end = path.stat().st_size
    with path.open("rb") as file:
        at = 12 if re.fullmatch(rb"RIFF....WAVE", file.read(12), re.DOTALL) else end
        data_at = data_size = 0
        while at + 8 <= end:
            file.seek(at)
            name, size = struct.unpack("<4sI", file.read(8))
            if name != b"data" and not (re.fullmatch(rb"[ -~]{4}", name) and at + size <= end):
                break
            chunks[name] = file.read(min(size, _LONGEST_NOTE))
            data_at, data_size = (at + 8, size) if name == b"data" else (data_at, data_size)
            at += 8 + size + size % 2
        rest = end - data_at - data_size
        file.seek(data_at + data_size)
        # Tags and padding may follow the samples too, and not every writer keeps chunks at even places.
        follows = file.read(_LONGEST_NOTE)
        is_tag = re.match(rb"\0?(ID3|TAG|id3 |LIST|guan)", follows) or (data_size and not any(follows))
        runs_on = at - data_at - data_size in (0, 1) and rest > 8 and not is_tag
        if (
            not data_at
            or end >= 2**32
            or not (runs_on or -data_at <= rest < 0 or (rest < 0 and data_size >= _UNKNOWN_SIZE))
        ):
            return chunks, None
    content = bytearray(path.read_bytes())
    struct.pack_into("<I", content, 4, end - 8)
    # The recorder may still have put its notes after the samples.
    for found in reversed(list(_NOTES_CHUNK.finditer(content, max(data_at, end - 4 * _LONGEST_NOTE)))):
        size = int.from_bytes(found[2], "little")
        if end - found.end() - size in (0, size % 2):
            chunks[bytes(found[1])], end = bytes(content[found.end() : found.end() + size]), found.start()
    struct.pack_into("<I", content, data_at - 4, end - data_at)
    return chunks, bytes(content)


def _true_rate(header_rate_hz: int, guano: bytes, options: ReadOptions) -> float | None:
    """Return the rate before a recorder slowed the sound, by its GUANO chunk. None leaves it to the user."""
    stated = {key: float(value) for key, value in re.findall(rb"(?m)^ *(Samplerate|TE) *: *(\d+)", guano)}
    slowed_hz = header_rate_hz * (stated.get(b"TE") or 1)
    rate_hz = stated.get(b"Samplerate") or slowed_hz
    if rate_hz == slowed_hz:
        return rate_hz
    if options.rate_hz is None:
        cause = f"Its header gives {header_rate_hz:,} samples a second, and its recorder's notes disagree."
        raise NeedsOption(cause, "rate_hz", guano.decode("ascii", "backslashreplace")[:500])
    return None


def _check_complete(log: str) -> None:
    """libsndfile reads what there is of a short file, and says so only in its log."""
    short = re.search(r"^\s*(?:data|SSND|riff|Riff size) : (\d+) \(should be (\d+)\)", log, re.MULTILINE)
    # Some writers count the eight bytes of a chunk's own header too.
    if short and int(short[2]) + 8 < int(short[1]) < _UNKNOWN_SIZE:
        raise cut_off(f"it should hold {int(short[1]):,} bytes and has {int(short[2]):,}")
    if "lacks an end-of-stream" in log and "Junk after the last page" in log:
        raise cut_off()


def _frames(sound: Any) -> NDArray[Any]:
    """Return the samples, shape (frames, channels). A packed file's length may be untrue, so it is read in blocks."""
    dtype = _NUMBER_TYPES.get(sound.subtype, "float32")
    is_packed = sound.format in ("FLAC", "OGG", "MP3")
    block_length = _BLOCK_VALUES // sound.channels if is_packed else max(sound.frames, 1)
    try:
        blocks = [sound.read(block_length, dtype, always_2d=True)]
        while len(blocks[-1]) == block_length and sound.tell() < sound.frames:
            blocks.append(sound.read(block_length, dtype, always_2d=True))
    except soundfile.LibsndfileError as error:
        raise UnreadableFile("It is cut off or damaged part of the way in. Copy it again.") from error
    frames: NDArray[Any] = blocks[0] if len(blocks) == 1 else np.concatenate(blocks)
    # The length of an MP3 file may be an estimate.
    if len(frames) < sound.frames * (0.9 if sound.format == "MP3" else 1):
        raise cut_off()
    return frames


def _tag(comment: str, header_rate_hz: int, channels: int) -> dict[str, Any]:
    """Return what `write_audio` noted, less what an audio editor has since made untrue."""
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
            singles = frames.astype(np.float32)
        subtype, frames = ("FLOAT", singles) if np.array_equal(singles, frames) else ("DOUBLE", frames)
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
    """Return the counts in the high bits of an int32, the value of full scale, and the offset."""
    half_range = 2 ** (bits - 1)
    stored = signal.stored
    if stored.dtype.kind in "iu" and -half_range <= int(stored.min()) and int(stored.max()) < half_range:
        counts, step, offset = stored, signal.scale, signal.offset
    else:
        values = signal.values
        step, offset = float(np.abs(values).max()) / (half_range - 1) or 1.0, 0.0
        counts = np.rint(values / step)
    return counts.astype(np.int32) << (32 - bits), step * half_range, offset

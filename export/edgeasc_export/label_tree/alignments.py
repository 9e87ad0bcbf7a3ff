"""Speech whose phones are timed: TIMIT `.phn` files and Montreal Forced Aligner TextGrids."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from praatio.utilities.textgrid_io import parseTextgridStr

from edgeasc.errors import EdgeascError
from edgeasc.sources.file import blocks, find_audio, open_audio
from edgeasc_export.datasets.text import read_text

MAX_ALIGNMENT_BYTES = 8 * 2**20
PAUSES = frozenset(("", "h#", "pau", "epi", "sil", "sp", "spn", "<eps>", "<unk>"))
SAME_INSTANT_SECONDS = 0.011
TIMIT_RATE, MIN_ALIGNED_SHARE = 16_000, 0.8
# praatio would read them as one label, in quadratic time.
TWO_LABELS_IN_A_ROW = re.compile(r'(text|mark) ?= ?"(?:(?!(?:intervals|points) ?\[).)*?\1 ?=', re.S)


class Interval(NamedTuple):
    """A phone, or a triplet of them, from `start` to `end` seconds."""

    start: float
    end: float
    name: str


class AlignedAudio(NamedTuple):
    audio: Path
    triplets: list[Interval]


def find_utterances(folder: Path) -> tuple[list[AlignedAudio], list[str]]:
    """Every alignment under `folder` with its audio, and a line for each that is left out."""
    by_stem = defaultdict(list)
    for audio in find_audio(folder):
        by_stem[audio.stem.casefold()].append(audio)
    utterances, problems = {}, []
    for path in find_audio(folder, suffixes=(".phn", ".textgrid")):
        try:
            audio = _audio_of(path, by_stem[path.stem.casefold()])
            tiers = read_phones(path, audio)
        except EdgeascError as error:
            problems.append(str(error))
        except OSError as error:
            problems.append(f"{error.filename}: {error.strerror}")
        else:
            utterances[audio] = AlignedAudio(audio, [t for tier in tiers for t in triplets(tier)])
    if not utterances:
        cause = problems[0] if problems else "it has no .phn or .TextGrid files beside audio"
        raise EdgeascError(f"{folder} holds no aligned speech: {cause}")
    return list(utterances.values()), problems


def triplets(phones: list[Interval]) -> Iterator[Interval]:
    """Each run of three phones that no pause or gap breaks."""
    spoken = [phone for phone in phones if phone.name not in PAUSES]
    for one, two, three in zip(spoken, spoken[1:], spoken[2:], strict=False):
        if max(two.start - one.end, three.start - two.end) < SAME_INSTANT_SECONDS:
            yield Interval(one.start, three.end, f"{one.name} {two.name} {three.name}")


def read_phones(path: Path, audio: Path) -> list[list[Interval]]:
    """Each speaker's phones. A `.phn` file counts samples at the rate of `audio`."""
    text = read_text(path, max_bytes=MAX_ALIGNMENT_BYTES)
    tiers = [_phn(path, text, audio)] if path.suffix.lower() == ".phn" else _textgrid(path, text)
    if not any(tiers):
        raise EdgeascError(f"{path} has no phones: align it again")
    for tier in tiers:
        for phone in tier:
            if not 0 <= phone.start <= phone.end < math.inf:
                raise EdgeascError(f"{path} times {phone.name!r} backwards: align it again")
    return [sorted(tier) for tier in tiers]


def _phn(path: Path, text: str, audio: Path) -> list[Interval]:
    with open_audio(audio) as opened:
        rate = opened.rate
        # TIMIT's own rate needs no check, which would cost a pass over the audio.
        length = 0 if rate == TIMIT_RATE else sum(map(len, blocks(opened)))
    phones = []
    for number, line in enumerate(text.splitlines(), start=1):
        if match := re.fullmatch(r"([0-9]{1,12})\s+([0-9]{1,12})\s+(\S+)", line.strip()):
            phones.append(Interval(int(match[1]) / rate, int(match[2]) / rate, _phone(match[3])))
        elif line.strip():
            raise EdgeascError(f"{path}, line {number} is not 'start-sample end-sample phone'")
    if phones and phones[-1].end < MIN_ALIGNED_SHARE * length / rate:
        raise EdgeascError(f"{path} ends long before its audio: it must count samples at {rate} Hz")
    return phones


def _textgrid(path: Path, text: str) -> list[list[Interval]]:
    unreadable = EdgeascError(f"{path} is not a readable TextGrid: align it again")
    if TWO_LABELS_IN_A_ROW.search(text):
        raise unreadable
    try:
        tiers = [
            [
                Interval(float(start), float(end), _phone(name))
                for start, end, name in tier["entries"]
            ]
            for tier in parseTextgridStr(text)["tiers"]
            # With several speakers, the aligner writes "NAME - phones".
            if re.search(r"\bphones?$", tier["name"].casefold())
        ]
    except Exception as error:  # praatio raises whatever the damage happens to cause.
        raise unreadable from error
    if not tiers:
        raise EdgeascError(f"{path} has no tier named 'phones': rename the one that holds them")
    return tiers


def _phone(name: str) -> str:
    """ARPAbet's `AH0` is TIMIT's `ah`. Other alphabets, where case may matter, stay as they are."""
    match = re.fullmatch(r"([A-Z][A-Z#-]*)[012]?", name.strip())
    return match[1].lower() if match else name.strip()


def _audio_of(alignment: Path, namesakes: list[Path]) -> Path:
    """The file beside it, or, as the aligner writes to a tree of its own, its counterpart."""
    folder = alignment.parent
    beside = [each for each in namesakes if each.parent == folder]
    mirrored = [each for each in namesakes if each.parent.name == folder.name]
    choices = beside[:1] or mirrored or namesakes
    if len(choices) != 1:
        raise EdgeascError(f"{alignment} has no audio file of its own: put that beside it")
    return choices[0]

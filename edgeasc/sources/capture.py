"""The capture process: all use of PortAudio, which can hang, and sees only the devices that were
there when it started. It runs as a script, and imports neither NumPy nor edgeasc, to stay small.

Its argument is a JSON object: empty to list the inputs, or the parameters of `open_stream`. It
answers with a `LENGTH` and a JSON object, and then, for a stream, with a `STAMP` and float32
samples for each block.
"""

import ctypes
import itertools
import json
import os
import re
import struct
import sys
import threading
import time
from collections import deque
from contextlib import suppress
from typing import Any

LENGTH = struct.Struct("=I")
STAMP = struct.Struct("=d?7x")
"""When the block came from the driver, and whether audio was lost."""

RATES = (48_000, 44_100, 32_000, 16_000, 96_000, 192_000, 24_000, 8_000)
# Sound servers and ALSA's plug-ins claim dozens of channels, and make up the ones they lack.
MOST_REAL_CHANNELS = 8
BLOCKS_PER_SECOND = 4
# With more, the driver would hand over audio less often than once a block.
BUFFER_BLOCKS = 3
RECENT_BLOCKS = 4
# Each look is this much earlier than the last, which follows a fast card. A miss waits a step.
EARLY_SECONDS = 0.0005
STEP_SECONDS = 0.005
# A device with no clock of its own, such as ALSA's null, must not take a whole core.
MOST_SPEED = 16
RARE_SECONDS = 60
INPUT_OVERFLOWED = -9981
NO_INPUT = "no microphone was found: plug one in, check that it is free, and join the audio group"

type Device = dict[str, Any]


def list_inputs(portaudio: Any) -> list[Device]:
    return [
        {
            "index": device["index"],
            "name": device["name"],
            "channels": device["max_input_channels"],
            "rate": round(device["default_samplerate"]),
            "default": device["index"] == portaudio.default.device[0],
        }
        for device in portaudio.query_devices()
        if device["max_input_channels"] > 0
    ]


def choose(inputs: list[Device], wanted: str | None) -> Device:
    """The input called `wanted`, or else the first whose name holds it. None means the default."""
    if wanted is None:
        matches = [device for device in inputs if device["default"]] or inputs
    else:
        # A name copied from the list ends with a card number, which moves between boots.
        part = re.sub(r"(?<=\S) \(hw:\d+,\d+\)$", "", wanted.strip()).casefold()
        matches = [device for device in inputs if device["name"] == wanted] + sorted(
            (device for device in inputs if part in device["name"].casefold()),
            key=lambda device: device["name"].casefold() != part,
        )
    if matches:
        return matches[0]
    if not inputs:
        raise LookupError(NO_INPUT)
    names = ", ".join(repr(device["name"]) for device in inputs)
    raise LookupError(f"no free input has that name; the inputs are {names}")


def unload_plugins() -> None:
    """Looking for inputs loads every ALSA plug-in, and with one of them all of ffmpeg."""
    with suppress(OSError):  # Only Linux has ALSA.
        ctypes.CDLL("libasound.so.2").snd_config_update_free_global()


def open_stream(
    portaudio: Any, device: str | None, rate: int | None, least_channels: int
) -> tuple[Device, Any]:
    """Open the first format that the device takes. PortAudio converts any width to float32."""
    chosen = choose(list_inputs(portaudio), device)
    unload_plugins()
    most = chosen["channels"]
    if least_channels > most:
        raise LookupError(f"it has no channel {least_channels}, only {most}")
    first = most if most <= MOST_REAL_CHANNELS else max(2, least_channels)
    formats = [
        (hertz, channels)
        for hertz in ([rate] if rate else dict.fromkeys((*RATES, chosen["rate"])))
        for channels in dict.fromkeys((first, least_channels, most))
    ]
    errors = []
    for hertz, channels in formats:
        # Blocks of one hop cost the least. Where a hop is no whole number of samples they would
        # slide against the decisions, and short ones keep the delay down instead.
        frames = hertz // (20 if hertz % BLOCKS_PER_SECOND else BLOCKS_PER_SECOND)
        try:
            stream = portaudio.RawInputStream(
                hertz, frames, chosen["index"], channels, "float32", BUFFER_BLOCKS * frames / hertz
            )
        except portaudio.PortAudioError as error:
            errors.append(error.args[0])
        else:
            return {**chosen, "rate": hertz, "channels": channels, "frames": frames}, stream
    raise LookupError(errors[0])


def answer(**fields: Any) -> None:
    text = json.dumps(fields).encode()
    sys.stdout.buffer.write(LENGTH.pack(len(text)) + text)
    sys.stdout.buffer.flush()


def available(stream: Any) -> int:
    """The frames in the driver's buffer. An overrun empties it, and the next read reports that."""
    try:
        return stream.read_available
    except Exception as error:
        if INPUT_OVERFLOWED not in error.args:
            raise
        return 0


def holds_a_block(stream: Any, period: float) -> bool:
    """Wait for the first block. The buffer of a shared card, for one, is too small for it."""
    while not available(stream):
        time.sleep(STEP_SECONDS)
    deadline = time.monotonic() + 2 * period
    while available(stream) < stream.blocksize:
        if time.monotonic() > deadline:
            stream.read(stream.blocksize)  # What the buffer holds by now is stale.
            return False
        time.sleep(STEP_SECONDS)
    return True


def send_blocks(stream: Any) -> None:
    """Sleep until each block is whole and read just that, if the driver's buffer has the room.

    Left to wait by itself, PortAudio takes part of the next block whenever it is a little late,
    and from then on hands over every block up to a period after its end.
    """
    frames, period = stream.blocksize, stream.blocksize / stream.samplerate
    stream.start()
    roomy = holds_a_block(stream, period)
    started, last_overrun = time.monotonic(), float("-inf")
    # When block 0 would have come, going by each of the latest. The earliest is nearest the truth.
    origins = deque([started - period], maxlen=RECENT_BLOCKS)
    for count in itertools.count(1):
        pause = min(origins) + count * period - EARLY_SECONDS - time.monotonic()
        behind = True
        while roomy and available(stream) < frames:
            time.sleep(max(pause, STEP_SECONDS))
            pause, behind = 0, False
        samples, overrun = stream.read(frames)
        now = time.monotonic()
        if overrun:  # If that keeps happening, the buffer has no room to spare.
            roomy, last_overrun = roomy and now - last_overrun > RARE_SECONDS, now
        # A block that was already there says nothing of when it came, so look for the next at once.
        origins.append(now - (count + behind) * period)
        # This blocks only if the daemon is seconds behind, and overruns the driver, as it should.
        os.writev(1, (STAMP.pack(now, overrun), samples))
        if (ahead := started + (count - 1) * period / MOST_SPEED - now) > 0:
            time.sleep(ahead)


def leave(reason: str) -> None:
    print(f"\n{reason}", file=sys.stderr, flush=True)
    os._exit(1)  # PortAudio's own clean-up can hang.


def main(request: dict[str, Any]) -> None:
    try:
        import sounddevice
    except OSError:
        answer(fatal="PortAudio is missing: run sudo apt install libportaudio2")
        return
    if not request:
        answer(inputs=list_inputs(sounddevice))
        return
    device, stream = open_stream(sounddevice, **request)
    answer(**device)
    with suppress(sounddevice.PortAudioError):
        send_blocks(stream)
    leave("it stopped, or was unplugged")


def leave_with_parent() -> None:
    """Free the microphone even if the daemon is killed while PortAudio hangs."""
    os.read(0, 1)
    os._exit(0)


if __name__ == "__main__":
    threading.Thread(target=leave_with_parent, daemon=True).start()
    try:
        main(json.loads(sys.argv[1]))
    except Exception as error:
        leave(str(error))
    os._exit(0)

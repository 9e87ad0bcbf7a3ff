"""What users would otherwise run, each as a callable on consecutive blocks of 16 kHz audio."""

from importlib.metadata import distribution
from pathlib import Path

import numpy as np

from edgeasc.arrays import Floats
from edgeasc.features.ring import Ring
from edgeasc.inference.graph import open_session

BLOCK = 4096
"""256 ms: eight of Silero's frames."""


class Silero:
    """Silero VAD's cheapest export. Returns a probability for each 512 samples."""

    def __init__(self) -> None:
        name = "silero_vad/data/silero_vad_16k_sequence.onnx"
        self._session = open_session(
            Path(str(distribution("silero-vad").locate_file(name))).read_bytes()
        )
        self._ring = Ring(window=576, step=512, most_rows=BLOCK)
        self._h = self._c = np.zeros((1, 1, 128), np.float32)

    def __call__(self, block: Floats) -> Floats:
        feed = {"input": self._ring.push(block), "h": self._h, "c": self._c}
        probabilities, self._h, self._c = self._session.run(["speech_probs", "hn", "cn"], feed)
        return probabilities


class Earshot:
    """The cheapest good detector. Returns a probability for each 256 samples."""

    def __init__(self) -> None:
        import earshot

        self._detector = earshot.Detector()

    def __call__(self, block: Floats) -> list[float]:
        return [self._detector.predict_f32(frame) for frame in block.reshape(-1, 256)]


class Int8Yamnet:
    """Quantised YAMNet on the last 96 log-mel frames, each of which is computed once."""

    def __init__(self, peers: Path) -> None:
        from ai_edge_litert.interpreter import Interpreter

        self._network = Interpreter(str(peers / "yamnet_int8.tflite"), num_threads=1)
        self._network.allocate_tensors()
        self._input = self._network.get_input_details()[0]
        self._output = self._network.get_output_details()[0]["index"]
        self._taper = np.hanning(401)[:-1].astype(np.float32)
        bins = np.log1p(np.fft.rfftfreq(512, 1 / 16_000) / 700)
        edges = np.linspace(np.log1p(125 / 700), np.log1p(7500 / 700), 66)
        triangles = 1 - np.abs(bins[:, None] - edges[1:-1]) / (edges[1] - edges[0])
        self._bank = np.maximum(triangles, 0).astype(np.float32)
        self._held = np.zeros(240, np.float32)
        self._mel = np.zeros((96, 64), np.float32)

    def __call__(self, block: Floats) -> np.ndarray:
        samples = np.concatenate((self._held, block))
        frames = np.lib.stride_tricks.sliding_window_view(samples, 400)[::160]
        self._held = samples[len(frames) * 160 :]
        mel = np.log(np.abs(np.fft.rfft(frames * self._taper, 512)) @ self._bank + 0.001)
        patch = self._mel = np.concatenate((self._mel, mel))[-96:]
        scale, zero = self._input["quantization"]
        if scale:
            patch = np.clip(np.rint(patch / scale + zero), -128, 127)
        self._network.set_tensor(self._input["index"], patch[None].astype(self._input["dtype"]))
        self._network.invoke()
        return self._network.get_tensor(self._output)


class FloatYamnet:
    """YAMNet in ONNX Runtime, on the last 975 ms."""

    def __init__(self, peers: Path) -> None:
        self._session = open_session((peers / "yamnet.onnx").read_bytes())
        self._ring = Ring(window=15_600, step=BLOCK, most_rows=BLOCK)

    def __call__(self, block: Floats) -> Floats:
        return self._session.run(["scores"], {"waveform": self._ring.push(block)})[0]


class Pair:
    """Silero plus int8 YAMNet: what edgeasc's speed is measured against."""

    def __init__(self, peers: Path) -> None:
        self._speech, self._sounds = Silero(), Int8Yamnet(peers)

    def __call__(self, block: Floats) -> tuple[Floats, np.ndarray]:
        return self._speech(block), self._sounds(block)


class LeanPair:
    """Earshot, plus int8 YAMNet on every fourth block: what a careful user would build."""

    def __init__(self, peers: Path) -> None:
        self._speech, self._sounds = Earshot(), Int8Yamnet(peers)
        self._waiting: list[Floats] = []

    def __call__(self, block: Floats) -> tuple[list[float], np.ndarray | None]:
        self._waiting.append(block)
        if len(self._waiting) < 4:
            return self._speech(block), None
        second, self._waiting = np.concatenate(self._waiting), []
        return self._speech(block), self._sounds(second)

// Prints a JSON decision for each 250 ms of a WAV file, from a graph that `edgeasc export` wrote.
//
//   npm install
//   node decide.mjs edgeasc.onnx recording.wav

import { readFileSync } from "node:fs";
import * as ort from "onnxruntime-web";
import protobuf from "protobufjs";
import wavefile from "wavefile";

const RATE = 16000;
const HOP = 4000;

function fail(message) {
  console.error(message);
  process.exit(1);
}

function readSamples(path) {
  const wav = new wavefile.WaveFile(readFileSync(path));
  if (wav.fmt.sampleRate !== RATE || wav.fmt.numChannels !== 1) {
    fail(`${path} must be mono at ${RATE} Hz: try ffmpeg -i ${path} -ac 1 -ar ${RATE} new.wav`);
  }
  wav.toBitDepth("32f");
  return wav.getSamples(false, Float32Array);
}

// ONNX Runtime's other interfaces hand out a model's metadata. Here it is read from the file.
function readMetadata(model) {
  const { root } = protobuf.parse(`syntax = "proto3";
    message Entry { string key = 1; string value = 2; }
    message Model { repeated Entry metadata = 14; }`);
  const { metadata } = root.lookupType("Model").decode(model);
  return Object.fromEntries(metadata.map(({ key, value }) => [key, value]));
}

const byLabel = (labels, values) => Object.fromEntries(values.map((x, i) => [labels[i], x]));

const [modelPath, wavPath] = process.argv.slice(2);
if (!wavPath) fail("usage: node decide.mjs MODEL.onnx RECORDING.wav");
const samples = readSamples(wavPath);
const model = readFileSync(modelPath);

ort.env.wasm.numThreads = 1;
const session = await ort.InferenceSession.create(model);
const metadata = readMetadata(model);
const answers = JSON.parse(metadata.scene_answers);
const sounds = JSON.parse(metadata.sound_labels);

// Every input but the audio is a state: zeros at first, and then the output `next_` + its name.
const states = session.inputMetadata.filter(({ name }) => name !== "audio");
const feed = {};
for (const { name, shape } of states) {
  feed[name] = new ort.Tensor(new Float32Array(shape.reduce((a, b) => a * b, 1)), shape);
}

for (let end = HOP; end <= samples.length; end += HOP) {
  feed.audio = new ort.Tensor(samples.slice(end - HOP, end), [HOP]);
  const outputs = await session.run(feed);
  for (const { name } of states) feed[name] = outputs[`next_${name}`];
  if (end === HOP) continue; // A decision needs a segment, which is two hops.

  const values = (name) => [...(outputs[name]?.data ?? [])];
  const decision = {
    t: end / RATE,
    scene: answers[values("scene")[0]],
    scene_scores: byLabel(answers, values("scene_scores")),
    speech: values("speech")[0] === 1,
    speech_prob: values("speech_prob")[0],
    level_dbfs: values("level_dbfs")[0],
    sounds: sounds.filter((_, i) => values("sounds")[i]),
    sound_scores: byLabel(sounds, values("sound_scores")),
  };
  console.log(JSON.stringify(decision));
}

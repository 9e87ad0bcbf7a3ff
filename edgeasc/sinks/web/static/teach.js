// Naming a stretch, and the note that follows each step from its training to its result.

import { read, write } from "./api.js";
import { chosenStretch } from "./picker.js";
import { byId, element, fill, percent, redraw, setText } from "./shared.js";
import { describeStep, showTaught } from "./taught.js";

const NOTE_MS = 12_000;

const form = byId("naming");
let labels = { scene: [], sound: [] };
let revision, taught, lastStep, noteTimer;

export const labelsOf = (kind) => labels[kind];

export function showTeaching(state) {
  document.body.classList.toggle("teaching", Boolean(state.teaching));
  if (!state.teaching) return;
  labels = { scene: state.labels, sound: state.sounds };
  suggest();
  showProgress(state.teaching.training);
  if (revision !== state.teaching.revision) read("api/teach").then((answer) => answer && show(answer));
}

/** Takes a step, and says how it went. True if it was taken. */
export async function act(path, body) {
  try {
    const answer = await write(path, body);
    lastStep = answer.step;
    show(answer);
    return true;
  } catch (error) {
    lastStep = undefined;
    note(`${error.message[0].toUpperCase()}${error.message.slice(1)}.`, "refused");
    return false;
  }
}

function show(answer) {
  // An answer can be overtaken by a later one.
  if (answer.revision < revision && answer.now < taught.now) return;
  [taught, revision] = [answer, answer.revision];
  showTaught(taught);
  showProgress(taught.training);
  if (!lastStep) return;
  const step = `${lastStep.undone ? "Undone: " : ""}${describeStep(lastStep)}.`;
  if (taught.training) return note(`${step} Training…`, "busy");
  const learnt = taught.labels.find(({ kind, label }) => kind === lastStep.example?.kind && label === lastStep.label);
  const score = lastStep.undone || (learnt?.accuracy ?? null) === null ? "" : `, ${percent(learnt.accuracy)} right`;
  note(`${step} ${taught.problems.length ? "Training failed." : `In use now${score}.`}`, "done");
}

function showProgress(training) {
  document.body.classList.toggle("training", Boolean(training));
  setText(byId("stage"), training ? `${training.stage}, ${percent(training.progress)}` : "");
  for (const bar of document.querySelectorAll(".progress div")) fill(bar, training?.progress ?? 0);
}

function note(text, mood) {
  clearTimeout(noteTimer);
  setText(byId("note-text"), text);
  Object.assign(byId("note"), { className: `card ${mood}`, hidden: false });
  byId("note-undo").hidden = !lastStep;
  setText(byId("note-undo"), lastStep?.undone ? "Redo" : "Undo");
  if (mood === "done") noteTimer = setTimeout(dismiss, NOTE_MS);
}

function dismiss() {
  byId("note").hidden = true;
  lastStep = undefined;
}

function suggest() {
  const kind = form.elements.kind.value;
  const known = [...labels[kind], ...(kind === "sound" ? ["background"] : [])];
  redraw(byId("known"), known, () => known.map((label) => element("option", "", label)));
  form.elements.label.placeholder = kind === "scene" ? "such as cooking" : "such as doorbell";
}

form.onchange = suggest;
form.onsubmit = async (event) => {
  event.preventDefault();
  const { kind, label, teach } = form.elements;
  teach.disabled = true;
  if (await act("api/teach", { kind: kind.value, label: label.value, ...chosenStretch() })) label.value = "";
  teach.disabled = false;
};
byId("note-undo").onclick = () => act(`api/teach/${lastStep.undone ? "redo" : "undo"}`, { step: lastStep.id });
byId("note-close").onclick = dismiss;
for (const sheet of document.querySelectorAll("dialog")) {
  // A click on the backdrop has the sheet itself as its target.
  sheet.onclick = ({ target }) => {
    if (target === sheet || target.matches(".cancel")) sheet.close();
  };
}

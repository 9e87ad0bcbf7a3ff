// The latest answers and alerts. "That was wrong" opens a sheet, and one more tap says what it was.

import { deviceTime } from "./api.js";
import { colourOf } from "./colours.js";
import { button, byId, clockTime, coloured, duration, element, redraw, setText } from "./shared.js";
import { act, labelsOf } from "./teach.js";

const MOST_RECENT = 200;
// The present answer may be old, and have been right at first.
const PRESENT_SECONDS = 20;
const LONGEST_SECONDS = 120;
const SHORTEST_SECONDS = { scene: 4, sound: 1 };
const JOIN_SECONDS = 0.01;
const OPEN_SECONDS = 1.5;
const NOTHING = { scene: ["unknown", "None of these"], sound: ["background", "Nothing"] };

let runs = [];

/** The history gives a span that is still open in two parts. */
function joined(spans, now) {
  const [all, last] = [[], new Map()];
  for (const [kind, label, start, end] of spans.toSorted((a, b) => a[2] - b[2])) {
    if (kind === "speech" || label === "silence") continue;
    const key = `${kind} ${label}`;
    if (!(start - last.get(key)?.end < JOIN_SECONDS)) last.set(key, all[all.push({ kind, label, start }) - 1]);
    Object.assign(last.get(key), { end, open: now - end < OPEN_SECONDS });
  }
  return all;
}

export function showRecent({ now, spans }) {
  runs = joined(spans, now);
  const recent = runs.slice(-MOST_RECENT).reverse();
  const key = recent.map(({ kind, label, start, end, open }) => [kind, label, start, open || end]);
  redraw(byId("recent"), key, () => recent.map(({ kind, label, start, end, open }) => {
    const when = `${clockTime(start)} · ${open ? "now" : duration(end - start)}`;
    const name = element("span", `name ${kind}`, label);
    // By the time of the tap, an open run has grown.
    const find = () => runs.find((run) => run.kind === kind && run.label === label && run.end >= end);
    const wrong = button("That was wrong", () => correct(find()), "small teach-only");
    return coloured(element("li", "", element("div", "", name, element("small", "", when)), wrong), colourOf(label));
  }));
}

export function correctPresent({ scene, scene_scores }) {
  const end = deviceTime();
  const run = runs.findLast(({ kind }) => kind === "scene");
  const began = run?.open && run.label === scene ? run.start : end;
  const scores = new Map(Object.entries(scene_scores));
  correct({ kind: "scene", label: scene, start: Math.max(began, end - PRESENT_SECONDS), end }, scores);
}

/** The answer or alert at a time, or within `reach` seconds of it. */
export function correctAt(kind, time, reach) {
  const distance = ({ start, end }) => Math.max(start - time, time - end, 0);
  const [run] = runs.filter((one) => one.kind === kind && distance(one) <= reach)
    .sort((a, b) => distance(a) - distance(b) || b.start - a.start);
  if (run) correct({ ...run, end: Math.min(run.end, Math.max(time + LONGEST_SECONDS / 2, run.start + LONGEST_SECONDS)) });
}

function correct({ kind, label: wrong, start: began, end }, scores = new Map()) {
  const start = Math.min(Math.max(began, end - LONGEST_SECONDS), end - SHORTEST_SECONDS[kind]);
  const teach = (label) => {
    byId("correction").close();
    act("api/teach", { kind, label, start, end, wrong: labelsOf(kind).includes(wrong) ? wrong : null });
  };
  const likely = labelsOf(kind).toSorted((a, b) => (scores.get(b) ?? 0) - (scores.get(a) ?? 0));
  const others = likely.map((label) => [label, label]);
  const choices = kind === "sound" ? [NOTHING.sound, ...others] : [...others, NOTHING.scene];
  setText(byId("correction-title"), wrong === "unknown" ? "What was it?" : `Not ${wrong}? What was it?`);
  setText(byId("correction-times"), `${clockTime(start)} to ${clockTime(end)}`);
  byId("choices").replaceChildren(...choices.filter(([label]) => label !== wrong).map(([label, text]) =>
    coloured(button(text, () => teach(label), `name ${kind}`), colourOf(label))));
  const form = byId("other");
  form.reset();
  form.onsubmit = (event) => {
    event.preventDefault();
    teach(form.elements.label.value);
  };
  byId("correction").showModal();
}

// What has been taught: each label with its accuracy and examples, the scenes that are off, and the steps.

import { colourOf } from "./colours.js";
import { button, byId, coloured, duration, element, fill, percent, plural, redraw, setText } from "./shared.js";
import { act } from "./teach.js";

const WHEN = new Intl.DateTimeFormat([], {
  month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", hourCycle: "h23",
});
const LEAST_CONFUSION = 0.02;

const opened = new Set();

export function describeStep({ action, label, example, examples }) {
  const some = plural(examples.length, "example");
  return {
    teach: `Taught ${duration(example?.seconds)} as ${label}${example?.wrong ? `, not ${example.wrong}` : ""}`,
    rename: `Renamed ${some} to ${label}`,
    delete: `Deleted ${some} of ${label}`,
    switch_off: `Switched ${label} off`,
    switch_on: `Switched ${label} on`,
  }[action];
}

export function showTaught({ labels, examples, scenes, steps, notes, problems }) {
  redraw(byId("labels"), [labels, examples], () => labels.map((entry) => labelRow(entry, examples)));
  redraw(byId("notes"), notes, () => notes.map((text) => element("li", "", text)));
  redraw(byId("switches"), scenes, () => scenes.map(sceneSwitch));
  redraw(byId("steps"), steps, () => steps.toReversed().map(stepRow));
  setText(byId("step-count"), String(steps.length));
  byId("retry").hidden = !problems.length;
}

function labelRow({ kind, label, seconds, accuracy, confused_with, false_alerts_per_hour }, all) {
  const examples = all.filter((one) => one.kind === kind && one.label === label);
  const facts = [kind, plural(examples.length, "example"), duration(seconds)];
  const confusions = Object.entries(confused_with).filter(([, share]) => share >= LEAST_CONFUSION)
    .sort((a, b) => b[1] - a[1]).map(([other, share]) => `${other} ${percent(share)}`);
  if (confusions.length) facts.push(`confused with ${confusions.join(", ")}`);
  if (false_alerts_per_hour) facts.push(`${false_alerts_per_hour.toFixed(1)} false alerts an hour`);
  const bar = element("div", "");
  fill(bar, accuracy ?? 0);
  const summary = element(
    "summary", "",
    element("b", `name ${kind}`, label),
    element("div", "meter", bar),
    element("span", "value accuracy", accuracy === null ? "–" : `${percent(accuracy)} right`),
    element("small", "", facts.join(" · ")),
  );
  const rows = examples.map((one) => {
    const text = `${WHEN.format(1000 * one.start)} · ${duration(one.seconds)}`;
    return editable(one.usable ? text : `${text} · for another model`, label, [one]);
  });
  if (examples.length > 1) rows.push(editable(`All ${examples.length} examples`, label, examples));
  const details = element("details", "", summary, element("ul", "rows", ...rows));
  const key = `${kind} ${label}`;
  details.open = opened.has(key);
  details.ontoggle = () => opened[details.open ? "add" : "delete"](key);
  return coloured(element("li", "", details), colourOf(label));
}

function editable(text, label, examples) {
  const ids = examples.map(({ id }) => id);
  return element(
    "li", "",
    element("div", "", text),
    button("Rename", () => rename(label, ids), "small"),
    button("Delete", () => act("api/teach/delete", { examples: ids }), "small"),
  );
}

function rename(label, examples) {
  const form = byId("new-name");
  form.elements.label.value = label;
  form.onsubmit = (event) => {
    event.preventDefault();
    byId("renaming").close();
    act("api/teach/rename", { examples, label: form.elements.label.value });
  };
  byId("renaming").showModal();
  form.elements.label.select();
}

function sceneSwitch({ label, on }) {
  const toggle = button(label, () => act("api/teach/switch", { label, on: !on }), "name scene");
  toggle.setAttribute("role", "switch");
  toggle.setAttribute("aria-checked", on);
  return coloured(toggle, colourOf(label));
}

function stepRow(step) {
  const text = element("div", "", element(step.undone ? "s" : "span", "", describeStep(step)));
  text.append(element("small", "", WHEN.format(1000 * step.time)));
  const [name, path] = step.undone ? ["Redo", "api/teach/redo"] : ["Undo", "api/teach/undo"];
  return element("li", "", text, button(name, () => act(path, { step: step.id }), "small"));
}

byId("retry").onclick = () => act("api/teach/retry", {});

// Choosing a stretch of the last hour: by dragging over the timeline, by a button, or by its times.

import { deviceTime, read } from "./api.js";
import { correctAt } from "./corrections.js";
import { byId, clamp, duration, setText } from "./shared.js";
import { Timeline } from "./timelines.js";

const DAY = 86_400;
const TICK_SECONDS = new Map([[120, 60], [600, 120], [3600, 900]]);
const TAP_PIXELS = 6;
const GRIP_PIXELS = 16;
const LEAST_RANGE_DB = 30;

const surface = byId("pick");
const zoom = () => Number(byId("zoom").value);
let spans = [];
let view, drag;
/** Either `{ last }`, in seconds before the moment of teaching, or `{ start, end }`. */
let choice = { last: 60 };

export function chosenStretch(now = deviceTime()) {
  return choice.last ? { start: now - choice.last, end: now } : choice;
}

export function showSpans(hour) {
  ({ spans } = hour);
  refresh();
}

async function refresh() {
  if (!document.body.classList.contains("teaching")) return;
  const held = await read("api/teach/levels", { seconds: zoom() });
  // The timeline holds still under a finger.
  if (!held || drag) return;
  view = new Timeline(held.start, held.end - held.start).addSpans(spans);
  view.draw(byId("picker"), TICK_SECONDS.get(zoom()));
  drawLevels(held.levels);
  choose(choice);
}

function drawLevels(levels) {
  const heard = levels.filter((level) => level !== null);
  const low = Math.min(...heard) - 6;
  const range = Math.max(Math.max(...heard) - low, LEAST_RANGE_DB);
  byId("levels").setAttribute("viewBox", `0 0 ${levels.length} 1`);
  const bars = levels.map((level, x) => (level === null ? "" : `M${x} 1h1v${(low - level) / range}h-1z`));
  byId("levels").firstElementChild.setAttribute("d", bars.join(""));
}

function choose(chosen) {
  choice = chosen;
  if (!view) return;
  const { start, end } = chosenStretch(view.start + view.seconds);
  const [left, right] = [start, end].map((time) => clamp((time - view.start) / view.seconds, 0, 1));
  Object.assign(byId("chosen").style, { left: `${100 * left}%`, right: `${100 * (1 - right)}%` });
  for (const [id, time] of [["from", start], ["to", end]]) {
    if (document.activeElement !== byId(id)) byId(id).value = new Date(1000 * time).toTimeString().slice(0, 8);
  }
  setText(byId("length"), end > start ? duration(end - start) : "");
  for (const one of byId("lasts").children) one.setAttribute("aria-pressed", Number(one.value) === choice.last);
}

function timeAt(x) {
  const { left, width } = surface.getBoundingClientRect();
  return view.start + view.seconds * clamp((x - left) / width, 0, 1);
}

surface.onpointerdown = ({ clientX: x, pointerId }) => {
  if (!view) return;
  const { start, end } = chosenStretch(view.start + view.seconds);
  const { left, right } = byId("chosen").getBoundingClientRect();
  const [fromLeft, fromRight] = [Math.abs(x - left), Math.abs(x - right)];
  // An edge of the stretch is moved, while the other stays.
  const gripped = Math.min(fromLeft, fromRight) < GRIP_PIXELS;
  drag = { x, anchor: gripped ? (fromLeft < fromRight ? end : start) : timeAt(x), before: choice };
  surface.setPointerCapture(pointerId);
};

surface.onpointermove = ({ clientX: x }) => {
  if (!drag || !(drag.moved ||= Math.abs(x - drag.x) > TAP_PIXELS)) return;
  choose({ start: Math.min(drag.anchor, timeAt(x)), end: Math.max(drag.anchor, timeAt(x)) });
};

surface.onpointerup = ({ clientX: x, clientY: y }) => {
  if (drag && !drag.moved) {
    const kind = y < byId("picker").querySelector("svg.sounds").getBoundingClientRect().top ? "scene" : "sound";
    const reach = kind === "sound" ? (GRIP_PIXELS * view.seconds) / surface.offsetWidth : 0;
    // The click that ends this tap must not land on the sheet that it opens.
    surface.addEventListener("click", () => correctAt(kind, timeAt(x), reach), { once: true });
  }
  drag = undefined;
};

/** The browser has taken the touch, to scroll the page. */
surface.onpointercancel = () => {
  if (drag) choose(drag.before);
  drag = undefined;
};

for (const [id, edge] of [["from", "start"], ["to", "end"]]) {
  byId(id).onchange = ({ target: { valueAsNumber } }) => {
    if (Number.isNaN(valueAsNumber)) return;
    const now = Math.floor(deviceTime());
    const date = new Date(1000 * now);
    const ahead = valueAsNumber / 1000 - (3600 * date.getHours() + 60 * date.getMinutes() + date.getSeconds());
    // The nearest moment with that time of day, which may be yesterday's.
    choose({ ...chosenStretch(), [edge]: now + ahead - DAY * Math.round(ahead / DAY) });
  };
}

for (const one of byId("lasts").children) {
  one.onclick = () => {
    byId("zoom").value = [...TICK_SECONDS.keys()].find((seconds) => seconds > one.value);
    choose({ last: Number(one.value) });
    refresh();
  };
}
byId("zoom").onchange = refresh;

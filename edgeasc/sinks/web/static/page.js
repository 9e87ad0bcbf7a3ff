// Hands each event, and the history, to the parts that draw them.

import { address, read, setDeviceTime, source } from "./api.js";
import { colourOf } from "./colours.js";
import { follow } from "./connection.js";
import { correctPresent, showRecent } from "./corrections.js";
import { Gammatonegram } from "./gammatonegram.js";
import { showBroken, showState } from "./health.js";
import { showSpans } from "./picker.js";
import { Scores } from "./scores.js";
import { byId, coloured, element, fill, percent, redraw, setText } from "./shared.js";
import { showTeaching } from "./teach.js";
import { drawDay, drawHour } from "./timelines.js";
import { Tree } from "./tree.js";

const HISTORY_MS = 5000;
const SETTLE_MS = 300;
const METER_DBFS = -90;
const NOT_A_LABEL = new Map([
  ["silence", "Too quiet to tell"],
  ["unknown", "Unlike the scenes that it knows"],
]);

let models, scenes, sounds, tree, gammatonegram, latest, undrawn, historyTimer;

function showSpeaking(speaking) {
  setText(byId("lamp"), speaking ? "Speech" : "No speech");
  byId("lamp").classList.toggle("on", speaking);
}

function showModels(state) {
  if (models === JSON.stringify([state.tree, state.sounds])) return;
  models = JSON.stringify([state.tree, state.sounds]);
  [...(state.teaching?.label_order ?? []), ...state.labels, ...state.sounds].forEach(colourOf);
  scenes = new Scores(byId("scores"), [state.tree].flat(Infinity), 12);
  sounds = new Scores(byId("sounds"), state.sounds, 18);
  tree = new Tree(state.tree);
  document.body.classList.toggle("no-sounds", !state.sounds.length);
}

function showRooms(rooms) {
  const names = rooms.map((room) => room.source);
  redraw(byId("rooms"), names, () => names.map((name) => {
    const link = element("a", "card", element("b", "name", name), element("span", "answer"));
    link.href = `?${new URLSearchParams({ source: name })}`;
    if (name === source) link.setAttribute("aria-current", "page");
    return link;
  }));
  rooms.forEach(({ scene, sounds: on, healthy }, index) => {
    const answer = byId("rooms").children[index].lastChild;
    coloured(answer, healthy ? colourOf(scene) : "var(--fault)");
    setText(answer, healthy ? [scene, ...on].join(" · ") : "no input");
  });
}

function showDevice(state) {
  setDeviceTime(state.now);
  showModels(state);
  showRooms(state.sources);
  document.title = `${state.name} · edgeasc`;
  setText(byId("name"), state.name);
  setText(byId("version"), `edgeasc ${state.version}`);
  byId("sign-out").hidden = !state.token;
  byId("coarse").hidden = state.token;
  showSpeaking(state.speaking);
  showState(state);
  showTeaching(state);
}

/** All from one decision, so that the answer, its confidence and the scores agree. */
function drawDecision() {
  const { scene, scene_scores, sounds: on, sound_scores, speech_prob, level_dbfs, embedding } = latest;
  undrawn = false;
  setText(coloured(byId("scene"), colourOf(scene)), scene);
  setText(byId("confidence"), NOT_A_LABEL.get(scene) ?? `${percent(scene_scores[scene])} confidence`);
  byId("wrong").disabled = scene === "silence";
  redraw(byId("sounds-on"), on, () => on.map((name) => coloured(element("li", "", name), colourOf(name))));
  setText(byId("speech-value"), percent(speech_prob));
  setText(byId("level-value"), `${Math.round(level_dbfs)} dBFS`.replace("-", "−"));
  fill(byId("speech-meter"), speech_prob);
  fill(byId("level-meter"), 1 - level_dbfs / METER_DBFS);
  scenes.show(scene_scores, [scene]);
  sounds.show(sound_scores, on);
  tree.show(embedding);
  gammatonegram.draw();
}

function receive(event) {
  if (event.type === "state") showDevice(event);
  if (event.type.startsWith("speech_")) showSpeaking(event.type === "speech_start");
  if (["scene_change", "sound_start", "sound_end"].includes(event.type)) refreshSoon();
  if (event.type === "decision") {
    gammatonegram.push(event);
    if (!undrawn) requestAnimationFrame(drawDecision);
    [latest, undrawn] = [event, true];
  }
}

async function refreshHour() {
  const hour = await read("api/spans", { since: "1h" });
  if (hour) for (const show of [drawHour, showSpans, showRecent]) show(hour);
}

/** The history hears of an event a moment after the page does. */
function refreshSoon() {
  historyTimer ??= setTimeout(() => refreshHour().then(() => (historyTimer = undefined)), SETTLE_MS);
}

function refreshHistory() {
  if (document.hidden || ["offline", "ended"].includes(byId("health").className)) return;
  refreshHour();
  read("api/history", { by: "quarter", since: "24h" }).then((day) => day && drawDay(day));
}

function begin(state) {
  if (source === null && state.sources.length) location.replace(`?${new URLSearchParams({ source: state.source })}`);
  gammatonegram = new Gammatonegram(state.bands);
  showDevice(state); // It gives the labels their colours.
  refreshHistory();
}

for (const link of document.querySelectorAll("footer a")) link.href = address(link.getAttribute("href"));
byId("wrong").onclick = () => correctPresent(latest);
setInterval(refreshHistory, HISTORY_MS);
follow({ begin, receive, broken: showBroken });

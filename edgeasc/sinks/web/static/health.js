// How the input is, and how old what the page shows has become. The state comes every second.

import { byId, duration, element, plural, redraw, setText } from "./shared.js";

const STALE_SECONDS = 2.5;
const CHECK_MS = 250;
const HEALTH = {
  ok: "Listening",
  waiting: "Waiting for input",
  dead: "Input is dead",
  clipping: "Input is clipping",
  stalled: "No decisions",
  offline: "Reconnecting",
  ended: "The clip ended",
};

let state, toldAt, broken;

export function showState(news) {
  [state, toldAt, broken] = [news, Date.now(), false];
  setText(byId("gaps"), state.gaps ? `${plural(state.gaps, "gap")}, ${duration(state.lost_seconds)}` : "");
  const problems = [...(state.input !== "ok" && state.message ? [state.message] : []), ...state.problems];
  redraw(byId("problems"), problems, () => problems.map((text) => element("li", "", text)));
  check();
}

export function showBroken() {
  broken = true;
  check();
}

function check() {
  if (!state) return;
  const silent = (Date.now() - toldAt) / 1000;
  const age = (state.decision_age ?? Infinity) + silent;
  let health = state.input === "ok" && age > STALE_SECONDS ? "stalled" : state.input;
  if (broken || silent > STALE_SECONDS) health = "offline";
  if (state.ended) health = "ended";
  setText(byId("health"), HEALTH[health]);
  byId("health").className = health;

  const stale = age > STALE_SECONDS || ["waiting", "offline", "ended"].includes(health);
  // Silence is an answer, but the scores are still those of the last sound.
  const scoresStale = stale || state.decision?.scene === "silence";
  document.body.classList.toggle("offline", health === "offline");
  markStale(".live:not(.scored)", stale, age);
  markStale(".live.scored", scoresStale, (state.scores_age ?? Infinity) + silent);
}

function markStale(selector, stale, age) {
  const text = Number.isFinite(age) ? `${duration(age)} ago` : "nothing heard yet";
  for (const card of document.querySelectorAll(selector)) {
    card.classList.toggle("stale", stale);
    setText(card.querySelector(".age"), stale ? text : "");
  }
}

setInterval(check, CHECK_MS);
document.addEventListener("visibilitychange", check);

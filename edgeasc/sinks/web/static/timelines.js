// The past hour, span by span, and the past day, by quarter hour. Times are Unix seconds.

import { colourOf } from "./colours.js";
import { byId, coloured, duration, element, svgElement } from "./shared.js";

const HOUR = 3600;
const DAY = 24 * HOUR;
const QUARTER = HOUR / 4;
const CLOCK = new Intl.DateTimeFormat([], { timeStyle: "short", hourCycle: "h23" });

/** Rectangles of one colour, as a single path, and the time that they stand for. */
class Track {
  seconds = 0;
  #outline = "";

  constructor(name, colour) {
    Object.assign(this, { name, colour });
  }

  add(seconds, x, width, y = 0, height = 1) {
    this.seconds += seconds;
    this.#outline += `M${x} ${y}h${width}v${height}h${-width}z`;
  }

  path(row = 0) {
    const path = svgElement("path", { d: this.#outline, transform: `translate(0 ${row})` });
    path.appendChild(svgElement("title")).textContent = `${this.name}: ${duration(this.seconds)}`;
    return coloured(path, this.colour);
  }

  key(kind) {
    const value = element("span", "value", duration(this.seconds));
    return coloured(element("li", kind, element("span", "name", this.name), value), this.colour);
  }
}

export class Timeline {
  #speech = new Track("speech", "var(--speech)");
  #tracks = { scene: new Map(), sound: new Map() };

  constructor(start, seconds) {
    Object.assign(this, { start, seconds });
  }

  track(kind, label) {
    if (kind === "speech") return this.#speech;
    const tracks = this.#tracks[kind];
    if (!tracks.has(label)) tracks.set(label, new Track(label, colourOf(label)));
    return tracks.get(label);
  }

  addSpans(spans) {
    for (const [kind, label, start, end] of spans) {
      const from = Math.max(start, this.start);
      const seconds = Math.min(end, this.start + this.seconds) - from;
      if (seconds > 0) this.track(kind, label).add(seconds, from - this.start, seconds);
    }
    return this;
  }

  draw(card, tickSeconds) {
    const [scenes, sounds] = Object.values(this.#tracks).map((tracks) =>
      [...tracks.values()].sort((a, b) => b.seconds - a.seconds));
    const lane = (name, rows, paths) => {
      const svg = card.querySelector(`svg.${name}`);
      svg.setAttribute("viewBox", `0 0 ${this.seconds} ${rows}`);
      svg.style.setProperty("--rows", rows);
      svg.replaceChildren(...paths);
    };
    lane("scenes", 1, scenes.map((track) => track.path()));
    lane("speech", 1, [this.#speech.path()]);
    // Sounds overlap, so each has a row.
    lane("sounds", sounds.length || 1, sounds.map((track, row) => track.path(row)));
    card.querySelector(".legend").replaceChildren(
      ...scenes.map((track) => track.key("scene")),
      this.#speech.key("speech"),
      ...sounds.map((track) => track.key("sound")),
    );
    card.querySelector(".axis").replaceChildren(...this.#ticks(tickSeconds));
  }

  *#ticks(step) {
    const grain = Math.min(step, QUARTER);
    for (let time = Math.ceil(this.start / grain) * grain; time < this.start + this.seconds; time += grain) {
      const date = new Date(1000 * time);
      const position = (time - this.start) / this.seconds;
      if ((date.getHours() * HOUR + date.getMinutes() * 60) % step || position > 0.97) continue;
      const tick = element("span", "", CLOCK.format(date));
      tick.style.left = `${100 * position}%`;
      yield tick;
    }
  }
}

export function drawHour({ now, spans }) {
  new Timeline(now - HOUR, HOUR).addSpans(spans).draw(byId("hour"), QUARTER);
}

/** A day back reaches into a 97th quarter, which `edgeasc history --since 24h` counts too. */
export function drawDay({ now, periods }) {
  const timeline = new Timeline(Math.floor(now / QUARTER) * QUARTER - DAY, DAY + QUARTER);
  const width = 0.86 * QUARTER;
  for (const { start, heard_seconds, speech_seconds, scene_seconds, sound_seconds = {} } of periods) {
    const x = Date.parse(start) / 1000 - timeline.start;
    const whole = Math.max(heard_seconds, QUARTER);
    const bar = (kind, label, seconds, base = 1) => {
      timeline.track(kind, label).add(seconds, x, width, base - seconds / whole, seconds / whole);
      return base - seconds / whole;
    };
    Object.entries(scene_seconds).reduce((base, [label, seconds]) => bar("scene", label, seconds, base), 1);
    for (const [label, seconds] of Object.entries(sound_seconds)) bar("sound", label, seconds);
    bar("speech", "", speech_seconds);
  }
  timeline.draw(byId("day"), 6 * HOUR);
}

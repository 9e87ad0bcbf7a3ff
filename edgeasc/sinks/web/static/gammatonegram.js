// The last 20 seconds of gammatone frames, with the scene, speech and sounds of each hop beneath.

import { colourOf } from "./colours.js";
import { byId, element } from "./shared.js";

const HOP_SECONDS = 0.25;
const HOPS = 81;
// Bytes are half decibels. The colours follow the sound's range, but never magnify a small one.
const LEAST_RANGE = 80;
const MOST_RANGE = 130;
const STOPS = [[6, 5, 15], [45, 20, 98], [122, 36, 128], [203, 66, 112], [250, 135, 95], [253, 245, 185]];
const RAMP = Array.from({ length: 256 }, (_, step) => {
  const position = (step / 256) * (STOPS.length - 1);
  const [from, to] = STOPS.slice(Math.floor(position));
  return [...from.map((value, i) => value + (to[i] - value) * (position % 1)), 255];
}).flat();
const PIXELS = new Uint32Array(Uint8Array.from(RAMP).buffer);
const still = matchMedia("(prefers-reduced-motion: reduce)");

export class Gammatonegram {
  #hops = [];
  #bands;
  #frames;
  #range;
  #canvases = ["bands", "scene-lane", "speech-lane", "sound-lane"].map(byId);

  constructor({ count, frames, ticks }) {
    this.#frames = frames;
    this.#bands = count;
    const [picture, ...lanes] = this.#canvases;
    Object.assign(picture, { width: HOPS * this.#frames, height: count });
    for (const lane of lanes) lane.width = HOPS;
    byId("frequencies").replaceChildren(...Object.entries(ticks).map(([name, height]) => {
      const tick = element("span", "", name);
      tick.style.bottom = `${100 * height}%`;
      return tick;
    }));
  }

  push({ t, scene, speech, sounds, bands }) {
    const frames = Uint8Array.from(atob(bands), (character) => character.charCodeAt(0));
    this.#hops = this.#hops.filter((hop) => t - hop.t < HOPS * HOP_SECONDS);
    this.#hops.push({ t, scene, speech, sounds, frames });
  }

  draw() {
    if (!this.#hops.length) return;
    const [picture, scenes, speech, sounds] = this.#canvases.map((canvas) => canvas.getContext("2d"));
    const width = HOPS * this.#frames;
    const image = picture.createImageData(width, this.#bands);
    const pixels = new Uint32Array(image.data.buffer);
    const [low, high] = this.#followRange();
    for (const lane of [scenes, speech, sounds]) lane.clearRect(0, 0, HOPS, lane.canvas.height);
    speech.fillStyle = getComputedStyle(speech.canvas).color;

    for (const hop of this.#hops) {
      const column = HOPS - 1 - (this.#hops.at(-1).t - hop.t) / HOP_SECONDS;
      hop.frames.forEach((value, index) => {
        const x = column * this.#frames + Math.floor(index / this.#bands);
        const y = this.#bands - 1 - (index % this.#bands);
        const shade = Math.round((255 * (value - low)) / (high - low));
        pixels[y * width + x] = PIXELS[Math.min(Math.max(shade, 0), 255)];
      });
      scenes.fillStyle = colourOf(hop.scene);
      scenes.fillRect(column, 0, 1, 1);
      if (hop.speech) speech.fillRect(column, 0, 1, 1);
      const height = sounds.canvas.height / hop.sounds.length;
      hop.sounds.forEach((sound, row) => {
        sounds.fillStyle = colourOf(sound);
        sounds.fillRect(column, row * height, 1, height);
      });
    }
    picture.putImageData(image, 0, 0);
    if (still.matches) return;
    for (const canvas of this.#canvases) {
      canvas.animate({ transform: [`translateX(${100 / HOPS}%)`, "none"] }, 1000 * HOP_SECONDS);
    }
  }

  #followRange() {
    const values = new Uint8Array(this.#hops.length * this.#frames * this.#bands);
    this.#hops.forEach(({ frames }, index) => values.set(frames, index * frames.length));
    values.sort();
    const [quiet, loud] = [0.02, 0.999].map((share) => values[Math.floor(share * values.length)]);
    const low = Math.max(quiet - 10, loud - MOST_RANGE, 0);
    const wanted = [low, Math.max(loud, low + LEAST_RANGE)];
    this.#range = wanted.map((value, i) => 0.2 * value + 0.8 * (this.#range?.[i] ?? value));
    return this.#range;
  }
}

// One bar a label, in an order that holds still. A large model shows its answers and its leaders.

import { colourOf } from "./colours.js";
import { coloured, element, fill, percent } from "./shared.js";

// A label must lead by this much to take another's row, or the rows of the also-rans would flicker.
const HEAD_START = 0.02;

export class Scores {
  #rows = new Map();
  #most;

  constructor(list, labels, most) {
    this.#most = most;
    for (const label of labels) {
      const bar = coloured(element("div", ""), colourOf(label));
      const value = element("span", "value");
      const row = element("li", "", element("span", "name", label), element("div", "meter", bar), value);
      row.hidden = this.#rows.size >= most;
      this.#rows.set(label, { label, row, bar, value });
    }
    list.replaceChildren(...[...this.#rows.values()].map(({ row }) => row));
  }

  show(scoreOf, answers) {
    const scores = new Map(Object.entries(scoreOf));
    const claim = ({ label, row }) =>
      2 * answers.includes(label) + (scores.get(label) ?? 0) + (row.hidden ? 0 : HEAD_START);
    const ranked = [...this.#rows.values()].sort((a, b) => claim(b) - claim(a));
    for (const [rank, { label, row, bar, value }] of ranked.entries()) {
      const score = scores.get(label) ?? 0;
      row.hidden = rank >= Math.max(this.#most, answers.length);
      row.classList.toggle("chosen", answers.includes(label));
      value.textContent = percent(score);
      fill(bar, score);
    }
  }
}

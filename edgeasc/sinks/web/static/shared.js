// What the parts of the page share. Labels are users' text: they reach the page only as text nodes.

const CLOCK = new Intl.DateTimeFormat([], { timeStyle: "medium", hourCycle: "h23" });

export const byId = (id) => document.getElementById(id);
export const percent = (share) => `${Math.round(100 * share)}%`;
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
export const clockTime = (seconds) => CLOCK.format(1000 * seconds);
export const plural = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

export function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

export function button(text, action, className = "") {
  return Object.assign(element("button", className, text), { type: "button", onclick: action });
}

export function svgElement(tag, attributes = {}) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

export function coloured(target, colour) {
  target.style.setProperty("--colour", colour);
  return target;
}

export function fill(meter, share) {
  meter.style.transform = `scaleX(${clamp(share, 0, 1)})`;
}

/** Screen readers announce every write to a live region, even of the same text. */
export function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

export function duration(seconds) {
  if (seconds < 59.5) return `${Math.round(seconds)} s`;
  const minutes = Math.round(seconds / 60);
  return minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

const drawn = new WeakMap();

/** Rebuilds a list only if `data` has changed: a button that is replaced under a finger loses its tap. */
export function redraw(target, data, children) {
  const key = JSON.stringify(data);
  if (drawn.get(target) !== key) target.replaceChildren(...children());
  drawn.set(target, key);
}

// Follows the event stream, and reconnects when it breaks or falls silent.

import { address, read } from "./api.js";

const RETRY_MS = 1500;
const SILENT_MS = 6000;

/** `begin` gets each connection's first message, and `receive` gets them all. */
export function follow({ begin, receive, broken }) {
  let stream, watchdog;

  function after(ms, action) {
    clearTimeout(watchdog);
    watchdog = setTimeout(action, ms);
  }

  function lose() {
    stream.close();
    broken();
    read("api/state"); // An event stream does not say why it was refused.
    after(RETRY_MS, connect);
  }

  function connect() {
    stream?.close();
    clearTimeout(watchdog);
    // A hidden tab costs the device nothing.
    if (document.hidden) return;
    stream = new EventSource(address("api/events", { detail: 1 }));
    after(SILENT_MS, lose);
    stream.onerror = lose;
    stream.addEventListener("message", ({ data }) => begin(JSON.parse(data)), { once: true });
    stream.onmessage = ({ data }) => {
      after(SILENT_MS, lose);
      receive(JSON.parse(data));
    };
  }

  document.addEventListener("visibilitychange", connect);
  connect();
}

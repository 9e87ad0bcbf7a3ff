// Requests about the room that the page shows.

// A network that drops silently would otherwise use up the browser's few connections.
const READ_MS = 5000;
const WRITE_MS = 20_000;

export const source = new URLSearchParams(location.search).get("source");

export function address(path, query = {}) {
  return `${path}?${new URLSearchParams(source === null ? query : { ...query, source })}`;
}

async function request(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new Error("the device did not answer: check the list of steps before you try again");
  });
  if (response.status === 401) location.reload();
  // The room is no longer among the daemon's.
  if (response.status === 404 && source !== null && url === address("api/state")) location.replace("./");
  const answer = await response.json().catch(() => ({ error: `the answer was ${response.status}` }));
  if (answer.error) throw new Error(answer.error);
  return answer;
}

/** Undefined if there is no answer. */
export function read(path, query) {
  return request(address(path, query), { signal: AbortSignal.timeout(READ_MS) }).catch(() => undefined);
}

/** Throws an error whose message is for the user. */
export function write(path, body) {
  return request(address(path), {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(WRITE_MS),
  });
}

let offset = 0;

/** Unix seconds by the device's clock, which a phone's need not agree with. */
export const deviceTime = () => Date.now() / 1000 + offset;

export function setDeviceTime(now) {
  offset = now - Date.now() / 1000;
}

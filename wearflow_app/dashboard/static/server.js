// Asks the server for a view. Pieces of the last answer that have not changed come back as names only.

const MAX_NAMES = 500; // a proxy may refuse a longer address
let held = new Map();

/** Gives the status and the whole answer, or nothing if the server does not answer in time. */
export async function fetchView(path, query, timeoutMs) {
  const [before, after] = [held, new Map()];
  function resolve(_, value) {
    if (typeof value?.piece !== "string") return value;
    after.set(value.piece, "value" in value ? value.value : before.get(value.piece));
    return after.get(value.piece);
  }
  const have = [...before.keys()].slice(0, MAX_NAMES).join(".");
  try {
    const response = await fetch(`${path}?${new URLSearchParams({ ...query, have })}`, { signal: AbortSignal.timeout(timeoutMs) });
    const body = JSON.parse(await response.text(), resolve);
    held = after;
    return { status: response.status, body };
  } catch {
    return {};
  }
}

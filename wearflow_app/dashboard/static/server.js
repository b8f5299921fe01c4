// Asks the server for a view. It sends only what differs from the last answer.

let held = { name: "" };

/** The other half of `change` in changes.py. What has not changed stays the same object. */
export function changed(old, change, list) {
  if (Array.isArray(change)) return change.length === 1 ? change[0] : list[change[1]];
  if (change === null || typeof change !== "object") return change;
  const fresh = Array.isArray(old) ? [...old] : { ...old };
  for (const [key, part] of Object.entries(change)) fresh[key] = changed(old[key], part, old);
  return fresh;
}

/** Gives the status and the whole answer, or nothing if the server does not answer in time. */
export async function fetchView(path, query, timeoutMs) {
  const before = held;
  try {
    const response = await fetch(`${path}?${new URLSearchParams({ ...query, since: before.name })}`, { signal: AbortSignal.timeout(timeoutMs) });
    if (!response.ok) return { status: response.status };
    const { name, change } = await response.json();
    held = { name, body: changed(before.body, change) };
    return { status: response.status, body: held.body };
  } catch {
    return {};
  }
}

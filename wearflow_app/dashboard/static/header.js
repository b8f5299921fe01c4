// The top of every view: the open alerts, and which part of the pipeline has stopped.

import { isNew } from "./alerts.js";
import { $, fill, h } from "./dom.js";
import { icon, moment } from "./words.js";

const SENTENCES = 3;

/** Many machines with one trouble, as when their PC is off, get one sentence. */
function sentences(troubles) {
  const alike = new Map();
  for (const trouble of troubles) alike.set(trouble.label, [...(alike.get(trouble.label) ?? []), trouble]);
  return [...alike].map(([label, [first, ...others]]) => {
    if (first.cause === "awaited" && others.length) return "Waiting for each part's first heartbeat.";
    if (!others.length || !first.machine) return first.words;
    const machines = [first, ...others].map((trouble) => trouble.machine);
    const rest = machines.length > 4 ? ` and ${machines.length - 4} more` : "";
    return `${label} on ${machines.slice(0, 4).join(", ")}${rest}: their data is not being counted.`;
  });
}

export function showHeader(data, { offline, locked, now_s }) {
  const rank = (trouble) => 2 * (trouble.cause === "awaited") + Boolean(trouble.machine);
  const troubles = offline ? [] : [...(data?.troubles ?? [])].sort((a, b) => rank(a) - rank(b));
  const labels = [...new Set(troubles.map((trouble) => trouble.label))];
  const live = Boolean(data) && !offline && !labels.length;
  const label = offline ? "Offline" : !data ? "Connecting" : live ? "Live" : labels[0] + (labels.length > 1 ? ` +${labels.length - 1}` : "");
  Object.assign($("#link"), { hidden: locked }).dataset.state = live ? "ok" : "unknown";
  fill($("#link"), icon(live ? "ok" : "unknown"), h("span", label));

  const all = sentences(troubles);
  const said = [
    offline && "The wearflow server does not answer.",
    offline && data && `This is the shop as it was at ${moment(data.now_s)}.`,
    ...all.slice(0, SENTENCES),
    all.length > SENTENCES && "Each machine shows its own further troubles.",
    data?.warning,
    data?.overfull && "There are more tools than the dashboard holds, so the longest silent are left out. Retire those that are gone.",
  ].filter(Boolean);
  $("#trouble").hidden = !said.length;
  fill($("#trouble"), said.join(" "));

  const fresh = data?.newest_alerts_s.some((time_s) => isNew(time_s, now_s));
  $("#alert-count").hidden = !data?.open_alerts;
  $("#alert-count").classList.toggle("new", Boolean(fresh));
  fill($("#alert-count"), `${data?.open_alerts}${fresh ? " · new" : ""}`);
  if (data) fill($("#banner"), data.banner);
}

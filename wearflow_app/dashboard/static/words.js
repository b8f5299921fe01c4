// How states, numbers and times are said. Each state has its own shape, so none rests on colour.

import { h } from "./dom.js";

const CIRCLE = "M12 2a10 10 0 1 0 0 20 10 10 0 0 0 0-20z";
export const STATES = {
  broken: ["Broken", "M8 2h8l6 6v8l-6 6H8l-6-6V8zM8.5 8.5l7 7m0-7-7 7"],
  worn_out: ["Worn out", "M3 3h18v18H3zM7.5 12h9"],
  warning: ["Warning", "M12 3 1.5 21h21zM12 10v4.5m0 3v.1"],
  unknown: ["Unknown", "M12 1l11 11-11 11L1 12zM9.5 10a2.5 2.5 0 1 1 3.7 2.1c-.8.5-1.2.9-1.2 1.6m0 3v.1"],
  ok: ["OK", `${CIRCLE}M7.5 12.5l3 3 6-7`],
  retired: ["Retired", "M2 4h20v5H2zM4 9v11h16V9M10 13h4"],
};

export const REASONS = { worn: "worn", broken: "broken", scheduled: "changed on schedule" };

export const ALERTS = {
  breakage: ["Breakage", "broken"],
  wear_limit: ["At its limit", "worn_out"],
  wear_warning: ["Near its limit", "warning"],
  load_growth: ["Load has grown", "warning"],
  sensor_fault: ["Sensor fault", "unknown"],
};

export function icon(state) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("aria-hidden", "true");
  path.setAttribute("d", STATES[state][1]);
  svg.append(path);
  return svg;
}

export const badge = (state) => h("span.state", icon(state), STATES[state][0]);
export const toolLink = (name, more) => `#/tool?${new URLSearchParams({ name, ...more })}`;
export const machineLink = (name) => `#/machine?${new URLSearchParams({ name: name ?? "" })}`;
export const pocketName = (tool_number) => (/^\d/.test(tool_number) ? `T${tool_number}` : tool_number);
export const whole = (number) => (number == null ? "–" : String(Math.round(number)));
export const count = (number, unit) => `${number} ${unit}${number === 1 ? "" : "s"}`;
export const percent = (share) => `${share < -0.005 ? "" : "+"}${whole(100 * share)}%`;
export const range = (low, high) => (low == null || high == null ? "" : `${whole(low)} to ${whole(high)}`);

const dates = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });
export const moment = (time_s) => dates.format(1000 * time_s);

const days = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });
export const day = (time_s) => days.format(1000 * time_s);

export function age(time_s, now_s) {
  const minutes = Math.floor((now_s - time_s) / 60);
  if (minutes < -5) return "dated ahead of the clock";
  if (minutes < 1) return "just now";
  if (minutes < 120) return `${minutes} min ago`;
  return minutes < 2880 ? `${Math.floor(minutes / 60)} h ago` : `${Math.floor(minutes / 1440)} days ago`;
}

export const lastCut = (time_s, now_s) => (time_s == null ? "no cut on record" : `last cut ${age(time_s, now_s)}`);

/** Wear that is short of its limit is never rounded up to it. */
export function worn({ wear_um, limit_um }) {
  const atLimit = wear_um != null && wear_um < limit_um && Math.round(wear_um) >= Math.round(limit_um);
  return atLimit ? (Math.floor(10 * wear_um) / 10).toFixed(1) : whole(wear_um);
}
export const limit = (limit_um) => String(Math.round(10 * limit_um) / 10);

const UNITS = { seconds: ["s", "s"], minutes: ["min", "min"], parts: ["part", "parts"], cuts: ["cut", "cuts"] };

/** Rounded down: a part that the tool would not finish is not left. */
function amount(number, unit) {
  return unit === "minutes" && number < 10 ? Math.floor(10 * number) / 10 : Math.floor(number);
}

function measure(unit, number, low, high) {
  if (unit === "minutes" && number > 0 && number < 1) return measure("seconds", ...[number, low, high].map((minutes) => minutes && 60 * minutes));
  const value = amount(number, unit);
  const interval = low != null && high > low ? `${amount(low, unit)} to ${amount(high, unit)}` : "";
  const name = UNITS[unit][value === 1 ? 0 : 1];
  return { unit, value: String(value), name, interval, words: `${value} ${name}` };
}

/** In each unit that is known, cuts last. Parts lead, as they do in the order of urgency. */
export function left(tool) {
  const known = ["parts", "minutes", "cuts"].filter((unit) => tool[`remaining_${unit}`] != null);
  return known.map((unit) => measure(unit, ...["", "low_", "high_"].map((end) => tool[`remaining_${end}${unit}`])));
}

export function used(tool) {
  const amounts = { parts: tool.used_parts, minutes: tool.used_minutes, cuts: tool.cut };
  return Object.entries(amounts).filter(([, number]) => number != null).map(([unit, number]) => measure(unit, number));
}

/** The server's own rule, for when it cannot be asked: `ok` is lost, and bad news stays. */
export function trusted(tool, { offline }) {
  if (!offline || tool.state === "retired") return tool;
  return { ...tool, doubt: "Offline", state: tool.state === "ok" ? "unknown" : tool.state };
}

/** A few words on why the tool is in its state. Bad news comes before any doubt. */
export function reason(tool) {
  if (tool.state === "retired") return "";
  if (tool.state === "broken") return "Check the tool now";
  if (tool.state === "worn_out") return "Change the tool";
  const kind = ["wear_warning", "load_growth"].find((open) => tool.open_alerts.includes(open));
  if (kind === "wear_warning" && tool.counting) return "Near its life's end";
  if (tool.state === "warning" && kind) return ALERTS[kind][0];
  if (tool.doubt) return tool.doubt;
  if (tool.open_alerts.includes("sensor_fault")) return "Sensor fault";
  if (tool.age_unknown) return "Age not known";
  if (tool.out_of_range) return "Out of model range";
  if (tool.state === "unknown") {
    if (kind) return ALERTS[kind][0];
    if (tool.wear_um == null) return tool.cut ? "No wear estimate" : "No cuts yet";
    return tool.limit_um == null ? "No limit set" : "Needs a measurement";
  }
  return kind ? ALERTS[kind][0] : "";
}

export function reasons(tool) {
  const seen = tool.open_alerts.length > 0 && tool.open_alerts.every((kind) => tool.acknowledged.includes(kind));
  const byItsLife = tool.state === "worn_out" && (tool.wear_um == null || !(tool.limit_um && tool.wear_um >= tool.limit_um));
  const counted = tool.counting && tool.state !== "broken" && (byItsLife ? "Past its planned life" : "Counting only");
  const inService = tool.state === "retired" ? [] : [seen && "Acknowledged", counted];
  return [...new Set([reason(tool), tool.doubt, ...inService])].filter(Boolean);
}

// Alerts: in lists, in full with their traces, and the view that filters them all.

import { showTrace } from "./charts.js";
import { $, fill, h, sync } from "./dom.js";
import { ask, send } from "./forms.js";
import { ALERTS, age, count, icon, moment, toolLink } from "./words.js";

const NEW_FOR_S = 600;

let pages = 1;

/** An alert is new by when it happened, not by when it arrived. */
export const isNew = (time_s, now_s) => Math.abs(now_s - time_s) < NEW_FOR_S;

const ANSWERS = { acknowledge: "Acknowledged", false_alert: "Marked as false" };
const IF_FALSE = {
  breakage: "Look at the tool first. It will no longer be Broken, and this operation's band is widened.",
  sensor_fault: "What these channels give from now on is taken as usual, even if that is nothing.",
  load_growth: "The alert ends for this tool, and the figure stays.",
};

const keyOf = (alert) => `${alert.kind} ${alert.episode} ${alert.tool}`;
const dated = (alert, now_s) => ({ ...alert, age: age(alert.time_s, now_s), fresh: alert.open && isNew(alert.time_s, now_s) });
const paint = (alert) => (alert.open ? ALERTS[alert.kind][1] : "retired");

function heading(alert) {
  const [title, state] = ALERTS[alert.kind];
  const standing = ANSWERS[alert.answer] ?? (alert.open ? "Open" : "Ended");
  return h("span.what", h("span.state", icon(state), title), alert.fresh && !alert.answer ? h("span.tag.new", "New") : h("span.tag", standing));
}

export function showAlerts(list, alerts, { now_s }) {
  sync(list, alerts.map((alert) => dated(alert, now_s)), "a.alert", keyOf, draw);
}

function draw(element, alert) {
  element.href = toolLink(alert.tool, { alert: alert.id });
  element.dataset.state = paint(alert);
  fill(
    element,
    heading(alert),
    h("span.who", h("b", h("bdi", alert.tool)), h("span.soft", alert.machine && h("bdi", alert.machine), alert.cut > 0 && `${alert.machine ? " · " : ""}cut ${alert.cut}`)),
    h("span.cause", alert.cause),
    h("span.when", h("b", alert.age), h("span.soft", moment(alert.time_s))),
  );
}

/** A tool's alerts with their traces, and the buttons that answer them. */
export function showInFull(list, alerts, { now_s }) {
  sync(list, alerts.map((alert) => dated(alert, now_s)), "section.card.in-full", keyOf, drawInFull);
  // A chart is drawn last, when its place has a size.
  alerts.forEach((alert, n) => alert.trace && showTrace($(".chart", list.children[n]), alert.trace));
}

function drawInFull(element, alert) {
  const where = [alert.cut > 0 && `Cut ${alert.cut}`, alert.operation && `operation ${alert.operation}`, alert.channels.join(", ")].filter(Boolean);
  const known = { tool: alert.tool, entry: alert.id, words: `${ALERTS[alert.kind][0]}, ${moment(alert.time_s)}. ${IF_FALSE[alert.kind]}` };
  const button = (words, onclick) => Object.assign(h("button", words), { onclick });
  const said = h(
    "div.said",
    heading(alert),
    h("p", alert.cause),
    h("small", h("bdi", where.join(" · "))),
    h("small", `${alert.age}, ${moment(alert.time_s)}`),
    h(
      "div.actions",
      alert.open && !alert.answer && button("Acknowledge", ({ target }) => send("acknowledge", known, target)),
      IF_FALSE[alert.kind] && alert.answer !== "false_alert" && button("Mark as false", () => ask("false_alert", known)),
    ),
  );
  element.dataset.state = paint(alert);
  element.replaceChildren(said, ...(alert.trace ? [$("figure", element) ?? figure(alert.trace)] : []));
}

function figure({ channel }) {
  const chart = Object.assign(h("div.chart"), { role: "img", ariaLabel: `The level of ${channel} against its usual band` });
  const legend = h("ul.legend", h("li.estimate", h("bdi", channel)), h("li.band", "Its usual band"), h("li.outside", "Outside it"));
  return h("figure", legend, chart);
}

export const alerts = {
  title: "Alerts",
  query: () => ({ search: $("#alert-search").value, kind: $("#alert-kind").value, pages, ...($("#only-open").checked && { open: "" }) }),

  show(data, context) {
    const kinds = Object.entries(ALERTS).map(([value, [title]]) => ({ value, text: `${title} (${data.kinds[value] ?? 0})` }));
    sync($("#alert-kind"), [{ value: "", text: "Every kind" }, ...kinds], "option", (kind) => kind.value, Object.assign);
    fill($("#alerts-shown"), count(data.matching, "alert"));
    $("#more-alerts").hidden = !data.more;
    showAlerts($("#all-alerts"), data.alerts, context);
  },

  start(refresh) {
    const turnTo = (number) => ((pages = number), refresh());
    $("#alerts .toolbar").addEventListener("input", () => turnTo(1));
    $("#more-alerts").addEventListener("click", () => turnTo(pages + 1));
  },
};

import { $, fill, h, sync } from "./dom.js";
import { ALERTS, age, count, icon, moment, toolLink } from "./words.js";

const NEW_FOR_S = 600;

let pages = 1;

/** An alert is new by when it happened, not by when it arrived. */
export const isNew = (time_s, now_s) => Math.abs(now_s - time_s) < NEW_FOR_S;

export function showAlerts(list, alerts, { now_s }) {
  const items = alerts.map((alert) => ({ ...alert, age: age(alert.time_s, now_s), fresh: alert.open && isNew(alert.time_s, now_s) }));
  sync(list, items, "a.alert", (alert) => `${alert.kind} ${alert.episode} ${alert.tool}`, draw);
}

function draw(element, alert) {
  const [title, state] = ALERTS[alert.kind];
  element.href = toolLink(alert.tool);
  element.dataset.state = alert.open ? state : "retired";
  fill(
    element,
    h("span.what", h("span.state", icon(state), title), alert.fresh ? h("span.tag.new", "New") : h("span.tag", alert.open ? "Open" : "Ended")),
    h("span.who", h("b", h("bdi", alert.tool)), h("span.soft", alert.machine && h("bdi", alert.machine), alert.machine && " · ", `cut ${alert.cut}`)),
    h("span.cause", alert.cause),
    h("span.when", h("b", alert.age), h("span.soft", moment(alert.time_s))),
  );
}

export const alerts = {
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

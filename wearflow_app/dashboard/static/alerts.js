import { $, fill, h, sync } from "./dom.js";
import { ALERTS, age, icon, moment, toolLink } from "./words.js";

const NEW_FOR_S = 600;

/** An alert is new by when it happened, not by when it arrived. */
export function showAlerts(list, alerts, { now_s }) {
  const items = alerts.map((alert) => ({
    ...alert,
    age: age(alert.time_s, now_s),
    fresh: alert.open && Math.abs(now_s - alert.time_s) < NEW_FOR_S,
  }));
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
  source: () => "api/alerts",
  show(data, context) {
    const onlyOpen = $("#only-open").checked;
    showAlerts($("#all-alerts"), data.alerts.filter((alert) => alert.open || !onlyOpen), context);
  },
  start: (refresh) => $("#only-open").addEventListener("change", refresh),
};

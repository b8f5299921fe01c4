// A list of entries, each with its way to be undone.

import { fill, h, sync } from "./dom.js";
import { ask } from "./forms.js";
import { ALERTS, REASONS, count, moment, toolLink } from "./words.js";

function ageWords({ used_parts, used_minutes, used_cuts }) {
  const amounts = [[used_parts, "part"], [used_minutes, "minute"], [used_cuts, "cut"]];
  return amounts.filter(([number]) => number).map((amount) => count(...amount)).join(", ") || "new";
}

const alertWords = (entry) => ALERTS[entry.alert_kind]?.[0].toLowerCase() ?? "an alert";

const WORDS = {
  reading: (entry) => `Reading of ${entry.vb_um} µm${entry.cut ? ` after cut ${entry.cut}` : ""}`,
  mounted: (entry) => `Mounted${entry.machine ? ` in ${entry.machine}` : ""}${entry.replaces ? `, in place of ${entry.replaces}` : ""}`,
  retired: (entry) => (entry.reason ? `Retired: ${REASONS[entry.reason]}` : "Retired"),
  age: (entry) => `Age when first seen: ${ageWords(entry)}`,
  confirm: () => "Measurement confirmed",
  acknowledge: (entry) => `Acknowledged: ${alertWords(entry)}`,
  false_alert: (entry) => `Marked as false: ${alertWords(entry)}`,
  relearn: (entry) => `Relearning of ${entry.operation ? `operation ${entry.operation}` : "every operation"}`,
  undo: () => "An entry undone",
};

function draw(element, entry) {
  const words = WORDS[entry.kind](entry);
  const datedBack = entry.entered_s - entry.time_s > 1;
  const undo = !["undo", "relearn"].includes(entry.kind) && Object.assign(h("button", "Undo"), { ariaLabel: `Undo: ${words}` });
  if (undo) undo.onclick = () => ask("undo", { tool: entry.tool, entry: entry.id, words: `${words}, ${moment(entry.time_s)}.` });
  fill(
    element,
    h(
      "span",
      entry.named && Object.assign(h("a", h("b", h("bdi", entry.tool))), { href: toolLink(entry.tool) }),
      h("span", words),
      h("small", moment(entry.time_s), datedBack && `; entered ${moment(entry.entered_s)}`),
    ),
    entry.held && h("span.tag.notice", "Held"),
    entry.waiting && h("span.tag.notice", "Waiting to be counted"),
    undo,
  );
}

export const showEntries = (list, entries) => sync(list, entries, "li", (entry) => entry.id, draw);

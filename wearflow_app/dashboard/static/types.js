// Each type of tool: what it has, how good its model is, and what it needs next.

import { $, fill, h, sync } from "./dom.js";
import { count, day, moment, whole } from "./words.js";

const BASES = {
  nothing: "Nothing to judge by yet",
  planned_life: "Counts its planned life",
  retirements: "Counts its usual life",
  learned: "Learned model",
  named: "Model from the settings",
};

const hasModel = (record) => ["learned", "named"].includes(record?.basis);

/** The model's error beside the counter's, on tools that it did not train on. */
function errors({ error_um, counter_error_um, tools }) {
  function line(name, um, kind) {
    const bar = h(`i.${kind}`);
    bar.style.width = `${(100 * um) / Math.max(error_um, counter_error_um, 1)}%`;
    return [h("span", name), h("span", bar), h("b", `${um < 10 ? um.toFixed(1) : whole(um)} µm`)];
  }
  const lines = h("div.errors", ...line("Model", error_um, "model"), ...line("Counter", counter_error_um, "counter"));
  return h("figure", h("small", `Error on ${count(tools, "tool")} left out; less is better`), lines);
}

function drawType(element, { tool_type, in_service, record }) {
  const tools = count(in_service, "tool") + " in use";
  const found = tool_type && in_service ? Object.assign(h("a.link", tools), { href: `#/?${new URLSearchParams({ search: tool_type })}` }) : h("small", tools);
  const basis = record && h(hasModel(record) ? "span.tag.spindle" : "span.tag", BASES[record.basis]);
  const head = h("div.named", h("h2", h("bdi", tool_type ?? "No type")), basis, record?.pinned && h("span.tag.notice", "Pinned"), found);
  if (!record) return fill(element, head, h("p.soft", "Nothing has been learned of this type yet."));
  const { has, quality, needs, model, earlier } = record;
  const told = (one) => `${day(Date.parse(one.adopted) / 1000)}, from ${count(one.readings, "reading")}`;
  const terms = [
    ["Has", has],
    ["How good", quality, model && errors(model.score)],
    ["Needs next", h("span.needs", needs)],
    model && ["Adopted", told(model)],
    earlier.length > 0 && ["Earlier", ...earlier.map((one) => h("span", `${told(one)}: ${whole(one.score.error_um)} µm`)), h("small", "To go back, run ", h("code", "wearflow models back"), " with this type's name.")],
  ];
  fill(element, head, h("dl", ...terms.filter(Boolean).flatMap(([term, ...said]) => [h("dt", term), h("dd", ...said)])), h("small.as-of", `As of ${moment(Date.parse(record.time) / 1000)}`));
}

export const types = {
  title: "Tool types",
  query: () => ({}),

  show(data) {
    $("#not-learning").hidden = data.learning;
    const modelsFirst = [...data.types].sort((a, b) => hasModel(b.record) - hasModel(a.record));
    sync($("#type-cards"), modelsFirst, "section.card.type", (type) => type.tool_type, drawType);
  },
};

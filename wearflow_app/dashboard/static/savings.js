// What the tools that were retired in a period did, against the shop's own counter.

import { $, fill, h } from "./dom.js";

const period = () => ({ from: $("#savings-from").value, to: $("#savings-to").value });

/** Each cell names its column, for a phone, where a row stands as a block. */
function table({ title, columns, rows }) {
  function cell(text, at) {
    const element = h(at ? "td" : "th", h("bdi", text));
    element.dataset.column = columns[at];
    return element;
  }
  const body = h("tbody", ...rows.map((row) => h("tr", ...row.map(cell))));
  return h("section.card", h("h2", title), h("table", h("thead", h("tr", ...columns.map((name) => h("th", name)))), body));
}

export const savings = {
  title: "Savings",
  query: period,

  show(data) {
    fill($("#savings-verdict"), data.refusal ?? data.verdict);
    $("#savings-verdict").classList.toggle("error", Boolean(data.refusal));
    fill($("#savings-blocks"), ...(data.blocks ?? []).map((block) => (block.rows ? table(block) : h("p.soft", block.note))));
    for (const link of document.querySelectorAll("#savings a[download]")) {
      link.hidden = Boolean(data.refusal);
      link.href = `api/savings.${link.dataset.form}?${new URLSearchParams(data.period)}`;
    }
    // The usual period is the server's, but a date that someone is typing is left alone.
    for (const [end, date] of Object.entries(data.period ?? {})) {
      const input = $(`#savings-${end}`);
      if (!input.value && input !== document.activeElement) input.value = date;
    }
  },

  start(refresh) {
    $("#savings .toolbar").addEventListener("change", refresh);
  },
};

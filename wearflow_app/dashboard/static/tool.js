// One tool: its figures, its curve, its last cut, its photos, and its entries.

import { showAlerts, showInFull } from "./alerts.js";
import { showCurve, showLoad, showSignal } from "./charts.js";
import { $, fill, h, sync } from "./dom.js";
import { showEntries } from "./entries.js";
import { ask } from "./forms.js";
import { age, badge, left, limit, machineLink, moment, percent, pocketName, range, reasons, trusted, used, whole, worn } from "./words.js";

let shown;
let held; // the measurement that waits to be confirmed

const figure = (title, value, ...details) => h("div.card", h("small", title), h("b", value), ...details.map((words) => h("small", words)));
const interval = (words) => (words ? `90% interval: ${words}` : "");
const inUnit = ({ value, name, interval }) => h("span", h("b", value, h("span.unit", ` ${name}`)), h("small", interval));

/** Parts and minutes are large where they are known, and cuts otherwise. */
function work(title, amounts, ...details) {
  const large = amounts.length > 1 ? amounts.filter(({ unit }) => unit !== "cuts") : amounts;
  const cuts = amounts.filter((one) => !large.includes(one)).map((one) => one.words);
  const values = large.length ? h("div.amounts", ...large.map(inUnit)) : h("b", "–");
  const heading = large.some((one) => one.interval) ? `${title}, with 90% intervals` : title;
  return h("div.card", h("small", heading), values, h("small", [...cuts, ...details].join(" · ")));
}

function showFigures(tool, { now_s }) {
  const of = h("span.unit", tool.limit_um ? ` of ${limit(tool.limit_um)} µm` : " µm");
  const state = figure("State", badge(tool.state), ...reasons(tool));
  state.dataset.state = tool.state;
  const wear = h("output", worn(tool), tool.wear_um != null && of);
  fill(
    $("#figures"),
    state,
    figure("Flank wear", wear, interval(range(tool.wear_low_um, tool.wear_high_um))),
    work("Left", tool.state === "retired" ? [] : left(tool)),
    work(tool.age_unknown ? "Used since first seen" : "Used", used(tool), `last event ${age(tool.time_s, now_s)}`),
    figure("Load", tool.load_growth == null ? "–" : percent(tool.load_growth), "against its first cuts"),
  );
}

function showQuestions(tool, points, entries) {
  const sent = (...kinds) => entries.some((entry) => entry.waiting && kinds.includes(entry.kind));
  const point = points.findLast((one) => one.held);
  const what = point?.measured_um == null ? "A measurement" : `A ${point.source} of ${whole(point.measured_um)} µm`;
  held = { tool: tool.tool, entry: tool.held, words: `${what}, against an estimate of ${worn(tool)} µm.` };
  $("#held").hidden = !tool.held || sent("confirm", "undo");
  fill($("#held p"), h("b", `${what} is held.`), " Is it right?");
  $("#ageless").hidden = !tool.age_unknown || tool.state === "retired" || sent("age", "reading");
}

function showLife(data) {
  const loads = data.points.filter((point) => point.load_growth != null);
  const onlyLoad = loads.length > 1 && data.points.every((point) => point.wear_um == null);
  const title = onlyLoad ? "Load growth" : "Flank wear";
  fill($("#curve-title"), title);
  $("#curve").ariaLabel = `${title} by cut. The CSV holds the same numbers.`;
  $("#curve-legend").hidden = onlyLoad;
  if (onlyLoad) showLoad($("#curve"), $("#curve-caption"), loads);
  else showCurve($("#curve"), $("#curve-caption"), data);
}

function showLastCut(signal, { now_s }) {
  const channels = signal?.channels ?? [];
  sync($("#channel"), channels, "option", String, (option, name) => Object.assign(option, { value: name, text: name }));
  $("#channel").hidden = !channels.length;
  showSignal($("#signal"), signal);
  const said = signal && [
    `Cut ${signal.cut}, ${signal.operation ? `${signal.operation}, ` : ""}${age(signal.time_s, now_s)}: lowest and highest values.`,
    signal.truncated && "A gap hides its true start or end.",
    signal.missing_samples && `${signal.missing_samples} samples are missing.`,
    signal.clipped.length && `Clipped: ${signal.clipped.join(", ")}.`,
  ];
  fill($("#signal-caption"), said?.filter(Boolean).join(" ") ?? "No signal is at hand for this tool.");
}

function drawPhoto(button, photo) {
  const width = photo.vb_max_um != null ? `${whole(photo.vb_max_um)} µm` : photo.vb_max_px != null && `${whole(photo.vb_max_px)} px`;
  const finding = photo.problem ? `No result: ${photo.problem}` : [width, photo.wear_class].filter(Boolean).join(" · ");
  const src = `api/overlay?${new URLSearchParams({ name: photo.tool, id: photo.id })}`;
  button.disabled = !photo.overlay;
  fill(
    button,
    photo.overlay && Object.assign(h("img"), { src, alt: "The edge, with its worn region drawn in" }),
    h("b", finding),
    h("small", photo.cut && `After cut ${photo.cut} · `, `edge ${photo.edge}`),
    h("small", moment(photo.time_s)),
  );
}

export const tool = {
  title: "Tool",
  tab: "shop",
  query: ({ name, alert }) => ({ name, alert, channel: $("#channel").value }),

  show(data, context) {
    $("#tool-found").hidden = !data.tool;
    $("#no-tool").hidden = Boolean(data.tool);
    if (!data.tool) {
      fill($("#no-tool p"), "There is no record of ", h("bdi", context.name), data.entries.some((entry) => entry.waiting) ? " yet." : ".");
      return showEntries($("#no-tool ul"), data.entries);
    }
    shown = trusted(data.tool, context);
    const { points } = data;
    const machine = shown.machine && Object.assign(h("a.link", shown.machine), { href: machineLink(shown.machine) });
    const where = [machine, shown.pocket && pocketName(shown.pocket), shown.tool_type, shown.operation && `last operation: ${shown.operation}`];
    const facts = where.filter(Boolean).flatMap((name) => [" · ", h("bdi", name)]).slice(1);
    fill($("#tool-name"), h("div.named", h("h1", h("bdi", shown.tool)), shown.in_spindle && h("span.tag.spindle", "In spindle")), h("p.soft", ...facts));
    $("#csv").href = `api/history.csv?${new URLSearchParams({ name: shown.tool })}`;
    $("#mount").disabled = shown.state === "retired";
    fill($("#retire"), shown.state === "retired" ? "Give a reason" : "Retire");
    showFigures(shown, context);
    $("#relearn").disabled = shown.state === "retired" || !shown.cut;
    const operations = [{ value: "", text: "Every operation" }, ...data.operations.map((value) => ({ value, text: value }))];
    sync($("#relearn-dialog select"), operations, "option", (option) => option.value, Object.assign);
    showInFull($("#alerts-in-full"), data.alerts_in_full, context);
    fill($("#notes"), ...shown.notes.map((note) => h("li", note)));
    showQuestions(shown, points, data.entries);
    showEntries($("#entries"), data.entries.map((entry) => ({ ...entry, held: entry.id === shown.held })));
    const waiting = data.entries.filter((entry) => entry.waiting).length;
    $("#entries-wait").hidden = !waiting;
    fill($("#entries-wait"), waiting === 1 ? "An entry waits" : `${waiting} entries wait`, " for the life flow, and the figures do not include that yet.");
    showLife({ points, tool: shown, thinned: data.thinned });
    showLastCut(data.signal, context);
    sync($("#photos"), data.photos.map((photo) => ({ ...photo, tool: shown.tool })), "button", (photo) => photo.id, drawPhoto);
    showAlerts($("#tool-alerts"), data.alerts, context);
  },

  start(refresh) {
    for (const [button, kind] of [["#enter-reading", "reading"], ["#mount", "mounted"], ["#retire", "retired"], ["#give-age", "age"], ["#relearn", "relearn"]]) {
      $(button).addEventListener("click", () => ask(kind, shown));
    }
    $("#confirm-held").addEventListener("click", () => ask("confirm", held));
    $("#undo-held").addEventListener("click", () => ask("undo", held));
    $("#channel").addEventListener("change", refresh);
    $("#photos").addEventListener("click", ({ target }) => {
      const picture = target.closest("button")?.querySelector("img");
      if (!picture) return;
      $("#photo-dialog img").src = picture.src;
      $("#photo-dialog").showModal();
    });
  },
};

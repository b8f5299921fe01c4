import { showAlerts } from "./alerts.js";
import { showCurve, showLoad, showSignal } from "./charts.js";
import { $, fill, h, sync } from "./dom.js";
import { ask } from "./forms.js";
import { age, badge, moment, percent, range, reason, trusted, whole } from "./words.js";

let shown;

function showFigures(tool, { now_s }) {
  const figure = (title, value, detail) => h("div.card", h("small", title), h("b", value), h("small", detail));
  const interval = (low, high) => (high ? `90% interval: ${range(low, high)}` : "");
  const limit = h("span", tool.limit_um ? ` of ${whole(tool.limit_um)} µm` : " µm");
  const state = figure("State", badge(tool.state), reason(tool));
  state.dataset.state = tool.state;
  fill(
    $("#figures"),
    state,
    figure("Flank wear", h("output", whole(tool.wear_um), tool.wear_um != null && limit), interval(tool.wear_low_um, tool.wear_high_um)),
    figure("Cuts left", whole(tool.remaining_cuts), interval(tool.remaining_low_cuts, tool.remaining_high_cuts)),
    figure("Load", tool.load_growth == null ? "–" : percent(tool.load_growth), "against its first cuts"),
    figure("Cuts made", String(tool.cut), `last event ${age(tool.time_s, now_s)}`),
  );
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
  const channels = Object.keys(signal?.preview.low ?? {});
  sync($("#channel"), channels, "option", String, (option, name) => Object.assign(option, { value: name, text: name }));
  $("#channel").hidden = !channels.length;
  showSignal($("#signal"), signal, $("#channel").value);
  const said = signal && [
    `Cut ${signal.cut}, ${age(signal.time_s, now_s)}: lowest and highest values.`,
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
  source: (name) => `api/tool?${new URLSearchParams({ name })}`,

  show(data, context) {
    $("#tool-found").hidden = !data.tool;
    $("#no-tool").hidden = Boolean(data.tool);
    if (!data.tool) return fill($("#no-tool"), "There is no record of ", h("bdi", context.name), ".");
    shown = trusted(data.tool, context);
    const where = [shown.machine, shown.tool_type].filter(Boolean).flatMap((name) => [" · ", h("bdi", name)]);
    fill($("#tool-name"), h("h1", h("bdi", shown.tool)), h("p.soft", ...where.slice(1)));
    $("#csv").href = `api/history.csv?${new URLSearchParams({ name: shown.tool })}`;
    $("#retire").disabled = shown.state === "retired";
    showFigures(shown, context);
    fill($("#notes"), ...shown.notes.map((note) => h("li", note)));
    showLife(data);
    showLastCut(data.signal, context);
    sync($("#photos"), data.photos.map((photo) => ({ ...photo, tool: shown.tool })), "button", (photo) => photo.id, drawPhoto);
    showAlerts($("#tool-alerts"), data.alerts, context);
  },

  start(refresh) {
    for (const [button, kind] of [["#enter-reading", "reading"], ["#mount", "mounted"], ["#retire", "retired"]]) {
      $(button).addEventListener("click", () => ask(kind, shown));
    }
    $("#channel").addEventListener("change", refresh);
    $("#photos").addEventListener("click", ({ target }) => {
      const picture = target.closest("button")?.querySelector("img");
      if (!picture) return;
      $("#photo-dialog img").src = picture.src;
      $("#photo-dialog").showModal();
    });
  },
};

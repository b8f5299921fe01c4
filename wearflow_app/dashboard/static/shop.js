import { showAlerts } from "./alerts.js";
import { $, fill, h, sync } from "./dom.js";
import { ask } from "./forms.js";
import { STATES, age, badge, percent, range, reason, toolLink, trusted, whole } from "./words.js";

const LIMIT_AT = 0.8; // of the bar's length, so that every tool's limit is in one line

let only = null;
const query = () => $("#search").value.trim().toLowerCase();

function bar(tool) {
  const place = (wear_um) => `${100 * Math.min(1, (LIMIT_AT * wear_um) / tool.limit_um)}%`;
  if (tool.wear_um == null || !tool.limit_um) return h("span.bar.blind");
  const onScale = tool.wear_low_um != null && LIMIT_AT * tool.wear_low_um < tool.limit_um;
  const element = h("span.bar", h("i.used"), onScale && h("i.interval"), h("i.limit"));
  const places = { wear: tool.wear_um, low: tool.wear_low_um, high: tool.wear_high_um, limit: tool.limit_um };
  for (const [name, wear_um] of Object.entries(places)) element.style.setProperty(`--${name}`, place(wear_um));
  return element;
}

function wearWords(tool) {
  if (tool.wear_um == null) {
    const known = [tool.load_growth != null && `load ${percent(tool.load_growth)}`, tool.wear_class && `photo: ${tool.wear_class}`];
    return [h("span.soft", ["Wear not known", ...known.filter(Boolean)].join(" · "))];
  }
  const limit = tool.limit_um ? ` of ${whole(tool.limit_um)} µm` : " µm";
  return [h("span", h("b", whole(tool.wear_um)), limit), h("span.soft", range(tool.wear_low_um, tool.wear_high_um))];
}

function drawTool(row, tool) {
  row.href = toolLink(tool.tool);
  row.dataset.state = tool.state;
  row.classList.toggle("doubted", Boolean(tool.doubt));
  const where = [tool.machine && h("span", h("bdi", tool.machine), " · "), tool.tool_type && h("span.type", h("bdi", tool.tool_type), " · ")];
  row.replaceChildren(
    h("span", badge(tool.state), h("small", reason(tool))),
    h("span", h("bdi.name", tool.tool), h("small", ...where, `cut ${tool.cut} · ${tool.age}`)),
    h("span.wear", h("span.numbers", ...wearWords(tool)), bar(tool)),
    h("span.left", h("b", whole(tool.remaining_cuts)), h("small", tool.remaining_high_cuts ? range(tool.remaining_low_cuts, tool.remaining_high_cuts) : "")),
  );
}

function drawCount(button, { state, count, pressed }) {
  Object.assign(button.dataset, { state, count });
  button.setAttribute("aria-pressed", pressed);
  fill(button, badge(state), h("b", String(count)));
}

export const shop = {
  source: () => (only === "retired" || query() ? "api/shop?retired" : "api/shop"),

  show(data, context) {
    const counts = { ...data.counts };
    if (context.offline) Object.assign(counts, { unknown: counts.unknown + counts.ok, ok: 0 });
    const tiles = Object.keys(STATES).map((state) => ({ state, count: counts[state], pressed: state === only }));
    sync($("#counts"), tiles, "button", (tile) => tile.state, drawCount);

    const words = query().split(/\s+/);
    const tools = data.tools
      .map((tool) => ({ ...trusted(tool, context), age: age(tool.time_s, context.now_s) }))
      .filter((tool) => (only ? tool.state === only : query() || tool.state !== "retired"))
      .filter((tool) => words.every((word) => [tool.tool, tool.machine, tool.tool_type].join(" ").toLowerCase().includes(word)));
    sync($("#tools"), tools, "a.row", (tool) => tool.tool, drawTool);

    const filter = only ? `, only ${STATES[only][0]}` : ", most urgent first";
    fill($("#shown"), tools.length === 1 ? "1 tool" : `${tools.length} tools`, filter);
    $("#no-tools").hidden = tools.length > 0;
    fill($("#no-tools"), only || query() ? "No tool matches." : "No tools yet. Each appears with its first cut, photo or mounting.");
    showAlerts($("#open-alerts"), data.alerts, context);
  },

  start(refresh) {
    $("#search").addEventListener("input", refresh);
    $("#mount-new").addEventListener("click", () => ask("mounted", {}));
    $("#counts").addEventListener("click", ({ target }) => {
      const state = target.closest("button")?.dataset.state;
      only = state === only ? null : state;
      refresh();
    });
  },
};

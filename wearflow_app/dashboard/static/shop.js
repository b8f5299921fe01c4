import { showAlerts } from "./alerts.js";
import { $, fill, h, sync } from "./dom.js";
import { showEntries } from "./entries.js";
import { ask, offer } from "./forms.js";
import { STATES, age, badge, count, left, limit, percent, range, reasons, toolLink, trusted, used, worn } from "./words.js";

const LIMIT_AT = 0.8; // of the bar's length, so that every tool's limit is in one line
const USUAL_WAIT_S = 5; // an entry that is counted sooner would only make the page jump

let only = "";
let pages = 1;

/** `marks` are the amount used, and perhaps the low and high ends of its interval. */
function bar(limit, marks) {
  const onScale = marks.low != null && LIMIT_AT * marks.low < limit;
  const element = h("span.bar", h("i.used"), onScale && h("i.interval"), h("i.limit"));
  for (const [name, at] of Object.entries({ ...marks, limit })) element.style.setProperty(`--${name}`, `${100 * Math.min(1, (LIMIT_AT * at) / limit)}%`);
  return element;
}

/** The wear against its limit. Where none is known, the work against the tool type's planned life. */
function gauge(tool) {
  const blind = h("span.bar.blind");
  if (tool.wear_um != null) {
    const words = h("span", h("b", worn(tool)), tool.limit_um ? ` of ${limit(tool.limit_um)} µm` : " µm");
    const marks = { wear: tool.wear_um, low: tool.wear_low_um, high: tool.wear_high_um };
    return [h("span.numbers", words, h("span.soft.range", range(marks.low, marks.high))), tool.limit_um ? bar(tool.limit_um, marks) : blind];
  }
  const unit = ["parts", "minutes"].find((one) => tool[`remaining_${one}`] != null);
  const done = tool[`used_${unit}`];
  if (done > 0) return [h("span.numbers.soft", "By its type's life"), bar(done + tool[`remaining_${unit}`], { wear: done })];
  const known = [tool.load_growth != null && `load ${percent(tool.load_growth)}`, tool.wear_class && `photo: ${tool.wear_class}`];
  return [h("span.numbers.soft", ["Wear not known", ...known.filter(Boolean)].join(" · ")), blind];
}

function drawTool(row, tool) {
  row.href = toolLink(tool.tool);
  row.dataset.state = tool.state;
  row.classList.toggle("doubted", Boolean(tool.doubt));
  const tags = [tool.in_spindle && h("span.tag.spindle", "In spindle"), tool.held && h("span.tag.notice", "Measurement held")];
  const work = used(tool).slice(0, tool.used_minutes != null && tool.used_parts != null ? 2 : 1).map((one) => one.words);
  const [first, second] = tool.state === "retired" ? [] : left(tool);
  const more = second && second.unit !== "cuts" ? second.words : first?.interval;
  row.replaceChildren(
    h("span.standing", badge(tool.state), ...reasons(tool).map((words) => h("small", words))),
    h("span.which", h("span.named", h("bdi.name", tool.tool), ...tags), h("small", `${work.join(", ")} used`)),
    h("span.wear", ...gauge(tool)),
    h("span.left", h("b", first?.value ?? "–"), first && ` ${first.name} left`, h("small", more)),
  );
}

function drawMachine(card, { machine, tools, rows, doubts, heard, age }) {
  if (!card.firstChild) card.append(h("div.machine-head", h("h2", h("bdi", machine ?? "No machine")), h("span.facts"), h("button")), h("div.rows"));
  const unheard = machine && !heard && " · its source sends no heartbeat";
  fill($(".facts", card), ...doubts.map((label) => h("span.tag.notice", label)), h("small", `last event ${age}`, unheard));
  const all = Object.assign($("button", card), { hidden: !machine || tools === rows.length, value: machine });
  fill(all, `All ${tools} tools`);
  sync($(".rows", card), rows, "a.row", (tool) => tool.tool, drawTool);
}

function drawCount(button, { state, number, pressed }) {
  Object.assign(button.dataset, { state, count: number });
  button.setAttribute("aria-pressed", pressed);
  fill(button, badge(state), h("b", String(number)));
}

export const shop = {
  query: () => ({ search: $("#search").value, state: only, pages }),

  show(data, context) {
    const counts = { ...data.counts };
    if (context.offline) Object.assign(counts, { unknown: counts.unknown + counts.ok, ok: 0 });
    const tiles = Object.keys(STATES).map((state) => ({ state, number: counts[state], pressed: state === only }));
    sync($("#counts"), tiles, "button", (tile) => tile.state, drawCount);

    const machines = data.machines.map((group) => ({
      ...group,
      rows: group.rows.map((tool) => trusted(tool, context)),
      age: age(group.time_s, context.now_s),
      doubts: data.troubles.filter((trouble) => trouble.machine && trouble.machine === group.machine).map((trouble) => trouble.label),
    }));
    sync($("#tools"), machines, "section.machine", (group) => group.machine, drawMachine);

    fill($("#shown"), count(data.tools, "tool"), only ? `, only ${STATES[only][0]}` : ", most urgent first");
    $("#more-tools").hidden = !data.more;
    $("#no-tools").hidden = data.tools > 0;
    fill($("#no-tools"), only || $("#search").value.trim() ? "No tool matches." : "No tools yet. Each appears with its first cut, photo or mounting.");
    const waiting = data.waiting.filter((entry) => data.troubles.length || Math.abs(context.now_s - entry.entered_s) > USUAL_WAIT_S);
    $("#waiting").hidden = !waiting.length;
    showEntries($("#waiting ul"), waiting.map((entry) => ({ ...entry, named: true })));
    showAlerts($("#open-alerts"), data.alerts, context);
    offer(data.choices);
  },

  start(refresh) {
    const turnTo = (number) => ((pages = number), refresh());
    $("#search").addEventListener("input", () => turnTo(1));
    $("#more-tools").addEventListener("click", () => turnTo(pages + 1));
    $("#mount-new").addEventListener("click", () => ask("mounted", {}));
    $("#counts").addEventListener("click", ({ target }) => {
      const state = target.closest("button")?.dataset.state;
      if (!state) return;
      only = state === only ? "" : state;
      turnTo(1);
    });
    $("#tools").addEventListener("click", ({ target }) => {
      if (!target.matches("button")) return;
      $("#search").value = target.value;
      scrollTo(0, 0);
      turnTo(1);
    });
  },
};

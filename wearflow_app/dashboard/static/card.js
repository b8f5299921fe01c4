// A machine's card: its program, whether its data is arriving, its magazine, and a row for some of its tools.

import { $, fill, h, sync } from "./dom.js";
import { STATES, badge, count, icon, lastCut, left, limit, machineLink, percent, pocketName, range, reasons, toolLink, trusted, used, worn } from "./words.js";

const LIMIT_AT = 0.8; // of the bar's length, so that every tool's limit is in one line
const EXECUTIONS = { running: "running", feed_hold: "on feed hold", paused: "paused", ended: "ended" };

/** `marks` are the amount used, and perhaps the low and high ends of its interval. */
function bar(limit, marks) {
  const onScale = marks.low != null && LIMIT_AT * marks.low < limit;
  const element = h("span.bar", h("i.used"), onScale && h("i.interval"), h("i.limit"));
  for (const [name, at] of Object.entries({ ...marks, limit })) element.style.setProperty(`--${name}`, `${100 * Math.min(1, (LIMIT_AT * at) / limit)}%`);
  return element;
}

/** The wear against its limit. Where none is known, the work against the life of the tool's type. */
function gauge(tool) {
  const blind = h("span.bar.blind");
  if (tool.wear_um != null) {
    const words = h("span", h("b", worn(tool)), tool.limit_um ? ` of ${limit(tool.limit_um)} µm` : " µm");
    const marks = { wear: tool.wear_um, low: tool.wear_low_um, high: tool.wear_high_um };
    return [h("span.numbers", words, h("span.soft.range", range(marks.low, marks.high))), tool.limit_um ? bar(tool.limit_um, marks) : blind];
  }
  if (tool.used_share != null) return [h("span.numbers.soft", "By its type's life"), bar(1, { wear: tool.used_share })];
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
  const unsaid = tool.pocket && !tool.tool.split("-").includes(pocketName(tool.pocket));
  const name = h("span.named", unsaid && h("bdi.pocket-name", pocketName(tool.pocket)), h("bdi.name", tool.tool), ...tags);
  row.replaceChildren(
    h("span.standing", badge(tool.state), ...reasons(tool).map((words) => h("small", words))),
    h("span.which", name, h("small", tool.tool_type && h("bdi", tool.tool_type), tool.tool_type && " · ", `${work.join(", ")} used`)),
    h("span.wear", ...gauge(tool)),
    h("span.left", h(String(first?.value ?? "").length > 3 ? "b.long" : "b", first?.value ?? "–"), first && ` ${first.name} left`, h("small", more)),
  );
}

function drawPocket(link, { tool, pocket, state, percent, cutting }) {
  const words = [pocket && pocketName(pocket), tool, STATES[state][0], cutting && "in the spindle"].filter(Boolean).join(", ");
  Object.assign(link, { href: toolLink(tool), title: words, ariaLabel: words }).dataset.state = state;
  link.classList.toggle("cutting", cutting);
  link.style.setProperty("--used", `${percent ?? 0}%`);
  fill(link, icon(state), pocket && h("bdi", pocketName(pocket)));
}

function arriving({ machine, doubts, watched }) {
  if (doubts.length) return doubts.map((label) => h("span.tag.notice", label));
  if (!machine) return [];
  return [watched ? h("span.arriving", "Data arriving") : h("span.tag", "Its source sends no heartbeat")];
}

export function drawCard(element, card) {
  const { machine, program, execution, magazine, rows, tools } = card;
  if (!element.firstChild) element.append(h("div.machine-head", h("h2", h("a", h("bdi"))), h("span.facts"), h("span.status")), h("div.magazine"), h("div.rows"));
  $("h2 a", element).href = machineLink(machine);
  fill($("h2 bdi", element), machine ?? "No machine");
  const facts = [
    (program || execution) && h("span", program ? h("bdi.program", program) : "Program", execution && ` ${EXECUTIONS[execution]}`),
    machine && h("span", card.lastCut),
    machine && magazine.length > 0 && ![...magazine, ...rows].some(({ tool }) => tool === card.in_spindle) && h("span", "tool not known"),
  ];
  fill($(".facts", element), ...facts);
  fill($(".status", element), ...arriving(card));
  $(".magazine", element).hidden = magazine.length <= rows.length && !magazine.some((tool) => tool.pocket);
  $(".magazine", element).ariaLabel = `Magazine, ${count(tools, "tool")}`;
  sync($(".magazine", element), magazine, "a.pocket", (tool) => tool.tool, drawPocket);
  $(".rows", element).dataset.empty = "No tool yet.";
  sync($(".rows", element), rows, "a.row", (tool) => tool.tool, drawTool);
}

/** The server's card, with what depends on the time and on being online. */
export function cardAt({ last_cut_s, ...card }, context) {
  return {
    ...card,
    ...(context.offline && { doubts: ["Offline"], program: null, execution: null }),
    lastCut: lastCut(last_cut_s, context.now_s),
    magazine: card.magazine.map((tool) => ({ ...trusted(tool, context), cutting: tool.tool === card.in_spindle })),
    rows: card.rows.map((tool) => trusted(tool, context)),
  };
}

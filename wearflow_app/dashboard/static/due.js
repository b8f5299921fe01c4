// The tools to prepare for the coming shift, on the screen and on one sheet of paper.

import { $, fill, h, sync } from "./dom.js";
import { count, icon, lastCut, left, machineLink, moment, pocketName, reason, toolLink } from "./words.js";

let shown;

function span(minutes) {
  if (minutes < 60) return `${Math.max(minutes, 1)} min`;
  return `${Math.floor(minutes / 60)} h${minutes % 60 ? ` ${minutes % 60}` : ""}`;
}

function when({ when, in_minutes }) {
  const time = span(in_minutes);
  return { now: "Change now", due: `In ${time}`, perhaps: `Perhaps in ${time}`, next_use: "When next used" }[when];
}

function why(tool) {
  if (tool.state === "broken") return "Broken";
  if (tool.state === "worn_out") return "Worn out";
  return [`${left(tool)[0].words} left`, tool.doubt ?? (tool.state === "unknown" && reason(tool))].filter(Boolean).join("; ");
}

const place = (tool) => (tool.pocket ? pocketName(tool.pocket) : "–");
const shortName = (tool) => (tool.pocket ? pocketName(tool.pocket) : tool.tool);
const cutters = (tool) => (tool.cutters > 1 ? `${tool.cutters} ×` : "");
const listed = (nodes) => nodes.flatMap((node) => [", ", node]).slice(1);

/** A machine's tools that have a time, and those whose life is unknown, by the reason for that. */
function sorted({ tools, ...machine }) {
  const unknown = new Map();
  for (const tool of tools.filter(({ when }) => when === "unknown")) {
    const words = (tool.state === "retired" && "New cutter not seen yet") || tool.doubt || reason(tool) || (tool.remaining_cuts == null ? "No forecast" : "No pace yet");
    unknown.set(words, [...(unknown.get(words) ?? []), { tool: tool.tool, pocket: tool.pocket, state: tool.state }]);
  }
  return { ...machine, tools: tools.filter(({ when }) => when !== "unknown"), unknown: [...unknown] };
}

function drawTool(row, tool) {
  const state = tool.state === "broken" ? "broken" : tool.when === "now" ? "worn_out" : "warning";
  row.href = toolLink(tool.tool);
  row.dataset.state = state;
  fill(
    row,
    h("bdi.pocket-name", place(tool)),
    h("span", h("b", h("bdi", tool.tool)), h("small", cutters(tool), " ", h("bdi", tool.tool_type ?? "no type"))),
    h("span.due-when", h("span.state", icon(state), when(tool)), h("small", why(tool))),
  );
}

function drawUnknown(row, [words, tools]) {
  const link = (tool) => Object.assign(h("a.pocket-name", h("bdi", shortName(tool))), { href: toolLink(tool.tool), title: tool.tool });
  row.dataset.state = "unknown";
  const [only, another] = tools;
  const name = !another && only.pocket && only.state !== "retired" && h("b", h("bdi", only.tool));
  fill(row, h("span.named", ...tools.map(link), name), h("span.due-when", h("span.state", icon("unknown"), "Life unknown"), h("small", words)));
}

function drawMachine(element, { machine, tools, unknown, lastCut }) {
  if (!element.firstChild) element.append(h("div.machine-head", h("h2", h("a", h("bdi", machine ?? "No machine"))), h("span.facts")), h("div.timed"), h("div.untimed"));
  $("h2 a", element).href = machineLink(machine);
  fill($(".facts", element), machine && lastCut);
  sync($(".timed", element), tools, "a.due-row", (tool) => tool.tool, drawTool);
  sync($(".untimed", element), unknown, "div.due-row", ([words]) => words, drawUnknown);
}

function summary({ counts, hours }, { offline }) {
  const { now = 0, due = 0, perhaps = 0, next_use = 0, unknown = 0, idle = 0, later = 0 } = counts;
  const kinds = [[now, "to change now"], [due, "due"], [perhaps, "perhaps due"], [next_use, "due when next used"], [unknown, "whose life is unknown"]];
  const others = [later && `${count(later, "tool")} that should last the shift`, idle && `${count(idle, "tool")} not used lately`].filter(Boolean);
  return {
    headline: kinds.filter(([number]) => number).map((pair) => pair.join(" ")).join(", ") || (later + idle ? "Nothing is due" : "No tools yet"),
    basis: [
      `For the next ${span(Math.round(60 * hours))} of work, at each machine's recent pace.`,
      offline ? "This list may be out of date." : others.length > 0 && `Not listed: ${others.join(", and ")}.`,
    ].filter(Boolean).join(" "),
  };
}

const unknownRun = (title, tools) => [h("b", `${title}: `), ...listed(tools.map((tool) => h("bdi", shortName(tool)))), "."];

/** A line for each tool that has a time. */
function asTable({ machine, tools, unknown }) {
  const cells = (tool) => [h("b", h("bdi", place(tool))), h("bdi", tool.tool), h("span", cutters(tool), " ", h("bdi", tool.tool_type)), h("span", h("b", when(tool)), ` · ${why(tool)}`)];
  return h(
    "section",
    h("h2", h("bdi", machine ?? "No machine")),
    ...tools.map((tool) => h("p.line", h("i.tick"), ...cells(tool))),
    ...unknown.map(([words, some]) => h("p.run", ...unknownRun(`Life unknown · ${words}`, some))),
  );
}

/** A paragraph for each machine, with each tool as its pocket, and perhaps with its time and its type. */
function asRuns({ machine, tools, unknown }, { times, types }) {
  function words(tool) {
    const more = [times && ["due", "perhaps"].includes(tool.when) && span(tool.in_minutes), types && tool.tool_type].filter(Boolean);
    return h("bdi", shortName(tool), tool.cutters > 1 && `×${tool.cutters}`, more.length > 0 && ` (${more.join(", ")})`);
  }
  const runs = Object.entries({ now: "Change now", due: "Due", perhaps: "Perhaps", next_use: "When next used" }).flatMap(([kind, title]) => {
    const some = tools.filter((tool) => tool.when === kind);
    return some.length ? [h("b", `${title}: `), ...listed(some.map(words)), ". "] : [];
  });
  const rest = unknown.length ? unknownRun("Life unknown", unknown.flatMap(([, some]) => some)) : [];
  return h("p.run", h("bdi.name", machine ?? "No machine"), " ", ...runs, ...rest);
}

/** Each layout with the largest and the smallest type that suit it, in points. */
const LAYOUTS = [
  [asTable, 11, 6.5],
  [(machine) => asRuns(machine, { times: true, types: true }), 9, 6.5],
  [(machine) => asRuns(machine, { times: true }), 9, 6.5],
  [(machine) => asRuns(machine, {}), 9, 5],
];

/** Takes the fullest layout that fits one page. If none does, it runs on: no tool is ever left out. */
function laySheet() {
  if ($("#due").hidden) return;
  const { data, context } = shown;
  const { headline, basis } = summary(data, context);
  const sheet = h("div.sheet");
  $("body").append(sheet);
  addEventListener("afterprint", () => sheet.remove(), { once: true });
  function fits(points) {
    sheet.style.fontSize = `${points}pt`;
    return sheet.offsetHeight <= parseFloat(getComputedStyle(sheet).minHeight) + 1;
  }
  const said = [$("#banner").textContent, moment(data.now_s)].filter(Boolean).join(" · ");
  for (const [lay, largest, smallest] of LAYOUTS) {
    const list = h(lay === asTable ? "div.lines" : "div", ...data.machines.map(sorted).map(lay));
    fill(sheet, h("h1", "Due this shift", h("small", said)), h("p", h("b", `${headline}. `), basis), h("p", h("b", $("#trouble").textContent)), list);
    if (!fits(smallest)) continue;
    for (let points = largest; !fits(points); ) points -= 0.5;
    return;
  }
}

export const due = {
  title: "Due this shift",
  query: () => ({}),

  show(data, context) {
    shown = { data, context };
    const { headline, basis } = summary(data, context);
    fill($("#due-headline"), headline);
    fill($("#due-basis"), basis);
    const paced = ({ last_cut_s, ...machine }) => ({ ...sorted(machine), lastCut: lastCut(last_cut_s, context.now_s) });
    sync($("#due-machines"), data.machines.map(paced), "section.machine", (machine) => machine.machine, drawMachine);
  },

  start() {
    $("#print").addEventListener("click", () => print());
    addEventListener("beforeprint", laySheet);
  },
};

// The wear curve, the load curve, the last cut's signal and an alert's trace, on uPlot.

import { fill } from "./dom.js";
import uPlot from "./vendor/uplot-1.6.32/uPlot.esm.js";
import { limit, moment, percent, range, whole } from "./words.js";

const style = getComputedStyle(document.documentElement);
const colour = (name) => style.getPropertyValue(`--${name}`);
const rem = () => parseFloat(style.fontSize);
const font = (scale = 1) => `${Math.round(0.85 * rem() * scale)}px ${style.fontFamily}`;
const plots = new Map();

/** Builds the chart again only if its data, its size or the colours have changed. */
function plot(element, shown, build) {
  const size = { width: element.clientWidth, height: element.clientHeight };
  const drawn = JSON.stringify([shown, size, colour("ink")]);
  for (const [gone, { chart }] of plots) if (!gone.isConnected && plots.delete(gone)) chart?.destroy();
  const old = plots.get(element);
  if (old?.drawn === drawn) return;
  old?.chart?.destroy();
  const [options, data] = shown ? build() : [];
  const chart = shown ? new uPlot({ ...size, legend: { show: false }, padding: [rem(), rem(), 0, 0], ...options }, data, element) : null;
  plots.set(element, { drawn, chart });
}

function axis(label, size, more = {}) {
  const lines = { stroke: colour("line"), width: 1 };
  const text = { stroke: colour("soft"), font: font(), labelFont: font(), labelSize: 1.4 * rem() };
  return { label, size: size * rem(), space: 3.5 * rem(), grid: lines, ticks: lines, ...text, ...more };
}

const cutAxis = () => axis("Cut", 2, { incrs: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9].flatMap((power) => [1, 2, 5].map((n) => n * 10 ** power)) });
const series = (more) => ({ points: { show: false }, stroke: "transparent", ...more });
const envelope = (fill) => [{ series: [1, 2], fill }];

/** Draws over a chart, in its own units. */
function pen(chart) {
  const { ctx } = chart;
  const px = uPlot.pxRatio;
  const at = ([x, y]) => [chart.valToPos(x, "x", true), chart.valToPos(y, "y", true)];
  const draw = (paint) => {
    ctx.save();
    ctx.setLineDash([]);
    ctx.beginPath();
    paint();
    ctx.restore();
  };
  return {
    line: (points, strokeStyle, dash = []) =>
      draw(() => {
        points.forEach((point) => ctx.lineTo(...at(point)));
        Object.assign(ctx, { strokeStyle, lineWidth: 2 * px }).setLineDash(dash.map((length) => length * px));
        ctx.stroke();
      }),
    area: (points, fillStyle) =>
      draw(() => {
        points.forEach((point) => ctx.lineTo(...at(point)));
        Object.assign(ctx, { fillStyle }).fill();
      }),
    mark: (point, source, hollow) =>
      draw(() => {
        const [[x, y], radius] = [at(point), 0.38 * rem() * px];
        if (source === "photo") ctx.rect(x - radius, y - radius, 2 * radius, 2 * radius);
        else ctx.arc(x, y, 1.1 * radius, 0, 2 * Math.PI);
        const [fillStyle, strokeStyle] = (hollow ? ["card", source] : [source, "card"]).map(colour);
        Object.assign(ctx, { fillStyle, strokeStyle, lineWidth: 2 * px }).fill();
        ctx.stroke();
      }),
    width: (words) => {
      ctx.save();
      ctx.font = `600 ${font(px)}`;
      const { width } = ctx.measureText(words);
      ctx.restore();
      return width + 12 * px;
    },
    text: (point, words, fillStyle, textAlign = "left") =>
      draw(() => {
        const [x, y] = at(point);
        Object.assign(ctx, { fillStyle, textAlign, textBaseline: "bottom", font: `600 ${font(px)}` });
        ctx.fillText(words, x + { left: 6, right: -6 }[textAlign] * px, y - 4 * px);
      }),
  };
}

/** A photo that is blurred, or gives only a class, measured nothing. */
const isMeasurement = (point) => ["photo", "reading"].includes(point.source) && point.measured_um != null;

function describe(point) {
  const wear = point.wear_um == null ? "wear not known" : `${whole(point.wear_um)} µm (${range(point.wear_low_um, point.wear_high_um)})`;
  const measured = !isMeasurement(point) ? "" : `; the ${point.source} said ${whole(point.measured_um)} µm${point.held ? ", and was held" : ""}`;
  return `Cut ${point.cut}, ${moment(point.time_s)}: ${wear}${measured}.`;
}

export function showCurve(element, caption, { points, tool, thinned }) {
  const { cut, wear_um, limit_um, remaining_cuts, remaining_low_cuts, remaining_high_cuts } = tool;
  const ahead = tool.state !== "retired" && remaining_cuts > 0 && wear_um != null && limit_um;
  const column = (name) => points.map((point) => point[name]);
  const known = points.some((point) => point.wear_um != null);
  const resting = !known ? "No wear is known yet. A reading, a measured photo or a model would give it." : thinned ? "This long history is thinned." : "Point at the curve for its numbers.";

  plot(element, known && [points, limit_um, ahead, remaining_cuts], () => {
    fill(caption, resting);
    const first = Math.max(0, points[0].cut - 1);
    const last = 1 + 1.03 * (cut + (ahead ? (remaining_high_cuts ?? remaining_cuts) : 0) - first) + first;
    const top = 1.15 * Math.max(1, limit_um ?? 0, ...column("wear_high_um"), ...column("measured_um"));
    function annotate(chart) {
      const { line, area, mark, text, width } = pen(chart);
      const label = `Limit ${limit(limit_um)} µm`;
      if (ahead) {
        const reach = (cuts) => [cut + (cuts ?? remaining_cuts), limit_um];
        const [low, high] = [tool.wear_low_um, tool.wear_high_um].map((bound) => [cut, Math.min(bound ?? wear_um, limit_um)]);
        area([high, reach(remaining_low_cuts), reach(remaining_high_cuts), low], colour("faint-band"));
        line([[cut, wear_um], reach(remaining_cuts)], colour("accent"), [3, 5]);
        const when = `cut ${whole(cut + remaining_cuts)}`;
        const fitting = [`Reached at about ${when}`, `≈ ${when}`].find((words) => width(label) + width(words) < chart.bbox.width);
        if (fitting) text([last, limit_um], fitting, colour("accent"), "right");
      }
      if (limit_um) {
        line([[first, limit_um], [last, limit_um]], colour("broken"), [10, 6]);
        text([first, limit_um], label, colour("broken"));
      }
      for (const point of points) {
        if (isMeasurement(point)) mark([point.cut, point.measured_um], point.source, point.held);
      }
    }
    const readOut = ({ cursor }) => fill(caption, cursor.idx == null ? resting : describe(points[cursor.idx]));
    const options = {
      scales: { x: { time: false, range: [first, last] }, y: { range: [0, top] } },
      axes: [cutAxis(), axis("µm", 3)],
      series: [{}, series(), series(), series({ stroke: colour("accent"), width: 3 })],
      bands: envelope(colour("band")),
      cursor: { y: false, drag: { x: false }, points: { show: false } },
      hooks: { draw: [annotate], setCursor: [readOut] },
    };
    return [options, ["cut", "wear_high_um", "wear_low_um", "wear_um"].map(column)];
  });
  if (!known) fill(caption, resting);
}

/** All that is known of a tool with no model. */
export function showLoad(element, caption, points) {
  const resting = "No wear is known yet. This is the load against the tool's first cuts, not micrometres.";
  plot(element, ["load", points], () => {
    fill(caption, resting);
    const readOut = ({ cursor }) => {
      const point = points[cursor.idx];
      fill(caption, point ? `Cut ${point.cut}, ${moment(point.time_s)}: ${percent(point.load_growth)}.` : resting);
    };
    const options = {
      scales: {
        x: { time: false, range: [0, points.at(-1).cut + 1] },
        y: { range: (_, min, max) => [Math.min(0, 1.1 * min), Math.max(20, 1.1 * max)] },
      },
      axes: [cutAxis(), axis("%", 3)],
      series: [{}, series({ stroke: colour("accent"), width: 3 })],
      cursor: { y: false, drag: { x: false }, points: { show: false } },
      hooks: { setCursor: [readOut] },
    };
    return [options, [points.map((point) => point.cut), points.map((point) => 100 * point.load_growth)]];
  });
}

export function showSignal(element, signal) {
  plot(element, signal?.low.length > 0 && signal.high.length === signal.low.length && signal, () => {
    const { start_s, step_s, length_s, low, high } = signal;
    const [from_s, to_s] = [Math.min(start_s, 0), Math.max(start_s + low.length * step_s, length_s)];
    const margin_s = 0.04 * (to_s - from_s);
    function borders(chart) {
      const { line, text, width } = pen(chart);
      const { min, max } = chart.scales.y;
      const roomy = (chart.bbox.width * length_s) / (to_s - from_s + 2 * margin_s) > width("Start") + width("End");
      for (const [time_s, words, side] of [[0, "Start", "left"], [length_s, "End", "right"]]) {
        line([[time_s, min], [time_s, max]], colour("ink"), [5, 4]);
        if (roomy) text([time_s, max - 0.08 * (max - min)], words, colour("ink"), side);
      }
    }
    const edge = () => series({ stroke: colour("accent"), width: 1.5 });
    const options = {
      scales: {
        x: { time: false, range: [from_s - margin_s, to_s + margin_s] },
        y: { range: (_, min, max) => uPlot.rangeNum(min, max + 0.1 * (max - min), 0.05, true) },
      },
      axes: [axis("Seconds from the start of the cut", 2), axis(undefined, 3.6)],
      series: [{}, edge(), edge()],
      bands: envelope(colour("band")),
      cursor: { show: false },
      hooks: { draw: [borders] },
    };
    return [options, [low.map((_, step) => start_s + (step + 0.5) * step_s), high, low]];
  });
}

/** One channel's level against its band, up to an alert. */
export function showTrace(element, trace) {
  const { along, at, level, low, high } = trace;
  plot(element, at.length > 0 && [level, low, high].every((one) => one.length === at.length) && trace, () => {
    const outside = level.map((value, n) => (value < low[n] || value > high[n] ? value : null));
    const margin = 0.02 * (at.at(-1) - at[0]) || 1;
    const marks = { show: true, size: 0.5 * rem(), width: 0, fill: colour("broken"), space: 0 };
    const options = {
      scales: {
        x: { time: false, range: [at[0] - margin, at.at(-1) + margin] },
        y: { range: (_, min, max) => uPlot.rangeNum(Math.min(min, 0), max, 0.05, true) },
      },
      axes: [along === "cuts" ? { ...cutAxis(), label: "Cuts before the alert" } : axis("Seconds from the start of the cut", 2), axis(undefined, 3.6)],
      series: [{}, series(), series(), series({ stroke: colour("accent"), width: 2.5 }), series({ points: marks })],
      bands: envelope(colour("band")),
      cursor: { show: false },
    };
    return [options, [at, high, low, level, outside]];
  });
}

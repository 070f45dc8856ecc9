// Draws one chart as SVG, at the size that it has on the screen.

import { shape } from "./dom.js";
import { clockTime } from "./format.js";

const MARGIN = { top: 8, right: 4, bottom: 22, left: 66 };
const MINUTE_MS = 60e3;
const SHORTEST_SPAN_MS = 2 * MINUTE_MS;
/** A line is broken where two samples are further apart than this, as when the rig has slept. */
const LONGEST_GAP_MS = 30e3;
const TICK_MINUTES = [1, 2, 5, 10, 15, 30];
const PIXELS_PER_TIME = 56, PIXELS_PER_VALUE = 36;

/** Converts between times and horizontal positions in a chart of this width. */
export function timeScale(samples, width) {
  const end = samples.at(-1).time;
  const start = Math.min(samples[0].time, end - SHORTEST_SPAN_MS);
  const msPerPixel = (end - start) / (width - MARGIN.right - MARGIN.left);
  return {
    start,
    end,
    msPerPixel,
    x: (time) => MARGIN.left + (time - start) / msPerPixel,
    timeAt: (x) => start + (x - MARGIN.left) * msPerPixel,
  };
}

/** Returns the chart's SVG, with a cursor at the sample `marked` unless that is null. */
export function plot({ series, height, formatTick }, samples, width, marked) {
  const times = timeScale(samples, width), { x } = times;
  const floor = height - MARGIN.bottom;
  const highest = Math.max(...series.flatMap(({ valueOf }) => samples.map(valueOf))) || 1;
  const ticks = valueTicks(highest, Math.floor((floor - MARGIN.top) / PIXELS_PER_VALUE));
  const y = (value) => floor - (value / ticks.at(-1)) * (floor - MARGIN.top);

  const gridLine = (value) => [
    shape("line", { x1: MARGIN.left, x2: x(times.end), y1: y(value), y2: y(value) }),
    shape("text", { class: "value", x: MARGIN.left - 8, y: y(value) + 4 }, formatTick(value)),
  ];
  const timeLabel = (time) => shape("text", { class: "time", x: x(time), y: height - 4 }, clockTime(time));
  const curves = ({ style, valueOf, isFilled }) =>
    unbrokenRuns(samples, valueOf).flatMap((run) => {
      const points = run.map((sample) => `${x(sample.time)},${y(valueOf(sample))}`).join(" ");
      const base = `${x(run.at(-1).time)},${floor} ${x(run[0].time)},${floor}`;
      return [
        isFilled && shape("polygon", { class: style, points: `${points} ${base}` }),
        shape("polyline", { class: style, points }),
      ];
    });
  const cursor = (at) => [
    shape("line", { class: "cursor", x1: at, x2: at, y1: MARGIN.top, y2: floor }),
    ...series.map(({ style, valueOf }) =>
      valueOf(marked) !== null && shape("circle", { class: style, cx: at, cy: y(valueOf(marked)), r: 4 }),
    ),
  ];

  return shape(
    "svg",
    { height },
    ticks.flatMap(gridLine),
    timeTicks(times).map(timeLabel),
    series.flatMap(curves),
    marked && cursor(x(marked.time)),
  );
}

/** Returns evenly spaced round values from 0 to `highest` or beyond, in at most `most` steps. */
function valueTicks(highest, most) {
  const decade = 10 ** Math.floor(Math.log10(highest / most));
  const steps = [1, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10].map((factor) => factor * decade);
  const step = steps.find((each) => each * most >= highest) ?? steps.at(-1);
  return Array.from({ length: Math.ceil(highest / step) + 1 }, (_, at) => at * step);
}

/** Returns round clock times, as many as have room for their labels. */
function timeTicks({ start, end, msPerPixel }) {
  const room = PIXELS_PER_TIME * msPerPixel;
  const step = MINUTE_MS * (TICK_MINUTES.find((each) => each * MINUTE_MS >= room) ?? 60);
  const ticks = [];
  for (let time = Math.ceil(start / step) * step; time <= end - room / 3; time += step) {
    ticks.push(time);
  }
  return ticks;
}

/** Splits the samples wherever a value is unknown, or no samples were taken for a while. */
function unbrokenRuns(samples, valueOf) {
  const runs = [];
  for (const sample of samples.filter((each) => valueOf(each) !== null)) {
    const before = runs.at(-1)?.at(-1);
    if (before && sample.time - before.time <= LONGEST_GAP_MS) runs.at(-1).push(sample);
    else runs.push([sample]);
  }
  return runs;
}

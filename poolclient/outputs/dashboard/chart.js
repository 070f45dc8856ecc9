// Shows the last hour as charts, with one cursor that follows the pointer, a finger or the keys.

import { byId, element, fill } from "./dom.js";
import { clockTime, measured, number, rate } from "./format.js";
import { plot, timeScale } from "./plot.js";

const HOUR_MS = 3600e3;
const RATES_HEIGHT = 190, SMALL_HEIGHT = 120;
/** How many samples each key moves the cursor by. Twelve samples make a minute. */
const KEY_STEPS = {
  ArrowLeft: -1, ArrowRight: 1, ArrowDown: -1, ArrowUp: 1,
  PageDown: -12, PageUp: 12, Home: -Infinity, End: Infinity,
};

let samples = [];
/** The time at which the cursor stands, or null while the legends follow the latest sample. */
let cursor = null;

export function showChart(past) {
  const timed = past.samples.map((sample) => ({ ...sample, time: Date.parse(sample.time) }));
  // Samples fall outside the hour if the rig has slept, or if its clock has been set.
  const latest = timed.at(-1)?.time;
  samples = timed.filter(({ time }) => time <= latest && time >= latest - HOUR_MS);
  draw();
}

export function startChart() {
  const chart = byId("chart");
  const pointAt = ({ clientX }) => {
    if (!samples.length) return;
    const { left, width } = chart.getBoundingClientRect();
    moveCursor(timeScale(samples, width).timeAt(clientX - left));
  };
  chart.addEventListener("pointerdown", pointAt);
  chart.addEventListener("pointermove", pointAt);
  // A finger leaves the chart whenever it is lifted, and its cursor should stay to be read.
  chart.addEventListener("pointerleave", (event) => event.pointerType === "touch" || moveCursor(null));
  chart.addEventListener("blur", () => moveCursor(null));
  chart.addEventListener("keydown", (event) => {
    if (!(event.key in KEY_STEPS && samples.length)) return;
    event.preventDefault();
    const wanted = indexAtCursor() + KEY_STEPS[event.key];
    moveCursor(samples[Math.min(Math.max(wanted, 0), samples.length - 1)].time);
  });
  addEventListener("resize", draw);
}

function moveCursor(time) {
  cursor = time;
  draw();
}

function indexAtCursor() {
  if (cursor === null) return samples.length - 1;
  const distances = samples.map(({ time }) => Math.abs(time - cursor));
  return distances.indexOf(Math.min(...distances));
}

/** There is a chart for each algorithm in use, since their rates can differ a millionfold. */
function charts() {
  const lastBusy = samples.findLast((sample) => Object.keys(sample.algorithms).length);
  const algorithms = lastBusy ? Object.keys(lastBusy.algorithms) : ["Hashrate"];
  const all = algorithms.map((algorithm) => {
    const field = (name) => (sample) => sample.algorithms[algorithm]?.[name] ?? 0;
    return {
      title: algorithm,
      height: algorithms.length > 1 ? SMALL_HEIGHT : RATES_HEIGHT,
      formatTick: rate,
      format: rate,
      series: [
        { style: "local", label: "local", valueOf: field("hashrate"), isFilled: true },
        { style: "pool", label: "at the pool", valueOf: field("accepted") },
      ],
    };
  });
  return samples.some(({ watts }) => watts !== null) ? [...all, POWER_CHART] : all;
}

const POWER_CHART = {
  title: "Power",
  height: SMALL_HEIGHT,
  formatTick: (watts) => `${number(watts)} W`,
  format: (watts) => measured(watts, "W"),
  series: [{ style: "power", label: "drawn", valueOf: ({ watts }) => watts, isFilled: true }],
};

function draw() {
  if (!samples.length) return;
  const holder = byId("chart"), at = indexAtCursor(), sample = samples[at], shown = charts();
  const reading = (chart, series) => `${chart.format(series.valueOf(sample))} ${series.label}`;
  const legend = (chart) =>
    chart.series.map((series) => element("span", { class: series.style }, reading(chart, series)));
  fill(
    "chart",
    shown.flatMap((chart) => [
      element("div", { class: "legend" }, element("h3", {}, chart.title), legend(chart)),
      plot(chart, samples, holder.clientWidth, cursor === null ? null : sample),
    ]),
  );
  const time = clockTime(sample.time, { withSeconds: true });
  const readings = shown.flatMap((chart) => chart.series.map((series) => reading(chart, series)));
  fill("chart-time", time);
  Object.assign(holder, {
    ariaValueMax: samples.length - 1,
    ariaValueNow: at,
    ariaValueText: `${time}: ${readings.join(", ")}`,
  });
}

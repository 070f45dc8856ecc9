// Draws the hashrate charts afresh, at the size that they have on the screen.

const MARGIN = { top: 10, right: 2, bottom: 22, left: 74 };
const SHORTEST_SECONDS = 60;
const NO_RATES = { hashrate: 0, accepted: 0 };

export function formatRate(hashes) {
  const rounded = Number(hashes.toPrecision(3));
  const power = Math.min(Math.max(Math.floor(Math.log10(rounded) / 3), 0), 5);
  return `${Number((rounded / 1000 ** power).toPrecision(3))} ${"kMGTP"[power - 1] ?? ""}H/s`;
}

/** Draws one chart for each algorithm in use, since their rates can differ a millionfold. */
export function drawCharts(holder, samples) {
  const latest = samples.findLast((each) => Object.keys(each.algorithms).length) ?? samples.at(-1);
  const charts = Object.keys(latest.algorithms).map((algorithm) => ({
    algorithm,
    heading: Object.assign(document.createElement("h3"), { textContent: algorithm }),
    svg: shape("svg", { role: "img", "aria-label": `The ${algorithm} hash rate over the last hour` }),
  }));
  holder.replaceChildren(...charts.flatMap(({ heading, svg }) => [heading, svg]));
  for (const { algorithm, svg } of charts) {
    const ratesAt = ({ uptime, algorithms }) => ({ uptime, ...(algorithms[algorithm] ?? NO_RATES) });
    drawChart(svg, samples.map(ratesAt));
  }
}

function drawChart(svg, samples) {
  const { width, height } = svg.getBoundingClientRect();
  const [left, right, bottom] = [MARGIN.left, width - MARGIN.right, height - MARGIN.bottom];
  const now = samples.at(-1).uptime;
  const span = Math.max(now - samples[0].uptime, SHORTEST_SECONDS);
  const highest = Math.max(1, ...samples.flatMap((each) => [each.hashrate, each.accepted]));
  const step = roundUp(highest / 4);
  const steps = Math.ceil(highest / step);
  const x = (uptime) => right - ((now - uptime) / span) * (right - left);
  const y = (rate) => bottom - (rate / (step * steps)) * (bottom - MARGIN.top);
  const points = (field) => samples.map((each) => `${x(each.uptime)},${y(each[field])}`).join(" ");
  const ago = span < 120 ? `${Math.round(span)} s ago` : `${Math.round(span / 60)} min ago`;
  const floor = `${right},${bottom} ${x(samples[0].uptime)},${bottom}`;

  svg.replaceChildren(
    ...Array.from({ length: steps + 1 }, (_, at) => at * step).flatMap((rate) => [
      shape("line", { x1: left, x2: right, y1: y(rate), y2: y(rate) }),
      shape("text", { x: left - 8, y: y(rate) + 4, "text-anchor": "end" }, formatRate(rate)),
    ]),
    shape("text", { x: left, y: height - 4 }, ago),
    shape("text", { x: right, y: height - 4, "text-anchor": "end" }, "now"),
    shape("polygon", { class: "local", points: `${points("hashrate")} ${floor}` }),
    shape("polyline", { class: "pool", points: points("accepted") }),
    shape("polyline", { class: "local", points: points("hashrate") }),
  );
}

function roundUp(value) {
  const decade = 10 ** Math.floor(Math.log10(value));
  return [1, 2, 5, 10].map((factor) => factor * decade).find((round) => round >= value);
}

function shape(name, attributes, text = "") {
  const made = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, value);
  made.append(text);
  return made;
}

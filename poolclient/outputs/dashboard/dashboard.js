// Polls the daemon and shows what it says. All text goes in as text nodes, never as markup.
// Addresses are relative, so that the page also works under a proxy's prefix.

import { drawCharts, formatRate } from "./chart.js";

const STATUS_MS = 1000, HISTORY_MS = 5000, TIMEOUT_MS = 10000;
const UNKNOWN = "unknown";

const byId = (id) => document.getElementById(id);
const count = (number) => number.toLocaleString();
const percent = (fraction) => `${Number((100 * fraction).toFixed(1))}%`;
const measured = (value, unit) => (value === null ? UNKNOWN : `${Math.round(value)} ${unit}`);
const refused = (shares) => shares.rejected + shares.stale;
const badge = (state) => element("span", { className: `badge ${state}` }, state);
const note = (text, className = "") => (text ? element("small", { className }, text) : "");

function element(name, properties, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}

/** Replaces an element's content only if it differs, so that a selection or open list survives. */
function fill(id, ...children) {
  const fresh = element("div", {}, ...children);
  if (fresh.innerHTML !== byId(id).innerHTML) byId(id).replaceChildren(...fresh.childNodes);
}

function fillTable(id, items, columns) {
  const cell = (item) => ([heading, render]) => {
    const made = element("td", {}, ...[render(item)].flat());
    made.dataset.heading = heading;
    return made;
  };
  fill(
    id,
    element("tr", {}, ...Object.keys(columns).map((heading) => element("th", {}, heading))),
    ...items.map((item) => element("tr", {}, ...Object.entries(columns).map(cell(item)))),
  );
}

function fillCounts(id, pairs) {
  fill(id, ...pairs.flatMap(([what, n]) => [element("dt", {}, what), element("dd", {}, count(n))]));
}

function duration(seconds) {
  const units = [["d", 86400], ["h", 3600], ["min", 60], ["s", 1]];
  const [unit, size] = units.find(([, size]) => seconds >= 2 * size) ?? units.at(-1);
  return `${Math.floor(seconds / size)} ${unit}`;
}

function showState(state, notices) {
  byId("state").className = `badge ${state}`;
  fill("state", state);
  fill("notices", ...notices.filter(Boolean).map((text) => element("li", {}, text)));
  document.querySelector("main").classList.toggle("outdated", state === "unreachable");
  document.title = `${state} · poolclient`;
}

function showStatus(now) {
  const { shares, power } = now;
  showState(now.state, [
    now.reason && `Not mining: ${now.reason}.`,
    ...(now.reason ? [] : now.devices.filter((device) => device.reason || device.error)).map(
      (device) => `Device ${device.number} is ${device.state}: ${device.error ?? device.reason}.`,
    ),
    now.reload_error && `The settings were not reloaded: ${now.reload_error}`,
    now.mqtt?.error && `${now.mqtt.url}: ${now.mqtt.error}`,
    power.is_fallback && "The controller is silent, so the fallback targets hold.",
  ]);
  fill("name", now.name);
  fill("about", `version ${now.version}, up for ${duration(now.uptime)}`);
  showRates(now);
  fill("accepted", count(shares.accepted));
  const answered = shares.accepted + refused(shares);
  fill("acceptance", answered ? `${percent(shares.accepted / answered)} of those answered` : "");
  fill("watts", power.has_sensors ? measured(power.watts, "W") : "no sensor");
  fill("target", describeTarget(power));

  fillTable("devices", now.devices, {
    Device: (device) => [`${device.number}: ${device.board}`, ...describeWork(device, now.pools)],
    State: (device) => badge(device.hot ? "cooling" : device.state),
    Rate: (device) => formatRate(device.hashrate),
    Duty: (device) => percent(device.duty),
    Temperature: (device) => measured(device.temperature, "°C"),
    Power: (device) => measured(device.power, "W"),
    Errors: (device) => count(device.hardware_errors),
  });
  fillTable("pools", now.pools, {
    Pool: (pool) => [pool.url, ...describePool(pool, now.devices)],
    State: (pool) => badge(pool.state),
    Rate: (pool) => (pool.devices.length ? formatRate(pool.hashrate) : "–"),
    Difficulty: (pool) => (pool.difficulty ? `${Number(pool.difficulty.toPrecision(4))}` : "–"),
    Accepted: (pool) => count(pool.shares.accepted),
    Refused: (pool) => count(refused(pool.shares)),
    Delay: (pool) => (pool.last_delay === null ? "–" : measured(1000 * pool.last_delay, "ms")),
  });
  const outcomes = Object.entries({ ...shares, blocks: now.blocks });
  fillCounts("shares", outcomes.map(([outcome, n]) => [outcome.replace("_", " "), n]));
  fillCounts("refusals", now.pools.flatMap((pool) => Object.entries(pool.refusals)));
  showControls(now);
}

/** Shows the rig's rates, or on a mixed rig each algorithm's, since a sum would mean nothing. */
function showRates(now) {
  const inUse = now.algorithms.filter((each) => each.devices.length);
  const rows = inUse.length > 1 ? inUse : [now];
  const lines = (describe) =>
    rows.map(({ algorithm, hashrates }) =>
      element("span", {}, describe(hashrates), algorithm ? " " : "", note(algorithm)),
    );
  fill("hashrate", ...lines((rates) => formatRate(rates.last_10s)));
  const longer = rows.map(({ hashrates }) => formatRate(hashrates.last_15m));
  fill("longer-rates", `${longer.join(" and ")} over 15 min`);
  fill("accepted-rate", ...lines((rates) => formatRate(rates.accepted)));
}

/** Returns notes on what a device mines and where, and on why it cannot mine something else. */
function describeWork(device, pools) {
  const where = device.pool === null ? "" : ` at ${pools[device.pool].url}`;
  const unfit = device.state === "unfit" ? [] : Object.entries(device.unfit);
  return [
    note(device.algorithm && device.algorithm + where),
    note(device.dataset_progress !== null && `its dataset is ${percent(device.dataset_progress)} ready`),
    ...unfit.map(([algorithm, reason]) => note(`it cannot mine ${algorithm}: ${reason}`, "warning")),
    note(device.reason, "warning"),
    note(device.error, "error"),
  ];
}

/** Returns notes on a pool's algorithm and login, the devices it is open to, and its trouble. */
function describePool(pool, devices) {
  const isRestricted = pool.open_to.length > 0 && pool.open_to.length < devices.length;
  const only = isRestricted ? `, only device ${pool.open_to.join(", ")}` : "";
  return [
    note(`${pool.algorithm}, ${pool.user}${only}`),
    note(pool.unusable, "warning"),
    note(pool.error, "error"),
  ];
}

function describeTarget(power) {
  const parts = [
    power.target_watts !== null && `target ${power.target_watts} W`,
    power.target_duty < 1 && `duty ${percent(power.target_duty)}`,
    power.energy !== null && `${(power.energy / 3.6e6).toFixed(2)} kWh used`,
  ];
  return parts.filter(Boolean).join(", ") || "a duty can limit it";
}

let shownChoice;

function showControls({ pause_reasons, pools, power }) {
  byId("pause").disabled = pause_reasons.includes("operator");
  byId("resume").disabled = !byId("pause").disabled;
  const names = ["automatic", ...pools.map((pool) => pool.url.split("://").at(-1))];
  fill("pool", ...names.map((name) => element("option", {}, name)));
  const choice = pools.findIndex((pool) => pool.chosen) + 1;
  if (choice !== shownChoice) byId("pool").selectedIndex = shownChoice = choice;
  byId("duty").placeholder = Number((100 * power.target_duty).toFixed(1));
  byId("target-watts").placeholder = power.has_sensors ? power.target_watts ?? "no target" : "no sensor";
  for (const part of byId("set-watts").elements) part.disabled = !power.has_sensors;
}

let samples = [];

function showHistory(past) {
  if (!(samples = past.samples).length) return;
  drawCharts(byId("chart"), samples);
  const line = ({ time, level, text }) => {
    const when = new Date(time);
    const isToday = when.toDateString() === new Date().toDateString();
    const stamp = element("time", {}, isToday ? when.toLocaleTimeString() : when.toLocaleString());
    return element("li", { className: level }, stamp, text);
  };
  fill("events", ...past.events.reverse().map(line));
}

async function ask(route, options = {}) {
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  const response = await fetch(`api/v1/${route}`, { ...options, signal });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

async function poll(route, show, interval) {
  try {
    if (!document.hidden) show(await ask(route));
  } catch (error) {
    showState("unreachable", [`The daemon does not answer (${error.message}).`]);
  }
  setTimeout(poll, interval, route, show, interval);
}

async function order(route, body) {
  // fetch sends each character of a header as one byte, so the token is first encoded as UTF-8.
  const token = String.fromCharCode(...new TextEncoder().encode(byId("token").value.trim()));
  const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
  try {
    showStatus(await ask(route, { method: "POST", headers, body: JSON.stringify(body) }));
    Object.assign(byId("answer"), { className: "", textContent: "Done." });
    sessionStorage.setItem("token", byId("token").value);
  } catch (error) {
    Object.assign(byId("answer"), { className: "error", textContent: error.message });
  }
}

function typed(id, scale = 1) {
  const { value } = byId(id);
  byId(id).value = "";
  return value === "" ? null : value / scale;
}

const FORMS = {
  choose: (at = byId("pool").selectedIndex) => order("pool", { pool: at ? at - 1 : null }),
  "set-duty": () => order("power", { duty: typed("duty", 100) }),
  "set-watts": () => order("power", { watts: typed("target-watts") }),
};

addEventListener("submit", (event) => {
  event.preventDefault();
  FORMS[event.target.id]?.();
});
addEventListener("resize", () => samples.length && drawCharts(byId("chart"), samples));
for (const id of ["pause", "resume"]) byId(id).addEventListener("click", () => order(id));
byId("token").value = sessionStorage.getItem("token") ?? "";
poll("status", showStatus, STATUS_MS);
poll("history", showHistory, HISTORY_MS);

// Shows the four tiles: the average rate, the rate at the pool, the shares and the power.

import { element, fill, note } from "./dom.js";
import { duration, measured, number, percent, plural, rate } from "./format.js";
import { ratesToShow } from "./summary.js";

const LONGEST_WINDOW = 900;
const JOULES_IN_A_WH = 3600;

export function showFigures(now) {
  const period = now.uptime < LONGEST_WINDOW ? "since the start" : "over 15 min";
  const rows = ratesToShow(now);
  const rates = (field) =>
    rows.map(({ algorithm, hashrates }) =>
      figure(rate(hashrates[field]), rows.length > 1 && algorithm),
    );
  fill(
    "figures",
    tile("Average rate", rates("last_15m"), [period]),
    tile("At the pool", rates("accepted"), ["by accepted shares", period]),
    tile("Shares", figure(number(now.shares.accepted), "accepted"), describeShares(now)),
    tile("Power", figure(measured(now.power.watts, "W")), describePower(now)),
  );
}

const figure = (value, label) => element("p", {}, element("b", {}, value), " ", note(label));

function tile(heading, figures, details) {
  const lines = details.map((detail) => note(detail));
  return element("div", { class: "card" }, element("h2", {}, heading), figures, lines);
}

function describeShares({ shares, blocks, pools }) {
  const lost = ["rejected", "stale", "unanswered", "discarded"].filter((status) => shares[status]);
  const waits = pools.map((pool) => pool.since_last_share).filter((wait) => wait !== null);
  return [
    waits.length && `last ${duration(Math.min(...waits))} ago`,
    blocks && plural(blocks, "block"),
    lost.map((status) => `${number(shares[status])} ${status}`).join(", "),
  ];
}

function describePower({ power, devices }) {
  const duty = Math.max(...devices.map((device) => device.duty));
  return [
    !power.has_sensors && "no sensor",
    power.target_watts !== null && `target ${number(power.target_watts)} W`,
    duty < 1 && `duty ${percent(duty)}`,
    power.energy !== null && `${number(Math.round(power.energy / JOULES_IN_A_WH) / 1000)} kWh used`,
  ];
}

// Shows the table of pools.

import { element, note } from "./dom.js";
import { address, duration, measured, number, rate, UNKNOWN } from "./format.js";
import { badge, fillTable } from "./table.js";

export function showPools({ pools, devices }) {
  fillTable("pools", pools, {
    Pool: (pool) => [
      address(pool),
      pool.chosen && element("span", { class: "badge chosen" }, "chosen"),
      ...describe(pool, devices),
    ],
    State: (pool) => badge(pool.state),
    Rate: (pool) => (pool.devices.length ? rate(pool.hashrate) : UNKNOWN),
    Difficulty: (pool) => (pool.difficulty ? number(pool.difficulty) : UNKNOWN),
    Accepted: ({ shares }) => number(shares.accepted),
    Rejected: ({ shares }) => number(shares.rejected),
    Stale: ({ shares }) => number(shares.stale),
    Delay: ({ last_delay }) => measured(last_delay && 1000 * last_delay, "ms"),
  });
}

/** Returns notes on a pool's algorithm and login, the devices it is open to, and its trouble. */
function describe(pool, devices) {
  const isRestricted = pool.open_to.length > 0 && pool.open_to.length < devices.length;
  const only = isRestricted ? `, only device ${pool.open_to.join(", ")}` : "";
  const isSolo = pool.seconds_to_block && pool.difficulty === pool.network_difficulty;
  const [scheme] = pool.url.split("://"), { unanswered } = pool.shares;
  return [
    note(`${scheme}, ${pool.algorithm}, ${pool.user}${only}`),
    note(pool.redirected_to && `sent on to ${pool.redirected_to}`),
    note(isSolo && `a block is expected every ${duration(Math.max(pool.seconds_to_block, 1))}`),
    ...Object.entries(pool.refusals).map(([why, count]) => note(`${number(count)} rejected: ${why}`)),
    note(unanswered && `${number(unanswered)} unanswered`),
    note(pool.unusable, "warning"),
    note(pool.error, "error"),
  ];
}

// Shows the log's latest lines, the newest first.

import { element, fill, note } from "./dom.js";
import { moment, number } from "./format.js";

export function showEvents({ events }) {
  fill("events", events.map(line).reverse());
}

function line({ time, level, text, count, first_time }) {
  const repeats = count > 1 && `${number(count)} times since ${moment(first_time)}`;
  return element(
    "li",
    {},
    element("time", { datetime: time }, moment(time, { withSeconds: true })),
    element("p", { class: level }, text, " ", note(repeats)),
  );
}

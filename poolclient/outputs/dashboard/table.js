// Builds a table, whose rows become cards on a narrow screen.

import { element, fill } from "./dom.js";
import { UNKNOWN } from "./format.js";

export const badge = (state) => element("span", { class: `badge ${state}` }, state);

/**
 * Shows a row for each item. `columns` maps each heading to a function that renders an item's cell.
 * A column in which every value is unknown is left out.
 */
export function fillTable(id, items, columns) {
  const shown = Object.entries(columns)
    .map(([heading, render]) => ({ heading, cells: items.map(render) }))
    .filter(({ cells }) => cells.some((cell) => cell !== UNKNOWN));
  const row = (at) =>
    shown.map(({ heading, cells }) => element("td", { "data-heading": heading }, cells[at]));
  fill(
    id,
    element("thead", {}, element("tr", {}, shown.map(({ heading }) => element("th", {}, heading)))),
    element("tbody", {}, items.map((_, at) => element("tr", {}, row(at)))),
  );
}

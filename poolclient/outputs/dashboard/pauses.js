// Lists the schedule and everything that pauses the rig, each with its way out.

import { isLocked, order } from "./access.js";
import { byId, element, fill, note } from "./dom.js";
import { attempt, isRepeat } from "./feedback.js";
import { duration, moment, momentIn } from "./format.js";
import { clearTarget, TARGETS } from "./targets.js";

export const OPERATOR = "operator";

export function showPauses(now) {
  const rows = [...now.holds.map(holdRow), ...targetRows(now.power)];
  const needsToken = rows.some((each) => each.querySelector("button")) && isLocked();
  fill(
    "pause-list",
    rows,
    needsToken && element("li", {}, note("To end a pause from here, unlock the controls.")),
    now.pause_reasons.includes("temperature") && coolingRow(),
    now.schedule && scheduleRow(now.schedule, now.pause_reasons.includes("schedule")),
  );
}

export function startPauses() {
  byId("pauses").addEventListener("click", (event) => {
    const { hold, target } = event.target.dataset;
    // The first click of a double click may have moved the next row under the pointer.
    if (isRepeat(event)) return;
    if (hold) attempt(byId("pauses"), () => endHold(hold));
    if (target) attempt(byId("pauses"), () => clearTarget(target));
  });
}

export async function endHold(hold) {
  const now = await order("resume", { hold });
  return now.state === "paused" ? `Still paused: ${now.reason}.` : "Resumed.";
}

export const describeExpiry = ({ seconds_left }) =>
  seconds_left === null ? "until resumed" : `until ${momentIn(seconds_left)}`;

function row(key, title, detail, button) {
  return element("li", { "data-key": key }, element("p", {}, title, note(detail)), button);
}

function wayOut(text, label, attributes) {
  const button = element("button", { type: "button", "aria-label": label, ...attributes }, text);
  return Object.assign(button, { disabled: isLocked() });
}

function holdRow(hold) {
  const { name, held_for, seconds_left } = hold;
  const who = name === OPERATOR ? "the operator" : `the hold “${name}”`;
  const time = seconds_left === null ? `${duration(held_for)} so far` : `${duration(seconds_left)} left`;
  const button = wayOut("End", `End the pause by ${who}`, { "data-hold": name });
  return row(`hold ${name}`, `Paused by ${who}`, `${describeExpiry(hold)}, ${time}`, button);
}

function targetRows(power) {
  const zeros = Object.entries(TARGETS).filter(([, { inForce }]) => inForce(power) === 0);
  return zeros.map(([target, { noun }]) => {
    if (power.is_fallback) {
      const cure = "No controller has sent a target lately. Set a duty in the controls to end it.";
      return row(target, `Paused by a fallback ${noun} of 0`, cure);
    }
    const button = wayOut("Clear", `Clear the ${noun} of 0`, { "data-target": target });
    return row(target, `Paused by a ${noun} of 0`, "until it is cleared or raised", button);
  });
}

const coolingRow = () =>
  row("temperature", "Paused to cool down", "Each device resumes by itself once it has cooled.");

function scheduleRow({ periods, next_change }, isOutside) {
  const when = next_change && moment(1000 * next_change);
  const hours = `It mines ${periods.join(" and ")}, in the rig's time.`;
  if (!isOutside) return row("schedule", when ? `Scheduled until ${when}` : "Scheduled", hours);
  const title = when ? `Paused by the schedule until ${when}` : "Paused by the schedule";
  return row("schedule", title, `${hours} To mine sooner, change the settings and reload them.`);
}

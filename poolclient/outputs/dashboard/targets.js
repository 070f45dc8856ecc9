// Reads, sets and clears the two power targets: the duty and the watts.

import { order } from "./access.js";
import { number, percent } from "./format.js";

/** The governor runs any duty between 0 and this one at this one. */
const LEAST_DUTY = 0.01;

/** Each target, by its name in orders. `scale` is what is typed for each 1 that is sent. */
export const TARGETS = {
  duty: {
    noun: "duty",
    unit: "%",
    scale: 100,
    most: 100,
    advice: "Enter a duty from 0 to 100%.",
    inForce: (power) => power.target_duty,
    describe: (duty) =>
      duty > 0 && duty < LEAST_DUTY ? `${percent(LEAST_DUTY)}, the least there is` : percent(duty),
  },
  watts: {
    noun: "watt target",
    unit: "w",
    scale: 1,
    most: Infinity,
    advice: "Enter the watts as a plain number, such as 1200.",
    inForce: (power) => power.target_watts,
    describe: (watts) => (watts === null ? "none" : `${number(watts)} W`),
  },
};

export function describeTarget(name, power) {
  const { describe, inForce } = TARGETS[name];
  return describe(inForce(power));
}

export async function setTarget(name, typed) {
  const { power } = await order("power", { [name]: read(typed, TARGETS[name]) });
  return `The ${TARGETS[name].noun} is now ${describeTarget(name, power)}.`;
}

export async function clearTarget(name) {
  const { noun, inForce } = TARGETS[name];
  const { power } = await order("power", { [name]: null });
  if (inForce(power) === 0) throw new Error(`The settings also give 0. Change the ${noun} there.`);
  if (inForce(power) === null) return `There is now no ${noun}.`;
  return `The ${noun} is back to ${describeTarget(name, power)}.`;
}

/**
 * Reads a number, which may have a decimal comma and its unit. Three digits after a comma or a point
 * are refused, since "1,200" and "1.200" each mean 1200 in some countries and 1.2 in others.
 */
function read(typed, { unit, scale, most, advice }) {
  const match = typed.trim().match(new RegExp(`^(\\d+|\\d*[.,]\\d{1,2})\\s*${unit}?$`, "i"));
  const value = match && Number(match[1].replace(",", "."));
  if (value === null || value > most) throw new Error(advice);
  return value / scale;
}

// The panel of controls: it shows what is in force, and turns each press into an order.

import { order } from "./access.js";
import { byId, element, fill } from "./dom.js";
import { onClick, onSubmit } from "./feedback.js";
import { address } from "./format.js";
import { describeExpiry, endHold, OPERATOR } from "./pauses.js";
import { clearTarget, describeTarget, setTarget, TARGETS } from "./targets.js";

/** The daemon takes up to 25 s to answer a reload. */
const RELOAD_MS = 30_000;
const NO_CHOICE = "as in the settings";

/** The list's options, and the index of the one in force. The first option is NO_CHOICE. */
let choices = { names: [], inForce: 0 };

export function showControls({ holds, pools, power }) {
  const pause = operatorsHold(holds);
  fill("pause-in-force", pause && `Now: ${describeExpiry(pause)}`);
  showChoice(pools);
  const prefix = power.is_fallback ? "Fallback" : "Now";
  fill("duty-in-force", `${prefix}: ${describeTarget("duty", power)}`);

  const lacksSensor = !power.has_sensors, isIrrelevant = lacksSensor && power.target_watts === null;
  const watts = `${prefix}: ${describeTarget("watts", power)}`;
  fill("watts-in-force", isIrrelevant ? "Needs a power sensor" : watts);
  for (const part of byId("set-watts").elements) part.disabled = lacksSensor;
  byId("clear-watts").disabled = isIrrelevant;
}

export function startControls() {
  byId("controls").addEventListener("toggle", ({ newState }) => {
    fill("open-controls", newState === "open" ? "Close" : "Controls");
  });
  onSubmit(byId("mining"), pause);
  onClick(byId("resume"), () => endHold(OPERATOR));
  onSubmit(byId("choose-pool"), choosePool);
  onClick(byId("reload"), reload);
  for (const name of Object.keys(TARGETS)) {
    onClick(byId(`clear-${name}`), () => clearTarget(name));
    onSubmit(byId(`set-${name}`), async () => {
      const done = await setTarget(name, byId(name).value);
      byId(name).value = "";
      return done;
    });
  }
}

const operatorsHold = (holds) => holds.find((hold) => hold.name === OPERATOR);

async function pause() {
  const { value } = byId("pause-for");
  const { holds } = await order("pause", value ? { seconds: Number(value) } : {});
  return `Paused ${describeExpiry(operatorsHold(holds))}.`;
}

/** Shows the choice in force. A pool that is picked but not yet sent stays until that changes. */
function showChoice(pools) {
  const names = [NO_CHOICE, ...pools.map((pool) => nameOf(pool, pools))];
  const present = { names, inForce: pools.findIndex((pool) => pool.chosen) + 1 };
  if (JSON.stringify(present) === JSON.stringify(choices)) return;
  choices = present;
  fill("pool", names.map((name) => element("option", {}, name)));
  fill("pool-in-force", `Now: ${names[choices.inForce]}`);
  byId("pool").selectedIndex = choices.inForce;
}

function nameOf(pool, pools) {
  const isAmbiguous = pools.some((other) => other !== pool && address(other) === address(pool));
  return isAmbiguous ? `${address(pool)} (${pool.algorithm}, ${pool.user})` : address(pool);
}

async function choosePool() {
  const picked = byId("pool").selectedIndex;
  try {
    await order("pool", { pool: picked > 0 ? picked - 1 : null });
  } finally {
    byId("pool").selectedIndex = choices.inForce;
  }
  const { names, inForce } = choices;
  return inForce ? `${names[inForce]} now comes first.` : "The pools are in the settings' order.";
}

async function reload() {
  const { changed } = await order("reload", {}, RELOAD_MS);
  return changed.length ? `Reloaded, with changes to ${changed.join(", ")}.` : "Reloaded, with no changes.";
}

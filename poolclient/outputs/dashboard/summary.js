// Says whether all is well, at which pool and how fast: in the top bar, the first card and the tab.

import { byId, element, fill, note } from "./dom.js";
import { address, capitalised, duration, moment, plural, rate, sentence } from "./format.js";

const ICON_COLOURS = { good: "#1a9850", calm: "#8a94a3", warning: "#e6a100", error: "#d63030" };

/** Returns each algorithm's status on a mixed rig, where a sum means nothing, or else the rig's. */
export function ratesToShow(now) {
  const inUse = now.algorithms.filter((each) => each.devices.length);
  if (inUse.length > 1) return inUse;
  const devices = now.devices.map((device) => device.number);
  return [{ algorithm: inUse[0]?.algorithm, hashrates: now.hashrates, devices }];
}

export function showSummary(now) {
  document.body.classList.remove("outdated");
  fill("name", now.name);
  fill("about", `poolclient ${now.version}, up for ${duration(now.uptime)}`);
  showVerdict(...verdictOn(now));
  // A pause or an error already gives the reason why the rig is not mining.
  const isExplained = now.state === "paused" || now.problems[0]?.severity === "error";
  fill(
    "rates",
    ratesToShow(now).map((rates) => rateAndPool(rates, now.pools)),
    now.reason && !isExplained && element("p", {}, sentence(now.reason)),
  );
  fill(
    "problems",
    now.problems.map(({ severity, message, seconds }) =>
      notice(severity, sentence(message), `${capitalised(severity)}, for ${duration(seconds)}`),
    ),
  );
}

export function showSilence(cause, lastSeen) {
  document.body.classList.add("outdated");
  const when = lastSeen && moment(lastSeen, { withSeconds: true });
  showVerdict("error", lastSeen ? `Last seen ${when}` : "No answer");
  const age = lastSeen && `The figures are from ${when}.`;
  fill("problems", notice("error", cause, age));
}

function verdictOn({ state, problems }) {
  const doing = capitalised(state);
  if (problems.length) return [problems[0].severity, `${doing}, ${plural(problems.length, "problem")}`];
  return state === "mining" ? ["good", "Mining, all is well"] : ["calm", doing];
}

function showVerdict(tone, verdict) {
  fill("verdict", verdict);
  document.title = `${verdict} · ${byId("name").textContent}`;
  const bar = document.querySelector("header");
  if (bar.className === tone) return;
  bar.className = tone;
  const dot = `<circle cx="8" cy="8" r="7" fill="${ICON_COLOURS[tone]}"/>`;
  const icon = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16">${dot}</svg>`;
  byId("icon").href = `data:image/svg+xml,${encodeURIComponent(icon)}`;
}

function rateAndPool({ algorithm, hashrates, devices }, pools) {
  const mined = pools.filter((pool) => pool.devices.some((device) => devices.includes(device)));
  const where = mined.length ? ["at ", element("b", {}, mined.map(address).join(" and "))] : "at no pool";
  return element(
    "div",
    {},
    element("p", {}, element("strong", {}, rate(hashrates.last_10s)), " ", algorithm),
    element("p", { class: "where" }, where),
  );
}

const notice = (severity, message, detail) =>
  element("li", { class: severity }, element("p", {}, message), note(detail));

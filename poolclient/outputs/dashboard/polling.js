// Keeps asking the daemon for its status and history, and notices when it stops answering.

import { get } from "./api.js";

const STATUS_MS = 1000, HISTORY_MS = 5000;
const OVERDUE_MS = 3000;

const listeners = { status: [], history: [], silence: [] };
let lastSeen = null;
let snapshotsShown = 0;

/**
 * Calls `listener` with each "status" or "history" that comes. A "silence" listener gets the cause,
 * and the time of the last status or null, whenever the figures on the page are out of date.
 */
export function on(name, listener) {
  listeners[name].push(listener);
}

function tell(name, ...values) {
  for (const listener of listeners[name]) listener(...values);
}

/** Shows a snapshot, which came from a poll or as the answer to an order. */
export function showSnapshot(now) {
  lastSeen = Date.now();
  snapshotsShown += 1;
  tell("status", now);
}

const reportSilence = (cause) => tell("silence", cause, lastSeen);

async function pollStatus() {
  const overdue = setTimeout(reportSilence, OVERDUE_MS, "The daemon does not answer.");
  const shownBefore = snapshotsShown;
  const now = await get("status").catch((error) => reportSilence(error.message));
  clearTimeout(overdue);
  setTimeout(pollStatus, STATUS_MS);
  // If an order was answered meanwhile, this snapshot may be from before the order.
  if (now && snapshotsShown === shownBefore) showSnapshot(now);
}

async function pollHistory() {
  // A failure needs no report here, since the status fails too.
  const past = document.hidden ? null : await get("history").catch(() => null);
  setTimeout(pollHistory, past ? HISTORY_MS : STATUS_MS);
  if (past) tell("history", past);
}

export function startPolling() {
  // A browser slows or stops a hidden tab's timers, so the figures may be old when it is shown.
  const reportSleep = () => reportSilence("This page has been asleep.");
  document.addEventListener("freeze", reportSleep);
  document.addEventListener("visibilitychange", () => {
    if (!document.hidden && lastSeen && Date.now() - lastSeen > OVERDUE_MS) reportSleep();
  });
  pollStatus();
  pollHistory();
}

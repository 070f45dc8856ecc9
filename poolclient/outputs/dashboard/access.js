// Keeps the token for this tab, locks the controls while there is none, and sends orders with it.

import { post } from "./api.js";
import { byId } from "./dom.js";
import { onSubmit, say } from "./feedback.js";
import { on, showSnapshot } from "./polling.js";

/** The key has the path in it, because one proxy may serve several rigs under different prefixes. */
const STORAGE_KEY = `token for ${location.pathname}`;
const REFUSALS = [401, 403];

/** The token that the daemon has accepted, or null while the controls are locked. */
let token = null;
/** Whether to try the stored token when the daemon next answers. A restart may have voided it. */
let isUnchecked = true;

export const isLocked = () => token === null;

/** Sends an order, shows the snapshot that answers it, and returns that snapshot. */
export async function order(route, body, timeout) {
  try {
    const now = await post(route, token, body, timeout);
    showSnapshot(now);
    return now;
  } catch (error) {
    if (REFUSALS.includes(error.status)) keep(null);
    // A daemon that was only frozen carries the order out when it wakes.
    if (!error.status) error.message += " Check whether the order took effect.";
    throw error;
  }
}

export function startAccess() {
  onSubmit(byId("unlock"), unlockByHand);
  byId("lock").addEventListener("click", () => {
    keep(null);
    byId("token").focus();
  });
  addEventListener("hashchange", takeTokenFromLink);
  on("silence", () => (isUnchecked = true));
  on("status", () => isUnchecked && tryStoredToken());
  takeTokenFromLink();
}

function takeTokenFromLink() {
  // A plus sign in a token is itself, and not a space as it would be in a query.
  const fields = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B"));
  if (!fields.has("token")) return;
  history.replaceState(null, "", location.pathname + location.search);
  sessionStorage.setItem(STORAGE_KEY, fields.get("token"));
  isUnchecked = true;
}

async function tryStoredToken() {
  isUnchecked = false;
  const stored = sessionStorage.getItem(STORAGE_KEY);
  try {
    if (stored) await unlock(stored);
  } catch (error) {
    if (REFUSALS.includes(error.status)) keep(null);
    say(byId("unlock"), error.message, "error");
  }
}

async function unlockByHand() {
  const typed = byId("token").value.trim();
  if (!typed) throw new Error("Enter the token first.");
  await unlock(typed);
  byId("token").value = "";
  byId("pause-for").focus();
  return "";
}

async function unlock(offered) {
  const now = await post("access", offered);
  keep(offered);
  showSnapshot(now);
}

function keep(accepted) {
  token = accepted;
  byId("unlock").hidden = !isLocked();
  byId("orders").disabled = isLocked();
  if (isLocked()) sessionStorage.removeItem(STORAGE_KEY);
  else sessionStorage.setItem(STORAGE_KEY, token);
}

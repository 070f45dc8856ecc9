// Sends requests to the daemon, and turns every failure into a sentence.
// Addresses are relative, so that the page also works under a proxy's prefix.

import { sentence } from "./format.js";

const TIMEOUT_MS = 10_000;
const LONGEST_REASON = 1200;
const GATEWAY_FAILURES = [502, 503, 504];

export class RequestError extends Error {
  /** `status` is the answer's HTTP status, or undefined if no answer came. */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

export const get = (route) => request(route, {}, TIMEOUT_MS);

export function post(route, token, body = {}, timeout = TIMEOUT_MS) {
  // fetch sends each character of a header as one byte, so the token is first encoded as UTF-8.
  const bytes = String.fromCharCode(...new TextEncoder().encode(token));
  const headers = { Authorization: `Bearer ${bytes}`, "Content-Type": "application/json" };
  return request(route, { method: "POST", headers, body: JSON.stringify(body) }, timeout);
}

async function request(route, options, timeout) {
  const signal = AbortSignal.timeout(timeout);
  let response, text;
  try {
    response = await fetch(`api/v1/${route}`, { ...options, signal });
    text = await response.text();
  } catch {
    throw new RequestError(
      signal.aborted ? "The daemon does not answer." : "The daemon cannot be reached.",
    );
  }
  if (response.ok && hasType(response, "application/json")) return JSON.parse(text);
  throw new RequestError(explain(response, text), response.status);
}

const hasType = (response, type) => response.headers.get("Content-Type")?.startsWith(type);

/** The daemon refuses in plain text. Any other answer is a proxy's, and its body is not shown. */
function explain(response, text) {
  const { ok, status } = response;
  if (status === 401) return "The token is wrong.";
  if (!ok && hasType(response, "text/plain") && isFromTheDaemon(response)) {
    return sentence(text.trim().slice(0, LONGEST_REASON));
  }
  if (GATEWAY_FAILURES.includes(status)) return `The proxy cannot reach the daemon (HTTP ${status}).`;
  return `Something other than the daemon answers (HTTP ${status}). Try reloading the page.`;
}

/** The daemon's only gateway failure is a 504 for a slow reload, which comes with its own headers. */
const isFromTheDaemon = ({ status, headers }) =>
  !GATEWAY_FAILURES.includes(status) || headers.has("Content-Security-Policy");

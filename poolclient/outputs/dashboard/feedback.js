// Shows beside a control that it is busy, and then what was done or why nothing was.

const SUCCESS_MS = 6000, FAILURE_MS = 20_000;

const timers = new Map();

/** Shows a message in a form's output, and clears it after a while. */
export function say(form, message, tone) {
  const output = form.querySelector("output");
  Object.assign(output, { value: message, className: tone });
  clearTimeout(timers.get(form));
  if (tone === "busy") return;
  if (tone === "error") output.scrollIntoView({ block: "nearest" });
  const clear = () => (output.value = "");
  timers.set(form, setTimeout(clear, tone === "error" ? FAILURE_MS : SUCCESS_MS));
}

/** Runs `action`, which returns what it has done or throws. A form runs one action at a time. */
export async function attempt(form, action) {
  if (form.classList.contains("busy")) return;
  form.classList.add("busy");
  say(form, "Waiting for the daemon…", "busy");
  try {
    say(form, await action(), "good");
  } catch (error) {
    say(form, error.message, "error");
  }
  form.classList.remove("busy");
}

export function onSubmit(form, action) {
  // The second click of a double click would find the field emptied by the first.
  form.addEventListener("click", (event) => {
    if (isRepeat(event) && event.target.type === "submit") event.preventDefault();
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    attempt(form, action);
  });
}

export function onClick(button, action) {
  button.addEventListener("click", () => attempt(button.form, action));
}

export const isRepeat = (click) => click.detail > 1;

// Asks before every change, and says how it went.
import { h, patch } from "./dom.js";
import { refreshFeeds } from "./feed.js";
import { isAdmin } from "./session.js";
import { failureNote } from "./widgets.js";

const TOAST_MS = 8000;

export const toasts = h("div", { class: "toasts", role: "status" });

/** @param {string} text */
function toast(text) {
  const element = h("div", { class: "toast" }, text);
  toasts.append(element);
  setTimeout(() => element.remove(), TOAST_MS);
}

/**
 * @typedef {object} Question
 * @property {string} title
 * @property {Child} body It is made once, and no refresh changes it.
 * @property {string} verb
 * @property {boolean} [isDangerous]
 * @property {(reason: string | undefined) => Promise<string>} act Gives what to tell afterwards.
 */

/** @param {Question} question */
export function ask({ title, body, verb, isDangerous, act }) {
  const reason = h("input", { type: "text", maxlength: 1000, autocomplete: "off" });
  const problem = h("div");
  const cancel = h("button", { type: "button", click: () => dialog.close() }, "Cancel");
  const confirm = h(
    "button",
    { type: "button", class: isDangerous ? "danger" : "primary", click: submit },
    verb,
  );
  const dialog = h(
    "dialog",
    { "aria-label": title, close: () => dialog.remove() },
    h("h2", {}, title),
    body,
    h("label", {}, "Reason, for the record (optional)", reason),
    problem,
    h("footer", {}, cancel, confirm),
  );

  /** @param {MouseEvent} event */
  async function submit(event) {
    // The second half of a double click on the button that opened the dialog is no answer.
    if (event.detail > 1) return;
    confirm.disabled = cancel.disabled = true;
    try {
      toast(await act(reason.value.trim() || undefined));
      dialog.close();
    } catch (error) {
      const failure = /** @type {Error} */ (error);
      if (!dialog.open) toast(`${verb} failed: ${failure.message}`);
      patch(problem, failureNote(failure));
      confirm.disabled = cancel.disabled = false;
      cancel.focus();
    }
    refreshFeeds();
  }

  document.body.append(dialog);
  dialog.showModal();
  reason.focus(); // Enter does nothing there, so a key that is held down confirms nothing.
}

/**
 * A button that works only for the role that the service would let do it.
 * @param {string} text @param {() => void} click @param {{label?: string, style?: string, disabled?: boolean}} options
 */
export function adminButton(text, click, { label, style, disabled } = {}) {
  const title = !isAdmin() && "This needs a token with the role admin";
  return h(
    "button",
    { class: style, disabled: disabled || !isAdmin(), title, "aria-label": label, click },
    text,
  );
}

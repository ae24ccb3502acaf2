// Keys that work on every page.
import { h } from "./dom.js";
import { facts } from "./widgets.js";

/** @type {Record<string, string>} */
const PAGES = { f: "#/", t: "#/tables", r: "#/runs", a: "#/approvals" };

/** @type {[string, string][]} */
const HELP = [
  ["g f", "Go to the fleet"],
  ["g t", "Go to the tables"],
  ["g r", "Go to the runs"],
  ["g a", "Go to the approvals"],
  ["/", "Search this page, or else the tables"],
  ["j k", "Next and previous row; Enter opens it"],
  ["← ↑ → ↓", "Move in the heat map"],
  ["Esc", "Close a dialog"],
  ["?", "Show these keys"],
];

export function showKeys() {
  const dialog = h(
    "dialog",
    { class: "keys", "aria-label": "Keys", close: () => dialog.remove() },
    h("h2", {}, "Keys"),
    facts(HELP),
    h("footer", {}, h("button", { click: () => dialog.close() }, "Close")),
  );
  document.body.append(dialog);
  dialog.showModal();
}

function search() {
  const find = () => /** @type {HTMLElement | null} */ (document.querySelector("main input[type=search]"));
  if (find()) return find()?.focus();
  addEventListener("hashchange", () => find()?.focus(), { once: true });
  location.hash = PAGES.t;
}

/** @param {number} step */
function moveRow(step) {
  const rows = [...document.querySelectorAll("main tbody tr:has(a)")];
  const at = rows.findIndex((row) => row.contains(document.activeElement));
  rows[at < 0 ? 0 : at + step]?.querySelector("a")?.focus();
}

/** @type {Record<string, () => void>} */
const KEYS = { "/": search, "?": showKeys, j: () => moveRow(1), k: () => moveRow(-1) };

/** @param {AbortSignal} signal */
export function listenToKeys(signal) {
  let previous = "";
  const press = (/** @type {KeyboardEvent} */ event) => {
    const isTyping =
      event.target instanceof Element && event.target.matches("select, input:not([type=checkbox])");
    if (isTyping || event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog"))
      return;
    const page = previous === "g" && PAGES[event.key];
    previous = event.key;
    if (!page && !KEYS[event.key]) return;
    event.preventDefault();
    if (page) location.hash = page;
    else KEYS[event.key]();
  };
  addEventListener("keydown", press, { signal });
}

// Light or dark: as the system has it, until the user chooses.
import { h } from "./dom.js";

const KEY = "dredge-theme";
const system = matchMedia("(prefers-color-scheme: dark)");

/** Fires `change` when the colours do. */
export const theme = new EventTarget();

const systemTheme = () => (system.matches ? "dark" : "light");
const current = () => localStorage.getItem(KEY) ?? systemTheme();
const other = () => (current() === "dark" ? "light" : "dark");

function toggle() {
  if (other() === systemTheme()) localStorage.removeItem(KEY);
  else localStorage.setItem(KEY, other());
  apply();
}

export const themeButton = h("button", { class: "quiet theme", click: toggle });

function apply() {
  document.documentElement.dataset.theme = current();
  themeButton.title = themeButton.ariaLabel = `Switch to the ${other()} theme`;
  theme.dispatchEvent(new Event("change"));
}

/** What a colour of the style sheet is now, for a canvas. @param {string} name */
export function colour(name) {
  const probe = document.body.appendChild(h("span", { style: `color: var(--${name})` }));
  const { color } = getComputedStyle(probe);
  probe.remove();
  return color;
}

system.addEventListener("change", apply);
apply();

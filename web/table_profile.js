// The values that govern a table, and where each comes from.
import { get, tablePath } from "./api.js";
import { h } from "./dom.js";
import { Feed, view } from "./feed.js";
import { UNKNOWN, words } from "./format.js";
import { card, detail, faint, grid, notice } from "./widgets.js";

/** @type {Record<string, Tone>} */
const SOURCE_TONES = {
  tier: "info",
  canary: "warn",
  override: "warn",
  unlisted: "warn",
  table_property: "good",
};

/** @param {ProfileValue} value */
function origin({ source, line, property, outweighed }) {
  return [
    h("span", { class: `badge ${SOURCE_TONES[source] ?? "plain"}` }, words(source)),
    line && faint(` line ${line}`),
    property && [" ", h("code", {}, property)],
    outweighed && detail(`It outweighs the profile's ${outweighed}.`),
  ];
}

/** @param {Profile} profile */
function values(profile) {
  const isSet = (/** @type {ProfileValue} */ value) => Number(value.source !== "built_in");
  const rows = Object.entries(profile.values).sort(([, a], [, b]) => isSet(b) - isSet(a));
  return [
    profile.opted_out && notice("warn", "The table's property dredge.enabled keeps every action off it."),
    detail(
      `Tier ${profile.tier}, by the entry on line ${profile.entry_line ?? UNKNOWN} of the configuration. Values that are not built in come first.`,
    ),
    grid(rows, ([key]) => key, [
      { title: "Key", class: "tight", cell: ([key]) => h("code", {}, key) },
      { title: "Value", cell: ([, { value }]) => h("strong", {}, value || UNKNOWN) },
      { title: "Origin", cell: ([, value]) => origin(value) },
    ]),
  ];
}

/** @param {Place} place */
export const profileTab = ({ id, signal }) =>
  card(
    "Values in force",
    {},
    view(new Feed(() => get(`${tablePath(id)}/profile`, {}, signal), signal), values),
  );

// The filters that the lists of runs and of plans share.
import { h } from "./dom.js";
import { tableLink } from "./links.js";
import { faint, searchBox } from "./widgets.js";

/** A pattern for the names that hold this text. @param {string | null} text */
const containing = (text) => text && `*${text.replace(/[*?[\\]/g, "\\$&")}*`;

/** @param {URLSearchParams} query */
export const selectionOf = (query) => ({
  ...Object.fromEntries(["table", "tier", "action"].map((key) => [key, query.get(key)])),
  match: !query.has("table") ? containing(query.get("search")) : null,
});

/** @param {import("./listing.js").Listing<any>} listing */
export function selectionFilters(listing) {
  const { query } = listing.place;
  const table = query.get("table");
  if (table) return [h("span", {}, faint("Only "), tableLink(table)), listing.actionFilter()];
  return [
    searchBox("Search tables", query.get("search"), (search) => listing.change({ search })),
    listing.tierFilter(),
    listing.actionFilter(),
  ];
}

/** @param {URLSearchParams} query */
export const isNarrowed = (query) => Object.values(selectionOf(query)).some(Boolean);

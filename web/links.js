// The console's addresses. They are all in the fragment, so that the service has one page.
import { queryText } from "./api.js";
import { h } from "./dom.js";
import { shortId } from "./format.js";

/** @param {string[]} segments @param {Query} query */
export const href = (segments, query = {}) =>
  `#/${segments.map(encodeURIComponent).join("/")}${queryText(query)}`;

/** Keeps a page's filters in its address, without leaving it. @param {Place} place @param {Query} changes */
export function amend({ query }, changes) {
  for (const [key, value] of Object.entries(changes))
    if (value) query.set(key, String(value));
    else query.delete(key);
  history.replaceState(
    null,
    "",
    (location.hash.split("?")[0] || "#/") + queryText(Object.fromEntries(query)),
  );
}

/** Splits a folder or `CATALOG:NAME` into where the table is, and its own name. @param {string} id */
export function splitName(id) {
  const cut = (/^(\/|\w+:\/\/)/.test(id) ? id.lastIndexOf("/") : id.indexOf(":")) + 1;
  return [id.slice(0, cut), id.slice(cut)];
}

/** @param {string} id */
export function tableName(id) {
  const [where, name] = splitName(id);
  return h("span", { class: "name" }, h("span", { class: "faint" }, where), h("wbr"), name);
}

/** @param {string} id */
export const tableLink = (id) => h("a", { href: href(["tables", id]) }, tableName(id));

/** @param {string} id */
export const runLink = (id) => h("a", { href: href(["runs", id]) }, `run ${shortId(id)}`);

/** @param {OfTable} record */
export const recordTableLink = ({ table, location }) =>
  h("a", { href: href(["find"], { table, location }) }, tableName(table));

// The ledger.
import { h } from "./dom.js";
import { view } from "./feed.js";
import { comparableKeys, figureText, figureTitle } from "./figures.js";
import { UNKNOWN, counted, duration, shortId, size } from "./format.js";
import { href, recordTableLink } from "./links.js";
import { Listing } from "./listing.js";
import { isNarrowed, selectionFilters, selectionOf } from "./selection.js";
import { badge, detail, faint, grid, pageHead, tag, time } from "./widgets.js";

/** @param {RunFacts} run */
function result(run) {
  const [key] = comparableKeys(run);
  const waits = run.outcome === "awaiting_approval";
  const parts = [
    key &&
      h(
        "div",
        {},
        faint(`${figureTitle(key)} `),
        h(
          "strong",
          { class: "tight" },
          `${figureText(key, run.before[key])} → ${figureText(key, run.after[key])}`,
        ),
      ),
    run.deleted_files > 0 &&
      detail(`Deleted ${counted(run.deleted_files, "file")} (${size(run.deleted_bytes)})`),
    run.error_message && (waits ? faint("Proposed a plan") : detail(run.error_message)),
  ];
  return parts.some(Boolean) ? parts : UNKNOWN;
}

/** @param {RunFacts[]} runs @param {boolean} withTables @param {string} ifNone */
export function runsGrid(runs, withTables, ifNone) {
  /** @type {Column<RunFacts>[]} */
  const columns = [
    {
      title: "Run",
      class: "tight",
      cell: (run) => [
        h("a", { class: "name", href: href(["runs", run.run_id]) }, run.action),
        " ",
        faint(shortId(run.run_id)),
      ],
    },
    ...(withTables ? [{ title: "Table", class: "wide", cell: recordTableLink }] : []),
    {
      title: "Outcome",
      cell: (run) => h("span", { class: "badges" }, badge(run.outcome), run.dry_run && tag("dry run")),
    },
    { title: "Before → after", class: "wide", cell: result },
    { title: "Took", class: "number optional", cell: (run) => duration(run.elapsed_ms) },
    { title: "Started", class: "number", cell: (run) => time(run.started_ms) },
  ];
  return grid(runs, (run) => run.run_id, columns, ifNone);
}

/** @param {Place} place */
export function runsPage(place) {
  /** @type {Listing<Runs>} */
  const listing = new Listing(place, "runs", () => selectionOf(place.query));
  return [
    pageHead("Runs", "What dredge did, newest first."),
    h(
      "section",
      { class: "card" },
      h("div", { class: "row toolbar" }, selectionFilters(listing)),
      view(listing.feed, (page) => [
        runsGrid(page.runs, true, isNarrowed(place.query) ? "No run matches." : "Nothing has run yet."),
        listing.pager(page.total_runs),
      ]),
    ),
  ];
}

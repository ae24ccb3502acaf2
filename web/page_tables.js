// All tables. The service searches and sorts, so a page costs the same in a fleet of any size.
import { h } from "./dom.js";
import { view } from "./feed.js";
import { UNKNOWN, count, counted, size } from "./format.js";
import { healthBadges } from "./health.js";
import { tableLink } from "./links.js";
import { Listing } from "./listing.js";
import { faint, grid, pageHead, searchBox, tag, time } from "./widgets.js";

const STATES = { "": "Any state", breached: "In breach", degraded: "Degraded", paused: "Paused" };

/** @param {string} title @param {string} sort @param {(value: number | undefined) => Child} format */
const indicator = (title, sort, format, style = "number") => ({
  title,
  sort,
  class: style,
  cell: (/** @type {TableFacts} */ table) => format(table.indicators?.[sort]),
});

/** @type {(Column<TableFacts> & {sort?: string})[]} */
const COLUMNS = [
  { title: "Table", sort: "id", class: "wide", cell: (table) => tableLink(table.id) },
  { title: "Tier", sort: "tier", cell: (table) => tag(table.tier) },
  { title: "Owner", sort: "owner", class: "optional", cell: (table) => table.owner ?? UNKNOWN },
  { title: "Format", sort: "format", class: "optional", cell: (table) => table.format ?? UNKNOWN },
  { title: "State", cell: healthBadges },
  indicator("Debt", "debt_files", count),
  indicator("Files", "data_files", count),
  indicator("Size", "data_bytes", size),
  indicator("Median file", "size_p50_bytes", size, "number optional"),
  indicator("Pinned", "pinned_bytes", size, "number optional"),
  indicator("Last write", "last_write_ms", time, "number optional"),
];

/** @param {Listing<Tables>} listing @returns {Column<TableFacts>[]} */
function sortable(listing) {
  const { query } = listing.place;
  return COLUMNS.map(({ sort, ...column }) => {
    if (!sort) return column;
    const isChosen = sort === (query.get("sort") ?? "id");
    const descending = isChosen ? !query.has("descending") : column.class?.includes("number");
    const title = h(
      "button",
      { class: "sort", click: () => listing.change({ sort, descending }) },
      column.title,
    );
    return {
      ...column,
      title,
      name: String(column.title),
      order: !isChosen ? undefined : query.has("descending") ? "descending" : "ascending",
    };
  });
}

/** @param {Place} place */
export function tablesPage(place) {
  const { query } = place;
  /** @type {Listing<Tables>} */
  const listing = new Listing(place, "tables", () => ({
    ...Object.fromEntries(["search", "tier", "sort"].map((key) => [key, query.get(key)])),
    ...(query.get("state") && { [String(query.get("state"))]: true }),
    descending: query.has("descending"),
  }));
  const isFiltered = () => ["search", "tier", "state"].some((key) => query.has(key));
  return [
    pageHead("Tables", "Each as it was last sampled."),
    h(
      "section",
      { class: "card" },
      h(
        "div",
        { class: "row toolbar" },
        searchBox("Search names, locations and owners", query.get("search"), (search) =>
          listing.change({ search }),
        ),
        listing.tierFilter(),
        listing.filter("state", "State", STATES),
        h(
          "div",
          { class: "last", role: "status" },
          view(listing.feed, (page) => faint(counted(page.total_tables, "table")), { quiet: true }),
        ),
      ),
      view(listing.feed, (page) => [
        grid(
          page.tables,
          (table) => table.id,
          sortable(listing),
          isFiltered() ? "No table matches." : "The service looks after no table yet.",
        ),
        listing.pager(page.total_tables),
      ]),
    ),
  ];
}

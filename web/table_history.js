// A table's versions, how far back they can be read, and what keeps old files.
import { get, tablePath } from "./api.js";
import { h } from "./dom.js";
import { Feed, view } from "./feed.js";
import { UNKNOWN, count, counted, duration, now, size, timestamp } from "./format.js";
import { runLink } from "./links.js";
import { Listing } from "./listing.js";
import { badge, card, detail, empty, grid, legendKey, meter, notice, tag, time } from "./widgets.js";

const DRAWN_MARKS_MAX = 200;

/** @param {TableHistory} history */
function travelWindow({
  oldest_readable,
  oldest_readable_ms,
  oldest_listed_ms,
  obstacle,
  marks,
  total_versions,
}) {
  if (oldest_listed_ms === null) return empty("The table has no version yet.");
  if (oldest_readable_ms === null)
    return notice("bad", ["Not even the newest version can be read.", detail(obstacle)]);
  const start = Math.min(oldest_listed_ms, oldest_readable_ms);
  const at = (/** @type {number} */ ms) =>
    `left: ${Math.min(Math.max((100 * (ms - start)) / (now() - start), 0), 100)}%`;
  const pins = marks.slice(-DRAWN_MARKS_MAX).map(({ mark, version, time_ms }) =>
    h("i", {
      class: mark === "checkpoint" ? "checkpoint" : "ref",
      style: at(time_ms),
      title: `${mark}, at ${version}`,
    }),
  );
  return [
    h(
      "p",
      {},
      "Time travel works back ",
      h("strong", {}, duration(Math.max(now() - oldest_readable_ms, 0))),
      ", to version ",
      h("code", {}, oldest_readable),
      ` of ${timestamp(oldest_readable_ms)} UTC.`,
    ),
    obstacle && detail(`The version before it cannot be read: ${obstacle}`),
    h("div", { class: "timeline", "aria-hidden": "true" }, h("div", { style: at(oldest_readable_ms) }), pins),
    h("div", { class: "spread detail" }, h("span", {}, `${timestamp(start)} UTC`), h("span", {}, "now")),
    h(
      "div",
      { class: "legend detail" },
      legendKey("readable", "Readable"),
      legendKey("gone", "Outside the window"),
      legendKey("ref", "Branch or tag"),
      legendKey("checkpoint", "Checkpoint"),
      h("span", { class: "last" }, counted(total_versions, "version")),
    ),
  ];
}

/** @param {TableHistory} history */
function markList({ marks }) {
  /** @type {Column<Mark>[]} */
  const columns = [
    { title: "Name", cell: (mark) => tag(mark.mark) },
    { title: "Version", cell: (mark) => h("code", {}, mark.version) },
    { title: "State", cell: (mark) => badge(mark.state) },
    { title: "Made", class: "number", cell: (mark) => time(mark.time_ms) },
  ];
  return h(
    "div",
    { class: "long" },
    grid(
      marks.toReversed(),
      (mark) => `${mark.mark} ${mark.version}`,
      columns,
      "The table has no ref or checkpoint.",
    ),
  );
}

/** @param {Inspection} inspection */
function holderList({ holders, expired_bytes }) {
  const most = Math.max(...holders.map((holder) => holder.pinned_bytes));
  /** @type {Column<Inspection["holders"][0]>[]} */
  const columns = [
    { title: "Holder", class: "wide", cell: (holder) => holder.name },
    { title: "Pins", class: "number", cell: (holder) => size(holder.pinned_bytes) },
    { title: "", class: "bar optional", cell: (holder) => meter("Pinned", holder.pinned_bytes / most) },
    { title: "Freed if released", class: "number", cell: (holder) => size(holder.sole_bytes) },
  ];
  return [
    h(
      "div",
      { class: "long" },
      grid(holders, (holder) => holder.name, columns, "Nothing holds files beyond the current version's."),
    ),
    expired_bytes > 0 &&
      detail(`About ${size(expired_bytes)} more is held by nothing, and waits for expiry.`),
  ];
}

/** @type {Column<Version>[]} */
const VERSION_COLUMNS = [
  { title: "Version", cell: (each) => h("code", {}, each.version) },
  { title: "Time (UTC)", class: "tight", cell: (each) => timestamp(each.time_ms) },
  {
    title: "Operation",
    cell: (each) => [each.operation ?? UNKNOWN, each.run_id && [" by ", runLink(each.run_id)]],
  },
  { title: "Added", class: "number", cell: (each) => count(each.added_files) },
  { title: "Removed", class: "number", cell: (each) => count(each.removed_files) },
  { title: "State", cell: (each) => h("span", { title: each.obstacle }, badge(each.state)) },
  { title: "Refs and checkpoints", cell: (each) => h("span", { class: "badges" }, each.marks.map(tag)) },
];

/** @param {Place} place */
export function historyTab(place) {
  const { id, signal } = place;
  /** @type {Listing<TableHistory>} */
  const listing = new Listing(place, `${tablePath(id)}/history`, () => ({}), { everyMs: 0 });
  /** @type {Feed<Inspection>} */
  const inspection = new Feed(() => get(`${tablePath(id)}/inspection`, {}, signal), signal);
  const again = h(
    "button",
    { click: () => [listing.feed, inspection].forEach((feed) => feed.refresh()) },
    "Read again",
  );
  return [
    card("Time-travel window", { aside: again }, view(listing.feed, travelWindow)),
    card("Refs and checkpoints", { span: 6 }, view(listing.feed, markList, { quiet: true })),
    card("Holders of old files", { span: 6 }, view(inspection, holderList)),
    card(
      "Versions",
      {},
      view(
        listing.feed,
        (history) => [
          grid(history.versions.toReversed(), (each) => each.version, VERSION_COLUMNS, "There is none."),
          listing.pager(history.total_versions),
        ],
        { quiet: true },
      ),
    ),
  ];
}

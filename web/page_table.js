// One table: its heading and controls, above one of its tabs.
import { findTable, get, tablePath } from "./api.js";
import { pauseButton, pauseNotice, resumeButton, stopButton } from "./controls.js";
import { h } from "./dom.js";
import { Feed, OFTEN_MS, view } from "./feed.js";
import { healthBadges, worstStage } from "./health.js";
import { href, tableName } from "./links.js";
import { historyTab } from "./table_history.js";
import { overviewTab, spanOf } from "./table_overview.js";
import { profileTab } from "./table_profile.js";
import { detail, faint, notice, pageHead, tag, time } from "./widgets.js";

const TABS = [
  { key: "", title: "Overview", render: overviewTab },
  { key: "history", title: "History and holders", render: historyTab },
  { key: "profile", title: "Profile", render: profileTab },
];

/** @param {Table} table */
function head(table) {
  /** @type {import("./controls.js").Scope} */
  const scope = { scope: "table", name: table.id };
  const own = table.pauses.find((pause) => pause.scope === "table");
  const failing = worstStage(table);
  const job = table.jobs.find((each) => each.stoppable);
  const isPausedElsewhere = table.paused && !table.pauses.length;
  const tags = [
    `tier ${table.tier}`,
    table.format,
    table.owner && `owner ${table.owner}`,
    table.canary && "canary",
  ];
  return [
    pageHead(
      tableName(table.id),
      [
        healthBadges(table),
        tags.map((text) => text && tag(text)),
        table.location !== table.id && h("span", { class: "path" }, table.location),
      ],
      [
        job && [faint(`${job.action} started `, time(job.started_ms)), stopButton(job)],
        table.degraded && !table.paused && resumeButton(scope, table, "Retry"),
        own || isPausedElsewhere ? resumeButton(scope, table) : pauseButton(scope),
      ],
    ),
    table.degraded && notice("bad", [h("strong", {}, `${failing.action} fails`), detail(failing.reason)]),
    own && pauseNotice(own),
    isPausedElsewhere &&
      notice("warn", [
        h("strong", {}, "This table is paused"),
        " by a file in its folder, which may be from another host.",
      ]),
    table.diagnoses.map(({ text }) => notice("warn", text)),
  ];
}

/** @param {Place} place */
export function tablePage(place) {
  const { id, query, signal } = place;
  const tab = TABS.find(({ key }) => key === query.get("tab")) ?? TABS[0];
  /** @type {Feed<Table>} */
  const table = new Feed(
    () => get(tablePath(id), { since_ms: tab.key ? 0 : spanOf(query) }, signal),
    signal,
    OFTEN_MS,
  );
  const tabs = h(
    "nav",
    { class: "tabs", "aria-label": "Table" },
    TABS.map((each) =>
      h(
        "a",
        { href: href(["tables", id], { tab: each.key }), "aria-current": each === tab && "page" },
        each.title,
      ),
    ),
    h("a", { href: href(["runs"], { table: id }) }, "Runs"),
    h("a", { href: href(["approvals"], { table: id }) }, "Plans"),
  );
  const body = h("div", { class: "page" });
  table.whenLoaded(() => body.append(tabs, h("div", { class: "page" }, tab.render(place, table))));
  return [view(table, head), body];
}

/** Goes on to the table of a run or a plan. @param {Place} place */
export function findPage({ query, signal }) {
  const record = { table: query.get("table") ?? "", location: query.get("location") ?? "" };
  const found = new Feed(() => findTable(record, signal), signal);
  found.whenLoaded((id) => location.replace(href(["tables", id])));
  return view(found, () => null);
}

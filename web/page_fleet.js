// The first page: what needs attention, and whether the service keeps up.
import { get } from "./api.js";
import { pauseButton, stopButton } from "./controls.js";
import { h } from "./dom.js";
import { Feed, OFTEN_MS, SELDOM_MS, view } from "./feed.js";
import { count, counted, percent, rate, size } from "./format.js";
import { OBJECTIVES, errorBudget, healthBadges, worstStage } from "./health.js";
import { href, tableLink } from "./links.js";
import { statusFeed } from "./session.js";
import {
  badge,
  card,
  detail,
  empty,
  failureNote,
  faint,
  grid,
  meter,
  notice,
  pageHead,
  tag,
  tile,
  time,
} from "./widgets.js";

const LISTED_TABLES = 6;

/** @type {[string, string, (value: number) => string][]} */
const BUDGETS = [
  ["threads", "Threads", count],
  ["memory_bytes", "Memory", size],
  ["io_bytes_per_second", "IO", rate],
  ["requests_per_second", "Requests a second", count],
  ["commits_per_minute", "Commits a minute", count],
  ["extra_storage_bytes", "Extra storage", size],
];

/** @param {Status} status @param {number | undefined} openPlans */
function tiles({ fleet, capacity }, openPlans) {
  const filtered = (/** @type {string} */ state) => href(["tables"], { state });
  return h(
    "div",
    { class: "tiles" },
    tile("Tables", count(fleet.tables), `${size(fleet.data_bytes)} of data`, { href: "#/tables" }),
    tile("In breach", count(fleet.breached_tables), "miss an objective", {
      tone: fleet.breached_tables > 0 && "bad",
      href: filtered("breached"),
    }),
    tile("Degraded", count(fleet.degraded_tables), "blocked or failing", {
      tone: fleet.degraded_tables > 0 && "bad",
      href: filtered("degraded"),
    }),
    tile("Paused", count(fleet.paused_tables), "not maintained", {
      tone: fleet.paused_tables > 0 && "warn",
      href: filtered("paused"),
    }),
    tile("Open plans", count(openPlans), "to approve or apply", {
      tone: Boolean(openPlans) && "warn",
      href: "#/approvals",
    }),
    tile("Files of debt", count(fleet.debt_files), `${size(capacity.backlog_bytes)} to rewrite`, {
      href: href(["tables"], { sort: "debt_files", descending: true }),
    }),
  );
}

/** @param {Status} status @param {TierReport | undefined} report */
function tiers(status, report) {
  /** @param {Tier} tier @param {string} objective */
  const cell = (tier, objective) => [
    report
      ? errorBudget(report.rows.find((row) => row.name === tier.name)?.objectives[objective], tier.target_ppm)
      : detail("…"),
    tier.breaches[objective] > 0 &&
      h(
        "a",
        { class: "breach", href: href(["tables"], { tier: tier.name, state: "breached" }) },
        `${counted(tier.breaches[objective], "table")} in breach`,
      ),
  ];
  const isPaused = (/** @type {Tier} */ tier) =>
    status.pauses.some(({ scope, name }) => scope === "all" || name === tier.name);
  /** @type {Column<Tier>[]} */
  const columns = [
    {
      title: "Tier",
      cell: (tier) => [
        h("a", { class: "name", href: href(["tables"], { tier: tier.name }) }, tier.name),
        detail(`${counted(tier.tables, "table")} · target ${percent(tier.target_ppm)}`),
      ],
      class: "tight",
    },
    ...Object.entries(OBJECTIVES).map(([key, title]) => ({
      title,
      class: "objective",
      cell: (/** @type {Tier} */ tier) => cell(tier, key),
    })),
    {
      title: "",
      class: "end",
      cell: (tier) => (isPaused(tier) ? badge("paused") : pauseButton({ scope: "tier", name: tier.name })),
    },
  ];
  return grid(status.tiers, (tier) => tier.name, columns, "No tier has a table yet.");
}

/** Those in breach come first, and then those with the most debt. @param {AbortSignal} signal */
async function loadWorst(signal) {
  const query = { sort: "debt_files", descending: true, limit: LISTED_TABLES };
  /** @type {Tables[]} */
  const [breached, others] = await Promise.all(
    [true, false].map((flag) => get("tables", { ...query, breached: flag }, signal)),
  );
  const indebted = others.tables.filter(
    (table) => table.indicators?.debt_files && !breached.tables.some(({ id }) => id === table.id),
  );
  return [...breached.tables, ...indebted].slice(0, LISTED_TABLES);
}

/** @param {TableFacts[]} tables */
function worst(tables) {
  const most = Math.max(...tables.map((table) => table.indicators?.debt_files ?? 0));
  /** @type {Column<TableFacts>[]} */
  const columns = [
    { title: "Table", class: "wide", cell: (table) => tableLink(table.id) },
    { title: "Tier", cell: (table) => tag(table.tier) },
    { title: "State", cell: healthBadges },
    { title: "Debt", class: "number", cell: (table) => counted(table.indicators?.debt_files ?? 0, "file") },
    {
      title: "",
      class: "bar optional",
      cell: (table) =>
        meter("Debt", (table.indicators?.debt_files ?? 0) / most, table.breached ? "bad" : "info"),
    },
  ];
  return grid(tables, (table) => table.id, columns, "No table is in breach or has debt.");
}

/** @param {Tables} page */
function degraded({ tables, total_tables }) {
  if (!tables.length) return empty("No table is degraded.");
  const item = (/** @type {TableFacts} */ table) => {
    const cause = worstStage(table);
    return h(
      "li",
      { "data-key": table.id },
      h("div", { class: "spread" }, tableLink(table.id), badge(cause.stage)),
      detail(`${cause.action}: ${cause.reason}`),
    );
  };
  const more = h(
    "li",
    {},
    h("a", { href: href(["tables"], { state: "degraded" }) }, `All ${count(total_tables)}`),
  );
  return h("ul", { class: "items" }, tables.map(item), total_tables > tables.length && more);
}

/** @param {string} label @param {Child} figure @param {number | null} share @param {Tone} tone */
const gauge = (label, figure, share, tone = "info") =>
  h(
    "div",
    { class: "gauge" },
    h("div", { class: "spread" }, h("span", {}, label), h("span", {}, figure)),
    share !== null && meter(label, share, tone),
  );

/** @param {Status} status */
function budgets({ budgets: limits, in_use }) {
  return BUDGETS.map(([key, label, format]) => {
    if (limits[key])
      return gauge(
        label,
        [format(in_use[key]), faint(` of ${format(limits[key])}`)],
        in_use[key] / limits[key],
      );
    return gauge(label, [in_use[key] > 0 && `${format(in_use[key])} · `, faint("no limit")], null);
  });
}

/** @param {Status} status */
function throughput({ capacity: rates }) {
  const {
    arriving_bytes_per_second: arriving,
    paid_bytes_per_second: paid,
    payable_bytes_per_second: payable,
  } = rates;
  const most = Math.max(arriving ?? 0, paid ?? 0, payable ?? 0);
  return [
    gauge("Debt arrives at", rate(arriving), (arriving ?? 0) / most, rates.exceeded ? "bad" : "warn"),
    gauge("It is paid at", rate(paid), (paid ?? 0) / most, "good"),
    gauge(
      "The budgets can pay",
      payable === null ? "no limit" : rate(payable),
      payable === null ? null : payable / most,
    ),
    gauge("Backlog", size(rates.backlog_bytes), null),
    rates.exceeded
      ? notice(
          "bad",
          "Debt arrives faster than the budgets can pay it. Raise them, or have the writers batch more.",
        )
      : detail("Rates are means over about a day."),
  ];
}

/** @param {Status} status */
function running({ jobs, load }) {
  const item = (/** @type {Job} */ job) =>
    h(
      "li",
      { class: "spread", "data-key": job.id },
      h("div", {}, tableLink(job.table), detail(`${job.action} · started `, time(job.started_ms))),
      stopButton(job),
    );
  return [
    jobs.length ? h("ul", { class: "items" }, jobs.map(item)) : empty("Nothing is running."),
    load.queued_jobs > 0 && detail(`${counted(load.queued_jobs, "job")} in the queue`),
  ];
}

/** @param {Status} status */
function diagnoses({ diagnoses: listed, total_diagnoses }) {
  const items = listed.map(({ table, text }) => h("li", {}, tableLink(table), detail(text)));
  const aside = faint(
    total_diagnoses > listed.length ? `The first ${listed.length} of ${count(total_diagnoses)}` : "",
  );
  return listed.length > 0 && card("Diagnoses", { aside }, h("ul", { class: "items long" }, items));
}

/** @param {Place} place */
export function fleetPage({ signal }) {
  /** @type {Feed<TierReport>} */
  const report = new Feed(() => get("report", { by: "tier" }, signal), signal, SELDOM_MS);
  /** @type {Feed<Plans>} */
  const plans = new Feed(() => get("approvals", { limit: 1 }, signal), signal, 2 * OFTEN_MS);
  const failing = new Feed(
    () => get("tables", { degraded: true, limit: LISTED_TABLES }, signal),
    signal,
    OFTEN_MS,
  );
  const ofStatus = (/** @type {(status: Status) => Child} */ render) =>
    view(statusFeed, render, { quiet: true, until: signal, also: [report, plans] });
  return [
    ofStatus((status) => [
      pageHead(
        "Fleet",
        `dredge ${status.version} looks after ${counted(status.fleet.tables, "table")}.`,
        !status.pauses.some(({ scope }) => scope === "all") &&
          pauseButton({ scope: "all", name: null }, "Pause everything"),
      ),
      status.ready &&
        !status.fleet.tables &&
        notice(
          "info",
          "No table was found. Add an entry under tables in the configuration, and send the service SIGHUP.",
        ),
      tiles(status, plans.data?.total_plans),
    ]),
    card(
      "Objectives and error budgets",
      { aside: faint("Time met, and budget left, over 30 days") },
      ofStatus((status) => [
        report.error && !statusFeed.error && failureNote(report.error, () => report.refresh()),
        tiers(status, report.data),
      ]),
    ),
    card("Worst tables", { span: 8 }, view(new Feed(() => loadWorst(signal), signal, OFTEN_MS), worst)),
    card("Degraded tables", { span: 4 }, view(failing, degraded)),
    card("Budget use", { span: 4, aside: faint("Handed to jobs") }, ofStatus(budgets)),
    card("Capacity", { span: 4 }, ofStatus(throughput)),
    card("Running now", { span: 4 }, ofStatus(running)),
    ofStatus(diagnoses),
  ];
}

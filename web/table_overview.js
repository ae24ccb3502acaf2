// A table's debt, files and objectives, and what dredge does about them.
import { get, tablePath } from "./api.js";
import { chartView, debtDrawing, histogramDrawing } from "./charts.js";
import { h } from "./dom.js";
import { Feed, OFTEN_MS, view } from "./feed.js";
import { DAY_MS, HOUR_MS, UNKNOWN, count, counted, duration, now, size, timestamp, words } from "./format.js";
import { OBJECTIVES, errorBudget, stagesOf } from "./health.js";
import { MEASURES, heatMap } from "./heat_map.js";
import { amend, href } from "./links.js";
import { runsGrid } from "./page_runs.js";
import { badge, card, detail, empty, faint, grid, legendKey, notice, select, tile, time } from "./widgets.js";

/** @type {Record<string, number>} */
const SPANS_MS = { "1h": HOUR_MS, "": DAY_MS, "7d": 7 * DAY_MS, "30d": 30 * DAY_MS };
const SPAN_TITLES = { "1h": "Last hour", "": "Last day", "7d": "Last 7 days", "30d": "Last 30 days" };
const MAPPED_PARTITIONS = 600;
const MARKED_RUNS = 200;
const LISTED_RUNS = 8;

/** @param {URLSearchParams} query */
export const spanOf = (query) => Number(SPANS_MS[query.get("span") ?? ""]) || DAY_MS;

/** @param {Table} table */
function tiles({ indicators: sample, objectives, sampling, degraded }) {
  if (!sample)
    return !degraded && notice("info", ["This table has not been sampled yet.", detail(sampling.reason)]);
  const isLate = objectives?.small_file_debt.verdict === "breached";
  return h(
    "div",
    { class: "tiles" },
    tile("Files of debt", count(sample.debt_files), `in ${counted(sample.due_partitions, "partition")}`, {
      tone: isLate && "bad",
    }),
    tile("Data files", count(sample.data_files), `and ${counted(sample.delete_files, "delete file")}`),
    tile("Size", size(sample.data_bytes), `median file ${size(sample.size_p50_bytes)}`),
    tile("Pinned", size(sample.pinned_bytes), "by older versions"),
    tile(
      "Planning",
      duration(sample.planning_us / 1000),
      sample.planning_baseline_us
        ? `baseline ${duration(sample.planning_baseline_us / 1000)}`
        : "no baseline yet",
    ),
    tile("Last write", time(sample.last_write_ms), ["sampled ", time(sample.at_ms)]),
  );
}

/** @param {Table} table */
function objectiveList({ objectives, profile }) {
  if (!objectives) return empty("They are judged from the first sample on.");
  const item = (/** @type {[string, Objective]} */ [key, objective]) =>
    h(
      "li",
      {},
      h(
        "div",
        { class: "spread" },
        h("span", {}, h("strong", {}, OBJECTIVES[key]), " ", faint(objective.promise)),
        badge(objective.verdict),
      ),
      detail(objective.finding),
      objective.attainment_ppm !== null &&
        errorBudget(objective, 10_000 * parseFloat(profile["attainment-target"])),
    );
  return h("ul", { class: "items compact" }, Object.entries(objectives).map(item));
}

/** @param {Table} table */
function reasons(table) {
  /** @param {Stage} stage */
  const why = ({ action, stage, reason, failures }) => [
    reason,
    stage === "awaiting_approval" && [
      " · ",
      h("a", { href: href(["approvals"], { table: table.id }) }, "Review"),
    ],
    failures > 0 && detail(`${counted(failures, "failure")} in a row`),
    table.last_jobs
      .filter((job) => job.action === action)
      .map((job) => detail("Last ran ", time(job.ended_ms), ` (${words(job.outcome)}). Why: ${job.reason}`)),
  ];
  return grid(stagesOf(table), (stage) => String(stage.action), [
    { title: "Action", class: "tight", cell: (stage) => h("strong", {}, stage.action) },
    { title: "Mode", class: "optional", cell: (stage) => stage.mode ?? UNKNOWN },
    { title: "Stage", cell: (stage) => badge(stage.stage) },
    { title: "Why", class: "wide", cell: why },
    { title: "Next look", class: "number", cell: (stage) => time(stage.next_ms) },
    { title: "Last success", class: "number optional", cell: (stage) => time(stage.last_success_ms) },
  ]);
}

/** @param {Place} place @param {Feed<Table>} table @param {Feed<Runs>} runs */
function debtCard(place, table, runs) {
  // The state file thins samples out. Those seen while the page is open stay.
  /** @type {Map<number, Figures>} */
  const seen = new Map();
  const samples = () => {
    const { samples: stored = [], indicators } = table.data ?? {};
    for (const sample of indicators ? [...stored, indicators] : stored) seen.set(sample.at_ms, sample);
    const since = now() - spanOf(place.query);
    return [...seen.values()].filter((sample) => sample.at_ms >= since).sort((a, b) => a.at_ms - b.at_ms);
  };
  const aside = select("Period", SPAN_TITLES, place.query.get("span"), (span) => {
    amend(place, { span });
    void table.refresh();
  });
  const legend = () => {
    const isCut = (runs.data?.total_runs ?? 0) > MARKED_RUNS;
    const keys = [
      legendKey("debt", "Files of debt"),
      legendKey("files", "All data files"),
      legendKey("run", isCut ? `The last ${MARKED_RUNS} runs` : "Runs"),
    ];
    return samples().length
      ? h("div", { class: "legend detail" }, keys, h("span", { class: "last" }, "UTC"))
      : empty("No sample was taken in this period.");
  };
  const draw = () =>
    samples().length ? debtDrawing(samples(), runs.data?.runs ?? [], spanOf(place.query)) : null;
  return card(
    "Debt over time",
    { span: 8, aside },
    chartView([table, runs], place.signal, draw),
    view(table, legend, { quiet: true, also: [runs] }),
  );
}

/** These read the table itself, so they are loaded only when asked. @param {Place} place @param {boolean} hasDebt */
function fileCards({ id, signal }, hasDebt) {
  /** @type {Feed<Inspection>} */
  const inspection = new Feed(
    () => get(`${tablePath(id)}/inspection`, { partitions: MAPPED_PARTITIONS }, signal),
    signal,
  );
  /** @type {import("./heat_map.js").Measure} */
  let measure = hasDebt ? "debt_files" : "data_files";
  const aside = [
    view(inspection, ({ indicators }) => faint(`As of ${timestamp(indicators.at_ms).slice(11)} UTC`), {
      quiet: true,
    }),
    h("button", { click: () => inspection.refresh() }, "Read again"),
    select("Colour by", MEASURES, measure, (value) => {
      measure = /** @type {typeof measure} */ (value);
      inspection.notify();
    }),
  ];
  const sizes = (/** @type {Inspection} */ { histogram, file_sizes, target_bytes }) =>
    histogram.length
      ? detail(
          `Median ${size(file_sizes.p50_bytes)} · 90% up to ${size(file_sizes.p90_bytes)} · target ${size(target_bytes)}`,
        )
      : empty("The table has no files.");
  const histogram = chartView([inspection], signal, () =>
    inspection.data ? histogramDrawing(inspection.data) : null,
  );
  return [
    card(
      "Partitions",
      { span: 8, aside },
      view(inspection, (data) => [data.warnings.map((text) => notice("warn", text)), heatMap(data, measure)]),
    ),
    card("File sizes", { span: 4 }, histogram, view(inspection, sizes)),
  ];
}

/** @param {Place} place @param {Feed<Table>} table */
export function overviewTab(place, table) {
  const { id, signal } = place;
  // Until its first sample, the service cannot tell which runs are a table's.
  const load = async () =>
    table.data?.location
      ? get("runs", { table: id, limit: MARKED_RUNS }, signal)
      : { runs: [], total_runs: 0 };
  /** @type {Feed<Runs>} */
  const runs = new Feed(load, signal, 2 * OFTEN_MS);
  return [
    view(table, tiles, { quiet: true }),
    debtCard(place, table, runs),
    card("Objectives", { span: 4 }, view(table, objectiveList, { quiet: true })),
    fileCards(place, Boolean(table.data?.indicators?.debt_files)),
    card("Why dredge did or did not act", {}, view(table, reasons, { quiet: true })),
    card(
      "Latest runs",
      { aside: h("a", { href: href(["runs"], { table: id }) }, "All runs") },
      view(runs, (page) =>
        runsGrid(page.runs.slice(0, LISTED_RUNS), false, "Nothing has run on this table yet."),
      ),
    ),
  ];
}

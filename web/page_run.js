// One run: before and after, its cost, and its files.
import { h } from "./dom.js";
import { view } from "./feed.js";
import { comparableKeys, figureText, figureTitle } from "./figures.js";
import { UNKNOWN, counted, duration, shortId, size, timestamp, words } from "./format.js";
import { href, recordTableLink } from "./links.js";
import { Listing } from "./listing.js";
import { badge, card, detail, facts, faint, grid, notice, pageHead, tag, toneOf } from "./widgets.js";

/** @param {number} before @param {number} after */
function change(before, after) {
  if (before === after || !before) return faint(UNKNOWN);
  if (after >= 2 * before) return `×${Number((after / before).toFixed(1))}`;
  return `${after < before ? "−" : "+"}${Math.trunc((1000 * Math.abs(after - before)) / before) / 10}%`;
}

/** @param {Run} run */
function comparison(run) {
  const { before, after } = run;
  const keys = comparableKeys(run).filter((key) => before[key] || after[key]);
  /** @type {Column<string>[]} */
  const columns = [
    { title: "Figure", cell: figureTitle },
    { title: "Before", class: "number", cell: (key) => figureText(key, before[key]) },
    { title: "After", class: "number", cell: (key) => h("strong", {}, figureText(key, after[key])) },
    { title: "Change", class: "number", cell: (key) => change(Number(before[key]), Number(after[key])) },
  ];
  return grid(
    keys,
    String,
    columns,
    run.outcome === "running" ? "The run is under way." : "The run changed no figure.",
  );
}

/** @param {string} by A plan's id, or how else the deletion was allowed. */
const approver = (by) =>
  /^[0-9a-f-]{36}$/.test(by) ? h("a", { href: href(["approvals", by]) }, `plan ${shortId(by)}`) : by;

/** @param {Run} run */
function particulars(run) {
  const { before, after } = run;
  const compared = ["version", ...comparableKeys(run)];
  const others = Object.entries({ ...before, ...after }).map(
    ([key, value]) => /** @type {const} */ ([key, value ?? before[key]]),
  );
  return facts([
    ["Started", `${timestamp(run.started_ms)} UTC`],
    ["Took", run.elapsed_ms !== null && `${duration(run.elapsed_ms)}, with ${duration(run.cpu_ms)} of CPU`],
    ["Peak memory", run.peak_memory_bytes !== null && size(run.peak_memory_bytes)],
    [
      "Version",
      before.version &&
        h(
          "code",
          {},
          before.version,
          after.version && after.version !== before.version && ` → ${after.version}`,
        ),
    ],
    [
      "Commits",
      run.commits.length > 0 &&
        h(
          "span",
          { class: "badges" },
          run.commits.map((commit) => badge(commit.outcome)),
        ),
    ],
    ["Policy", run.policy],
    ["Approved by", run.batches.length > 0 && approver(run.batches[0].approved_by)],
    [
      "Deleted",
      run.deleted_files > 0 && `${counted(run.deleted_files, "file")} (${size(run.deleted_bytes)})`,
    ],
    ...others
      .filter(([key, value]) => value && !compared.includes(key))
      .map(([key, value]) => /** @type {[string, Child]} */ ([figureTitle(key), figureText(key, value)])),
    ["Id", h("code", {}, run.run_id)],
  ]);
}

/** @type {Column<FileEvent>[]} */
const FILE_COLUMNS = [
  { title: "Event", cell: (file) => badge(file.event) },
  {
    title: "Path",
    class: "wide",
    cell: (file) => [h("span", { class: "path" }, file.path), file.reason && detail(file.reason)],
  },
  { title: "Kind", class: "tight optional", cell: (file) => words(file.kind) },
  { title: "Size", class: "number", cell: (file) => size(file.size_bytes) },
];

/** @param {Run} run */
function ending({ outcome, error_message, unknown_commit_id }) {
  const plan = outcome === "awaiting_approval" && error_message?.match(/plan ([0-9a-f-]{36})/)?.[1];
  return [
    plan
      ? notice("info", ["Nothing was changed. The run proposed ", approver(plan), "."])
      : error_message && notice(toneOf(outcome) === "bad" ? "bad" : "warn", error_message),
    unknown_commit_id && notice("bad", `Whether commit ${unknown_commit_id} landed is not known.`),
  ];
}

/** @param {Place} place */
export function runPage(place) {
  /** @type {Listing<Run>} */
  const listing = new Listing(place, `runs/${encodeURIComponent(place.id)}`, () => ({}));
  return view(listing.feed, (run) => {
    if (run.outcome !== "running") listing.feed.everyMs = 0;
    const files = [...run.files, ...run.batches.flatMap((batch) => batch.files)];
    return h(
      "div",
      { class: "page" },
      pageHead(
        [`${run.action} `, faint("on "), recordTableLink(run)],
        [badge(run.outcome), run.dry_run && tag("dry run"), `Run ${shortId(run.run_id)}`],
      ),
      ending(run),
      card("Before and after", { span: 7 }, comparison(run)),
      card("Details", { span: 5 }, particulars(run)),
      card(
        "Files",
        {},
        grid(
          files,
          (file) => `${file.event} ${file.path}`,
          FILE_COLUMNS,
          "No file is on record for this run.",
        ),
        listing.pager(run.total_files),
      ),
    );
  });
}

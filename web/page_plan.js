// One plan: what it would do, and its files beside some that stay.
import { findTable, get, tablePath } from "./api.js";
import { decisionButtons, deletes, isOpen } from "./decisions.js";
import { h } from "./dom.js";
import { Feed, view } from "./feed.js";
import { count, shortId, size, timestamp, words } from "./format.js";
import { recordTableLink, runLink } from "./links.js";
import { Listing } from "./listing.js";
import {
  badge,
  card,
  detail,
  empty,
  facts,
  faint,
  failureNote,
  grid,
  notice,
  pageHead,
  time,
} from "./widgets.js";

const NAMES_SHOWN_MAX = 6;

/** @param {string[]} all */
function names(all) {
  const more = all.length > NAMES_SHOWN_MAX && faint(` and ${count(all.length - NAMES_SHOWN_MAX)} more`);
  return all.length > 0 && [h("code", {}, all.slice(0, NAMES_SHOWN_MAX).join(", ")), more];
}

/** @param {Plan} plan */
function outcome({ status, closing_run_id: run }) {
  if (status === "approved")
    return notice("info", "It runs as soon as its table has its turn. Until then it can be rejected.");
  if (status === "applied" && run)
    return notice("good", ["It was taken up by ", runLink(run), ", which has the result."]);
  return (
    status === "void" && notice("warn", "The policy has changed, or a run did the work without this plan.")
  );
}

/** @param {Plan} plan */
function summary(plan) {
  return [
    plan.summary.filter(Boolean).map((line) => h("p", {}, line)),
    grid(
      plan.kinds,
      ({ kind }) => kind,
      [
        { title: "Kind of file", cell: ({ kind }) => words(kind) },
        { title: "Files", class: "number", cell: ({ files }) => count(files) },
        { title: "Size", class: "number", cell: ({ bytes }) => size(bytes) },
      ],
      "The plan names no file.",
    ),
  ];
}

/** @param {Plan} plan */
function particulars(plan) {
  return facts([
    ["Location", h("span", { class: "path" }, plan.location)],
    ["Owner", plan.owner],
    ["Policy", plan.policy],
    ["Planned at version", plan.version && h("code", {}, plan.version)],
    ["Versions that go", names(plan.versions)],
    ["Refs that go", plan.refs.length > 0 && h("code", {}, plan.refs.join(", "))],
    ["Proposed", [time(plan.created_ms), ", by ", runLink(plan.run_id)]],
    ["Expires", isOpen(plan) && time(plan.expires_ms)],
    ["Decided", plan.decided_ms && `${timestamp(plan.decided_ms)} UTC, by ${plan.decided_by}`],
    ["Reason", plan.reason],
    ["Id", h("code", {}, plan.id)],
  ]);
}

/** Whole paths, so that a difference in spelling meets the eye. @param {string[]} all @param {string} ifNone */
function paths(all, ifNone) {
  const item = (/** @type {string} */ path) => {
    const cut = path.lastIndexOf("/") + 1;
    return h("li", { class: "path" }, faint(path.slice(0, cut)), h("wbr"), path.slice(cut));
  };
  return all.length ? h("ul", { class: "items compact" }, all.map(item)) : empty(ifNone);
}

/** @param {Plan} plan @param {AbortSignal} signal */
async function loadReferences(plan, signal) {
  /** @type {Inspection} */
  const inspection = await get(`${tablePath(await findTable(plan, signal))}/inspection`, {}, signal);
  return inspection.file_sample;
}

/** @param {Plan} plan @param {Feed<string[]>} references */
function samples(plan, references) {
  const { data, error } = references;
  return [
    card(
      deletes(plan) ? "Files to delete" : "Files to work on",
      { span: 6, aside: faint(`${plan.file_sample.length} of ${count(plan.planned_files)}`) },
      paths(
        plan.file_sample.map((file) => file.path),
        plan.files ? "The plan names no file." : "The list is no longer kept.",
      ),
    ),
    card(
      "Referenced files",
      { span: 6, aside: faint("By the current version") },
      error
        ? failureNote(error, () => references.refresh())
        : data
          ? paths(data, "The table has no live file.")
          : empty("Loading…"),
      deletes(plan) &&
        detail(
          "These stay. If the two sides spell the table's folder differently, find out why before you approve.",
        ),
    ),
  ];
}

/** @type {Column<ListedFile>[]} */
const FILE_COLUMNS = [
  { title: "Path", class: "wide", cell: (file) => h("span", { class: "path" }, file.path) },
  { title: "Kind", class: "tight optional", cell: (file) => words(file.kind) },
  { title: "Size", class: "number", cell: (file) => size(file.size_bytes) },
];

/** @param {Place} place */
export function planPage(place) {
  const { id, signal } = place;
  /** @type {Listing<Plan>} */
  const listing = new Listing(place, `approvals/${encodeURIComponent(id)}`, () => ({}), { limit: 15 });
  const loaded = new Promise((resolve) => listing.feed.whenLoaded(resolve));
  const references = new Feed(async () => loadReferences(await loaded, signal), signal);
  const render = (/** @type {Plan} */ plan) => [
    pageHead(
      [`${plan.action} `, faint("on "), recordTableLink(plan)],
      [badge(plan.status), `Plan ${shortId(plan.id)}`],
      isOpen(plan) && decisionButtons([plan]),
    ),
    outcome(plan),
    card("What it would do", { span: 6 }, summary(plan)),
    card("Details", { span: 6 }, particulars(plan)),
    samples(plan, references),
    plan.files &&
      plan.planned_files > plan.file_sample.length &&
      card(
        "All its files",
        {},
        grid(plan.files, (file) => file.path, FILE_COLUMNS),
        listing.pager(plan.planned_files),
      ),
  ];
  return view(listing.feed, render, { also: [references] });
}

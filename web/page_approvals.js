// The plans that wait, to be decided one by one or in bulk.
import { decisionButtons, isOpen } from "./decisions.js";
import { h } from "./dom.js";
import { view } from "./feed.js";
import { count, shortId, size } from "./format.js";
import { href, recordTableLink } from "./links.js";
import { Listing } from "./listing.js";
import { isNarrowed, selectionFilters, selectionOf } from "./selection.js";
import { isAdmin } from "./session.js";
import { badge, detail, faint, grid, pageHead, row, time } from "./widgets.js";

const PLANS_ON_A_PAGE = 100;

/** @type {Column<PlanFacts>[]} */
const COLUMNS = [
  {
    title: "Plan",
    class: "tight",
    cell: (plan) => [
      h("a", { class: "name", href: href(["approvals", plan.id]) }, plan.action),
      " ",
      faint(shortId(plan.id)),
    ],
  },
  { title: "Table", class: "wide", cell: (plan) => [recordTableLink(plan), detail(plan.policy)] },
  {
    title: "Status",
    cell: (plan) => [badge(plan.status), plan.decided_by && detail(`by ${plan.decided_by}`)],
  },
  { title: "Files", class: "number", cell: (plan) => count(plan.planned_files) },
  { title: "Size", class: "number", cell: (plan) => size(plan.planned_bytes) },
  { title: "Proposed", class: "number optional", cell: (plan) => time(plan.created_ms) },
  { title: "", class: "end", cell: (plan) => isOpen(plan) && row(decisionButtons([plan])) },
];

/** @param {Place} place */
export function approvalsPage(place) {
  const { query } = place;
  /** @type {Listing<Plans>} */
  const listing = new Listing(place, "approvals", () => ({ ...selectionOf(query), all: query.has("all") }), {
    limit: PLANS_ON_A_PAGE,
  });
  /** @type {Set<string>} */
  const chosen = new Set();

  /** @param {string} label @param {PlanFacts[]} plans */
  function checkbox(label, plans) {
    const change = (/** @type {{target: HTMLInputElement}} */ { target }) => {
      for (const { id } of plans) chosen[target.checked ? "add" : "delete"](id);
      listing.feed.notify();
    };
    const checked = plans.every(({ id }) => chosen.has(id));
    return (
      plans.length > 0 &&
      h("input", { type: "checkbox", "aria-label": label, checked, disabled: !isAdmin(), change })
    );
  }

  /** Only what is on the page stays chosen, and a plan that arrives later is not. @param {Plans} page */
  function chosenOn({ plans }) {
    const kept = plans.filter((plan) => isOpen(plan) && chosen.has(plan.id));
    chosen.clear();
    for (const { id } of kept) chosen.add(id);
    return kept;
  }

  /** @param {Plans} page */
  function inBulk(page) {
    const plans = chosenOn(page);
    return (
      page.plans.some(isOpen) &&
      row(faint(`${count(plans.length)} selected`), decisionButtons(plans, " selected"))
    );
  }

  /** @param {Plans} page */
  function list({ plans, total_plans }) {
    /** @type {Column<PlanFacts>} */
    const choice = {
      title: checkbox("Select all on this page", plans.filter(isOpen)),
      class: "choice",
      cell: (plan) => checkbox(`Select ${plan.action} on ${plan.table}`, [plan].filter(isOpen)),
    };
    const ifNone = isNarrowed(query)
      ? "No plan matches."
      : query.has("all")
        ? "No plan is on record."
        : "Nothing waits for approval.";
    return [grid(plans, (plan) => plan.id, [choice, ...COLUMNS], ifNone), listing.pager(total_plans)];
  }

  return [
    pageHead("Approvals", "Plans that need a decision before they run."),
    h(
      "section",
      { class: "card" },
      h(
        "div",
        { class: "row toolbar" },
        selectionFilters(listing),
        listing.filter("all", "Status", { "": "Open plans", true: "Closed ones too" }),
        h("div", { class: "last" }, view(listing.feed, inBulk, { quiet: true })),
      ),
      view(listing.feed, list),
    ),
  ];
}

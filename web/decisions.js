// Approving and rejecting plans.
import { post } from "./api.js";
import { adminButton, ask } from "./dialog.js";
import { h } from "./dom.js";
import { count, counted, shortId, size } from "./format.js";
import { tableName } from "./links.js";
import { detail, grid, notice } from "./widgets.js";

const HARMLESS = /^(compact|rewrite-manifests|checkpoint|orphans mark)\b/;

/** An action that is unknown here counts as one that deletes. @param {PlanFacts} plan */
export const deletes = (plan) => !HARMLESS.test(plan.action);

/** An approval can be withdrawn until a run takes it up. @param {PlanFacts} plan */
export const isOpen = (plan) => plan.status === "pending" || plan.status === "approved";

/** @param {PlanFacts[]} plans */
function total(plans) {
  const files = plans.reduce((sum, plan) => sum + plan.planned_files, 0);
  return `${counted(files, "file")} (${size(plans.reduce((sum, plan) => sum + plan.planned_bytes, 0))})`;
}

/** @param {PlanFacts[]} plans */
function consequences(plans) {
  const deleting = plans.filter(deletes);
  if (!deleting.length)
    return notice("info", "Nothing is deleted. dredge runs each plan when its table has its turn.");
  return notice("bad", [
    h("strong", {}, `dredge will delete up to ${total(deleting)}. That cannot be undone.`),
    detail("It starts as soon as a table has its turn, and deletes only what a fresh plan also has."),
    deleting.some((plan) => plan.action === "expire") &&
      detail("An expiry also drops the versions, tags and branches that its plan's page lists."),
  ]);
}

/**
 * The request names the listed plans by their whole ids, never by a filter, so it cannot reach one that was
 * proposed meanwhile. If one has closed, the service decides none.
 * @param {"approve" | "reject"} verb @param {PlanFacts[]} plans
 */
function decide(verb, plans) {
  const ids = plans.map((plan) => plan.id);
  const approves = verb === "approve";
  const text = `${approves ? "Approve" : "Reject"} ${counted(ids.length, "plan")}`;
  ask({
    title: `${text}?`,
    body: [
      grid(plans, (plan) => plan.id, [
        {
          title: "Table",
          class: "wide",
          cell: (plan) => [tableName(plan.table), plan.location !== plan.table && detail(plan.location)],
        },
        { title: "Plan", class: "tight", cell: (plan) => [plan.action, detail(shortId(plan.id))] },
        { title: "Files", class: "number", cell: (plan) => count(plan.planned_files) },
        { title: "Size", class: "number", cell: (plan) => size(plan.planned_bytes) },
      ]),
      approves
        ? consequences(plans)
        : h("p", {}, "Nothing is changed. After a day or more, dredge proposes a new plan."),
    ],
    verb: text,
    isDangerous: approves && plans.some(deletes),
    act: async (reason) => {
      /** @type {Plans} */
      const decided = await post(`approvals/${verb}`, { ids, reason });
      const others = ids.length - decided.plans.length;
      const done = `${approves ? "Approved" : "Rejected"} ${counted(decided.plans.length, "plan")}.`;
      return others ? `${done} ${count(others)} had been already.` : done;
    },
  });
}

/** @param {PlanFacts[]} plans @param {string} [suffix] It tells these buttons from others on the page. */
export function decisionButtons(plans, suffix = "") {
  const [open, pending] = [plans.filter(isOpen), plans.filter((plan) => plan.status === "pending")];
  return [
    adminButton(`Reject${suffix}`, () => decide("reject", open), { disabled: !open.length }),
    adminButton(`Approve${suffix}`, () => decide("approve", pending), {
      disabled: !pending.length,
      style: "primary",
    }),
  ];
}

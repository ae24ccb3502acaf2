// How tables and objectives are doing, as several pages show it.
import { h } from "./dom.js";
import { duration, percent } from "./format.js";
import { badge, detail, meter } from "./widgets.js";

/** @type {Record<string, string>} */
export const OBJECTIVES = {
  small_file_debt: "Small-file debt",
  history: "History",
  planning_time: "Planning time",
  orphans: "Orphans",
};

/** @param {TableFacts} table @returns {Stage[]} */
export const stagesOf = (table) => [...Object.values(table.actions), { ...table.sampling, action: "sample" }];

/** The stage that has failed most often. @param {TableFacts} table */
export const worstStage = (table) => stagesOf(table).reduce((a, b) => (b.failures > a.failures ? b : a));

/** @param {TableFacts} table */
export function healthBadges(table) {
  const stages = Object.values(table.actions).map((each) => each.stage);
  const states = [
    .../** @type {const} */ (["degraded", "breached", "paused"]).filter((flag) => table[flag]),
    ...["running", "awaiting_approval", "opted_out"].filter((stage) => stages.includes(stage)),
  ];
  if (!states.length) states.push(table.indicators ? "healthy" : "not_sampled");
  return h("span", { class: "badges" }, states.map(badge));
}

/**
 * The share of the time in which an objective was met, and the error budget left.
 * @param {Attainment | undefined} attainment @param {number} targetPpm
 */
export function errorBudget(attainment, targetPpm) {
  if (typeof attainment?.attainment_ppm !== "number") return detail("not measured yet");
  const { attainment_ppm, budget_ms, budget_left_ms } = attainment;
  const share = budget_ms ? budget_left_ms / budget_ms : Number(!budget_left_ms);
  const tone = budget_left_ms < 0 ? "bad" : share < 0.25 || attainment_ppm < targetPpm ? "warn" : "good";
  const left =
    budget_left_ms < 0 ? `${duration(-budget_left_ms)} over budget` : `${duration(budget_left_ms)} left`;
  return h(
    "div",
    { class: `budget ${tone}` },
    h("div", { class: "spread" }, h("strong", {}, percent(attainment_ppm)), h("small", {}, left)),
    meter("Error budget left", share, tone),
  );
}

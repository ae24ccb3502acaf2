// Pausing, resuming and stopping.
import { get, post, tablePath } from "./api.js";
import { adminButton, ask } from "./dialog.js";
import { h } from "./dom.js";
import { capitalised } from "./format.js";
import { badge, detail, notice, time } from "./widgets.js";

/** @typedef {Pick<Pause, "scope" | "name">} Scope For a table, the name is its id. */

/** @param {Scope} scope */
const subject = ({ scope, name }) =>
  scope === "all" ? "everything" : scope === "tier" ? `tier ${name}` : `${name}`;

/** @param {"pause" | "resume"} verb @param {Scope} scope @param {string | undefined} reason */
function change(verb, { scope, name }, reason) {
  if (scope === "table") return post(`${tablePath(name ?? "")}/${verb}`, { reason });
  return post(verb, scope === "tier" ? { tier: name, reason } : { all: true, reason });
}

/** @param {Scope} scope */
export function pauseButton(scope, text = "Pause") {
  const click = () =>
    ask({
      title: `Pause ${subject(scope)}?`,
      body: h(
        "p",
        {},
        "Running work stops at its next batch, and no action starts until someone resumes. Debt goes on growing meanwhile.",
      ),
      verb: "Pause",
      act: (reason) => change("pause", scope, reason).then(() => `Paused ${subject(scope)}.`),
    });
  return adminButton(text, click, { label: `Pause ${subject(scope)}` });
}

/** @param {Scope} scope @param {Pause[]} pauses Of the table, or else of the service. */
const liftedBy = ({ scope, name }, pauses) =>
  pauses.filter(
    (pause) => scope === "all" || (pause.scope === scope && (scope === "table" || pause.name === name)),
  );

/**
 * A question may stand for hours. Meanwhile a colleague may pause, or dredge after a failed check.
 * @param {Scope} scope @param {Pause[]} shown @param {boolean} wasPaused
 */
async function refuseNewPauses(scope, shown, wasPaused) {
  /** @type {{pauses: Pause[], paused?: boolean}} */
  const { pauses, paused } = await (scope.scope === "table"
    ? get(tablePath(scope.name ?? ""), { since_ms: 0 })
    : get("status"));
  const known = new Set(shown.map((pause) => JSON.stringify(pause)));
  if ((paused && !wasPaused) || liftedBy(scope, pauses).some((pause) => !known.has(JSON.stringify(pause))))
    throw new Error("Nothing was resumed, since a new pause has come meanwhile. Cancel, and look at it.");
}

/** @param {Scope} scope @param {{pauses: Pause[], paused?: boolean}} seen The table, or else the status. */
export function resumeButton(scope, seen, text = "Resume") {
  const shown = liftedBy(scope, seen.pauses);
  const reach = {
    all: " This also lifts the pauses of tiers, but not those of single tables.",
    tier: "",
    table: " This lifts the table's own pause, from whichever host it came.",
  }[scope.scope];
  const click = () =>
    ask({
      title: `Resume ${subject(scope)}?`,
      body: [
        shown.map((pause) => pauseNotice(pause)),
        h(
          "p",
          {},
          "Due actions and approved plans may start at once, and what was blocked is tried again.",
          reach,
        ),
      ],
      verb: "Resume",
      isDangerous: shown.some((pause) => pause.alarm),
      act: async (reason) => {
        await refuseNewPauses(scope, shown, Boolean(seen.paused));
        const { still_paused } = await change("resume", scope, reason);
        return `Resumed ${subject(scope)}.${still_paused ? ` Even so, ${still_paused}.` : ""}`;
      },
    });
  return adminButton(text, click, { label: `${text} ${subject(scope)}` });
}

/** @param {Job} job */
export function stopButton(job) {
  if (!job.stoppable) return null;
  if (job.stopping) return badge("stopping");
  const click = () =>
    ask({
      title: `Stop ${job.action} on ${job.table}?`,
      body: h(
        "p",
        {},
        "What it has committed or deleted stays so, and the rest is dropped. The table is not paused: the action is tried again after a short wait.",
      ),
      verb: "Stop",
      isDangerous: true,
      act: async (reason) => {
        const reply = await post(`${tablePath(job.table)}/stop`, { job: job.id, reason });
        return reply.job ? `Asked ${job.action} to stop.` : "The job had already ended.";
      },
    });
  return adminButton("Stop", click, { label: `Stop ${job.action} on ${job.table}` });
}

/** @param {Pause} pause @param {Child} [controls] */
export function pauseNotice(pause, controls) {
  const what = pause.scope === "table" ? "This table" : capitalised(subject(pause));
  const by = pause.alarm
    ? "dredge, because a commit or deletion failed its check"
    : (pause.by ?? "an operator");
  const text = [
    h("strong", {}, `${what} is paused`),
    ` by ${by}, `,
    time(pause.since_ms),
    pause.reason && detail(pause.reason),
  ];
  return notice(pause.alarm ? "bad" : "warn", text, controls);
}

// The pieces that pages are made of.
import { Failure } from "./api.js";
import { h } from "./dom.js";
import { UNKNOWN, count, relative, timestamp, words } from "./format.js";

/** The stages, outcomes, verdicts and states that stand out. @type {Record<string, Tone>} */
const TONES = Object.fromEntries(
  Object.entries({
    good: "done met healthy applied landed readable",
    info: "running queued approved planned",
    warn: "awaiting_approval pending paused waiting partial conflict refused rebuildable kept",
    bad: "failed died unknown invalid breached degraded blocked",
  }).flatMap(([tone, names]) => names.split(" ").map((name) => [name, /** @type {Tone} */ (tone)])),
);

/** @param {string} state */
export const toneOf = (state) => TONES[state] ?? "plain";

/** @param {string} state */
export const badge = (state) => h("span", { class: `badge ${toneOf(state)}` }, words(state));

/** @param {Child} text */
export const tag = (text) => h("span", { class: "tag" }, text);

/** @param {Child[]} text */
export const faint = (...text) => h("span", { class: "faint" }, text);

/** @param {Child[]} text */
export const detail = (...text) => h("div", { class: "detail" }, text);

/** @param {Child[]} text */
export const empty = (...text) => h("p", { class: "empty" }, text);

/** @param {Child[]} children */
export const row = (...children) => h("div", { class: "row" }, children);

/** @param {number | null | undefined} ms */
export const time = (ms) => (ms ? h("time", { title: `${timestamp(ms)} UTC` }, relative(ms)) : UNKNOWN);

/** @param {Child} title @param {Child} subtitle @param {Child} [controls] */
export function pageHead(title, subtitle, controls) {
  const heading = h("div", {}, h("h1", {}, title), h("p", { class: "subtitle" }, subtitle));
  return h("header", { class: "page-head" }, heading, controls && row(controls));
}

/** @param {string} title @param {{span?: number, aside?: Child}} options `span` is in twelfths. @param {Child[]} body */
export function card(title, { span = 12, aside }, ...body) {
  return h(
    "section",
    { class: "card", style: `--span: ${span}`, "aria-label": title, "data-key": title },
    h("header", {}, h("h2", {}, title), aside && row(aside)),
    body,
  );
}

/** @param {string} label @param {Child} value @param {Child} note @param {{tone?: Tone | false, href?: string}} options */
export function tile(label, value, note, { tone, href } = {}) {
  const parts = [h("span", {}, label), h("strong", {}, value), h("small", {}, note)];
  return h(href ? "a" : "div", { class: `tile ${tone || ""}`, href }, parts);
}

/** @param {Tone} tone @param {Child} text @param {Child} [controls] */
export const notice = (tone, text, controls) =>
  h("div", { class: `notice ${tone}` }, h("div", {}, text), controls);

/** @param {Error} error @param {() => void} [retry] */
export function failureNote(error, retry) {
  const hint = error instanceof Failure && error.hint;
  const text = h("div", { role: "alert" }, error.message, hint && detail(hint));
  return notice("bad", text, retry && h("button", { click: retry }, "Try again"));
}

/** @param {string} label @param {number} share From 0 to 1. @param {Tone} tone */
export function meter(label, share, tone = "info") {
  const percent = Math.ceil(100 * Math.min(Math.max(share || 0, 0), 1));
  const attributes = { class: `meter ${tone}`, role: "meter", "aria-label": label, "aria-valuenow": percent };
  return h("div", attributes, h("div", { style: `width: ${percent}%` }));
}

/** @param {string} style The class that draws its sample. @param {string} text */
export const legendKey = (style, text) => h("span", {}, h("i", { class: style }), text);

/** Pairs without a value are left out. @param {[string, Child][]} pairs */
export const facts = (pairs) =>
  h(
    "dl",
    {},
    pairs.map(([label, value]) => value && [h("dt", {}, label), h("dd", {}, value)]),
  );

/**
 * @template Row
 * @param {Row[]} rows @param {(row: Row) => string} keyOf @param {Column<Row>[]} columns @param {Child} ifNone
 */
export function grid(rows, keyOf, columns, ifNone = null) {
  if (!rows.length) return ifNone && empty(ifNone);
  const head = columns.map((each) =>
    h("th", { scope: "col", class: each.class, "aria-sort": each.order }, each.title),
  );
  const body = rows.map((item) =>
    h(
      "tr",
      { "data-key": keyOf(item) },
      columns.map((each) =>
        h(
          "td",
          { class: each.class, "data-title": typeof each.title === "string" ? each.title : each.name },
          each.cell(item),
        ),
      ),
    ),
  );
  const table = h("table", {}, h("thead", {}, h("tr", {}, head)), h("tbody", {}, body));
  return h("div", { class: "scroll", "data-key": "grid" }, table);
}

/** @param {number} offset @param {number} limit @param {number} total @param {(offset: number) => void} turn */
export function pager(offset, limit, total, turn) {
  if (!offset && total <= limit) return null;
  const range = offset < total ? `${count(offset + 1)}–${count(Math.min(offset + limit, total))}` : "None";
  return h(
    "nav",
    { class: "pager", "aria-label": "Pages", "data-key": "pager" },
    faint(`${range} of ${count(total)}`),
    h(
      "button",
      { disabled: !offset, click: () => turn(Math.max(Math.min(offset, total) - limit, 0)) },
      "Previous",
    ),
    h("button", { disabled: offset + limit >= total, click: () => turn(offset + limit) }, "Next"),
  );
}

/**
 * @param {string} label @param {Record<string, string>} options Each value's title.
 * @param {string | null} chosen @param {(value: string) => void} choose
 */
export function select(label, options, chosen, choose) {
  const entries = Object.entries(
    chosen && !Object.hasOwn(options, chosen) ? { ...options, [chosen]: chosen } : options,
  );
  return h(
    "select",
    { "aria-label": label, change: (event) => choose(event.target.value) },
    entries.map(([value, title]) => h("option", { value, selected: value === (chosen ?? "") }, title)),
  );
}

/** @param {string} label @param {string | null} value @param {(text: string) => void} search */
export function searchBox(label, value, search) {
  let timer = 0;
  const input = (/** @type {{target: HTMLInputElement}} */ { target }) => {
    clearTimeout(timer);
    timer = setTimeout(() => target.isConnected && search(target.value.trim()), 100);
  };
  return h("input", {
    type: "search",
    "aria-label": label,
    placeholder: label,
    value,
    maxlength: 500,
    spellcheck: "false",
    input,
  });
}

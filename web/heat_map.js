// A cell for each partition, darker where it is worse.
import { h, patch } from "./dom.js";
import { count, counted, relative, size } from "./format.js";
import { empty, faint } from "./widgets.js";

/** @typedef {"debt_files" | "data_files" | "delete_files" | "data_bytes"} Measure */

/** @type {Record<Measure, string>} */
export const MEASURES = {
  debt_files: "Debt",
  data_files: "Data files",
  delete_files: "Delete files",
  data_bytes: "Size",
};

const LEVELS = 5;
const MATRIX_COLUMNS_MAX = 64;
const MATRIX_ROWS_MAX = 16;
const NAMED_CELLS_MAX = 18;
const byName = new Intl.Collator("en", { numeric: true }).compare;

/** @param {Partition} partition */
const nameOf = (partition) => partition.partition || "The whole table";

/** @param {Partition} partition */
function describe(partition) {
  const due =
    partition.due_since_ms &&
    (partition.is_active ? `became due ${relative(partition.due_since_ms)}` : "due, but cold");
  return [
    `${counted(partition.data_files, "file")}, ${size(partition.data_bytes)}`,
    `median ${size(partition.p50_bytes)}`,
    partition.delete_files && counted(partition.delete_files, "delete file"),
    `debt ${count(partition.debt_files)}`,
    due,
  ]
    .filter(Boolean)
    .join(" · ");
}

/** The first field goes one way and the others the other, if that fits. @param {Partition[]} partitions */
function matrixOf(partitions) {
  const pairs = partitions.map(({ partition }) => partition.split(/\/(.*)/s));
  if (pairs.some((pair) => pair.length < 2)) return null;
  const values = [0, 1].map((side) => [...new Set(pairs.map((pair) => pair[side]))].sort(byName));
  const across = values[0].length >= values[1].length ? 0 : 1;
  const [columns, rows] = [values[across], values[1 - across]];
  if (columns.length > MATRIX_COLUMNS_MAX || rows.length > MATRIX_ROWS_MAX) return null;
  const places = pairs.map(
    (pair) => `grid-area: ${rows.indexOf(pair[1 - across]) + 1} / ${columns.indexOf(pair[across]) + 2}`,
  );
  return { columns, rows, places };
}

/** Focuses the nearest cell in the arrow's direction. @param {KeyboardEvent} event */
function move(event) {
  const step = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
  const from = /** @type {HTMLElement} */ (event.target);
  if (!step || !from.parentElement) return;
  event.preventDefault();
  const ahead = [...from.parentElement.querySelectorAll("button")].flatMap((cell) => {
    const [x, y] = [cell.offsetLeft - from.offsetLeft, cell.offsetTop - from.offsetTop];
    const [along, aside] = [x * step[0] + y * step[1], Math.abs(x * step[1] + y * step[0])];
    return along > 0 ? [{ cell, distance: along + 100 * aside }] : [];
  });
  ahead.sort((a, b) => a.distance - b.distance)[0]?.cell.focus();
}

/** @param {HTMLElement} cell @param {Partition} partition */
function point(cell, partition) {
  const readout = cell.closest(".heat")?.querySelector(".readout");
  if (readout) patch(readout, readoutOf(partition));
}

/** @param {Partition} partition */
const readoutOf = (partition) => [h("strong", {}, nameOf(partition)), faint(describe(partition))];

/** @param {Inspection} inspection @param {Measure} measure */
export function heatMap(inspection, measure) {
  const partitions = inspection.worst_partitions.toSorted((a, b) => byName(a.partition, b.partition));
  if (!partitions.length) return empty("The table has no files.");
  const format = measure === "data_bytes" ? size : count;
  const worst = partitions.reduce((a, b) => (b[measure] > a[measure] ? b : a));
  const matrix = matrixOf(partitions);
  const isNamed = !matrix && partitions.length <= NAMED_CELLS_MAX;

  /** @param {Partition} partition @param {number} index */
  const cell = (partition, index) =>
    h(
      "button",
      {
        class: `level-${Math.ceil((LEVELS * partition[measure]) / (worst[measure] || 1))}`,
        style: matrix?.places[index],
        tabindex: partition === worst ? 0 : -1, // One stop for Tab; the arrows reach the rest.
        "aria-label": `${nameOf(partition)}: ${describe(partition)}`,
        focus: (event) => point(event.currentTarget, partition),
        mouseenter: (event) => point(event.currentTarget, partition),
      },
      isNamed && [h("small", {}, nameOf(partition)), h("strong", {}, format(partition[measure]))],
    );
  const labels = matrix && [
    matrix.rows.map((name, i) => h("small", { class: "row-label", style: `grid-area: ${i + 1} / 1` }, name)),
    h(
      "small",
      { class: "spread", style: `grid-area: ${matrix.rows.length + 1} / 2 / auto / -1` },
      [0, -1].map((end) => h("span", {}, matrix.columns.at(end))),
    ),
  ];
  const layout = matrix ? "matrix" : isNamed ? "named" : "dense";
  const shown =
    partitions.length < inspection.partitions
      ? `The ${count(partitions.length)} with the most debt, of `
      : "";
  const scale = Array.from({ length: LEVELS + 1 }, (_, level) => h("i", { class: `level-${level}` }));
  return h(
    "div",
    { class: "heat" },
    h(
      "div",
      {
        class: `cells ${layout}`,
        style: `--columns: ${matrix?.columns.length ?? 0}`,
        role: "group",
        "aria-label": "Partitions",
        keydown: move,
      },
      partitions.map(cell),
      labels,
    ),
    h("div", { class: "readout" }, readoutOf(worst)),
    h(
      "div",
      { class: "spread detail" },
      h("span", {}, shown, counted(inspection.partitions, "partition")),
      h("span", { class: "scale" }, "0", scale, format(worst[measure])),
    ),
  );
}

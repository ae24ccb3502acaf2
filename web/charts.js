// The charts, drawn by Chart.js. Each has its figures in words too, for those who cannot see it.
import { h } from "./dom.js";
import { DAY_MS, HOUR_MS, MINUTE_MS, count, counted, now, size, timestamp, words } from "./format.js";
import { href } from "./links.js";
import { colour, theme } from "./theme.js";
import { toneOf } from "./widgets.js";

/** @typedef {import("chart.js").ChartConfiguration<any, any>} Configuration */
/** @typedef {import("chart.js").TooltipItem<any>} Hovered */
/** @typedef {{label: string, configuration: Configuration}} Drawing */

const TICK_STEPS_MS = [
  ...[0.25, 0.5, 1, 2, 5, 10, 30].map((minutes) => minutes * MINUTE_MS),
  ...[1, 2, 6, 12].map((hours) => hours * HOUR_MS),
  ...[1, 2, 7].map((days) => days * DAY_MS),
];

/**
 * A canvas that shows what `draw` gives, or is hidden while that is null.
 * @param {{watch: (listener: () => void) => void}[]} feeds @param {AbortSignal} signal
 * @param {() => Drawing | null} draw
 */
export function chartView(feeds, signal, draw) {
  const canvas = h("canvas", { role: "img" });
  const frame = h("div", { class: "chart" }, canvas);
  /** @type {import("chart.js").Chart | undefined} */
  let chart;
  const update = () => {
    const drawing = draw();
    frame.hidden = !drawing;
    if (!drawing) return;
    const { label, configuration } = drawing;
    canvas.ariaLabel = label;
    Chart.defaults.color = colour("faint");
    Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
    Object.assign(configuration.options, { animation: false, maintainAspectRatio: false });
    if (!chart) return void (chart = new Chart(canvas, configuration));
    chart.data.labels = configuration.data.labels;
    // In place, so that what was hidden through the legend stays so.
    chart.data.datasets.forEach((dataset, i) => Object.assign(dataset, configuration.data.datasets[i]));
    chart.options = configuration.options;
    chart.update();
  };
  for (const feed of feeds) feed.watch(update);
  theme.addEventListener("change", update, { signal });
  signal.addEventListener("abort", () => chart?.destroy());
  return frame;
}

const countAxis = () => ({
  beginAtZero: true,
  grace: "8%",
  grid: { color: colour("line"), drawBorder: false, tickLength: 0 },
  ticks: { precision: 0, maxTicksLimit: 5, padding: 8 },
});

/** @param {number} min @param {number} max */
function timeAxis(min, max) {
  const step = TICK_STEPS_MS.find((each) => (max - min) / each <= 7) ?? 30 * DAY_MS;
  const [from, to] =
    step >= DAY_MS ? [5, 10] : max - min > DAY_MS ? [5, 16] : [11, step < MINUTE_MS ? 19 : 16];
  const first = Math.ceil(min / step);
  const ticks = Array.from({ length: Math.floor(max / step) - first + 1 }, (_, i) => ({
    value: (first + i) * step,
  }));
  return {
    type: "linear",
    min,
    max,
    afterBuildTicks: (/** @type {{ticks: object[]}} */ axis) => void (axis.ticks = ticks),
    grid: { display: false, borderColor: colour("line") },
    ticks: { maxRotation: 0, callback: (/** @type {number} */ ms) => timestamp(ms).slice(from, to) },
  };
}

/** A compaction knows the files before and after it, which samples may be too sparse to show. @param {RunFacts} run */
function fileCounts({ before, after, started_ms, elapsed_ms }) {
  if (typeof before.data_files !== "number" || typeof after.data_files !== "number") return [];
  return [
    { x: started_ms, y: before.data_files },
    { x: started_ms + (elapsed_ms ?? 0), y: after.data_files },
  ];
}

/** @param {Figures[]} samples Oldest first. @param {RunFacts[]} allRuns @param {number} spanMs @returns {Drawing} */
export function debtDrawing(samples, allRuns, spanMs) {
  const end = now();
  const runs = allRuns.filter((run) => !run.dry_run && run.started_ms >= end - spanMs);
  const start = Math.min(end - MINUTE_MS, samples[0].at_ms, ...runs.map((run) => run.started_ms));
  const latest = samples[samples.length - 1];
  const series = (/** @type {string} */ key) =>
    samples.map((sample) => ({ x: sample.at_ms, y: sample[key] }));
  const line = { borderWidth: 2, pointRadius: samples.length < 3 ? 3 : 0, pointHitRadius: 8, clip: 8 };
  const runColours = runs.map((run) =>
    colour(toneOf(run.outcome) === "plain" ? "faint" : toneOf(run.outcome)),
  );
  const datasets = [
    {
      ...line,
      label: "Files of debt",
      order: 1,
      data: series("debt_files"),
      fill: true,
      borderColor: colour("accent"),
      backgroundColor: colour("accent-wash"),
    },
    {
      ...line,
      label: "All data files",
      order: 2,
      data: [...series("data_files"), ...runs.flatMap(fileCounts)].sort((a, b) => a.x - b.x),
      borderWidth: 1.5,
      borderColor: colour("muted"),
      backgroundColor: colour("muted"),
    },
    {
      label: "Runs",
      order: 0,
      type: "scatter",
      data: runs.map((run) => ({ x: run.started_ms, y: 0 })),
      pointStyle: "triangle",
      pointRadius: 6,
      pointHoverRadius: 8,
      clip: 10,
      backgroundColor: runColours,
      borderColor: runColours,
    },
  ];
  const runOf = (/** @type {{datasetIndex: number} | undefined} */ point, /** @type {number} */ index) =>
    point?.datasetIndex === 2 ? runs[index] : undefined;
  const label = (/** @type {Hovered} */ item) => {
    const run = runOf(item, item.dataIndex);
    return run ? `${run.action}: ${words(run.outcome)}` : `${item.dataset.label}: ${count(item.parsed.y)}`;
  };
  const options = {
    interaction: { mode: "nearest", intersect: false },
    scales: { x: timeAxis(start, end), y: countAxis() },
    plugins: {
      legend: { display: false },
      tooltip: {
        callbacks: { title: (/** @type {Hovered[]} */ [item]) => `${timestamp(item.parsed.x)} UTC`, label },
      },
    },
    onClick: (/** @type {unknown} */ _, /** @type {import("chart.js").ActiveElement[]} */ [point]) => {
      const run = runOf(point, point?.index);
      if (run) location.hash = href(["runs", run.run_id]);
    },
  };
  const most = Math.max(...samples.map((sample) => sample.debt_files));
  return {
    label: `Debt is ${counted(latest.debt_files, "file")}, and was ${count(most)} at most. ${counted(runs.length, "run")} marked.`,
    configuration: { type: "line", data: { datasets }, options },
  };
}

/** @param {Inspection} inspection @returns {Drawing | null} */
export function histogramDrawing({ histogram, target_bytes }) {
  if (!histogram.length) return null;
  // Empty buckets up to the target show how far the files are from it.
  const buckets = [...histogram];
  for (let end = buckets[buckets.length - 1].to_bytes; end <= target_bytes; end *= 4)
    buckets.push({ from_bytes: end, to_bytes: 4 * end, data_files: 0, data_bytes: 0 });
  const range = (/** @type {typeof buckets[0]} */ bucket) =>
    `${size(bucket.from_bytes)} to ${size(bucket.to_bytes)}`;
  const dataset = {
    data: buckets.map((bucket) => bucket.data_files),
    backgroundColor: buckets.map((bucket) =>
      colour(bucket.to_bytes <= 0.75 * target_bytes ? "accent" : "good"),
    ),
    borderRadius: 3,
    categoryPercentage: 0.95,
  };
  const callbacks = {
    title: (/** @type {Hovered[]} */ [item]) => range(buckets[item.dataIndex]),
    label: (/** @type {Hovered} */ item) =>
      `${counted(item.parsed.y, "file")}, ${size(buckets[item.dataIndex].data_bytes)}`,
  };
  const options = {
    interaction: { mode: "index", intersect: false },
    scales: {
      x: { grid: { display: false, borderColor: colour("line") }, ticks: { maxRotation: 0 } },
      y: countAxis(),
    },
    plugins: { legend: { display: false }, tooltip: { callbacks } },
  };
  const labels = buckets.map((bucket) => `≥ ${size(bucket.from_bytes)}`.split(/ (?=\D)/));
  return {
    label: histogram.map((bucket) => `${range(bucket)}: ${counted(bucket.data_files, "file")}`).join("; "),
    configuration: { type: "bar", data: { labels, datasets: [dataset] }, options },
  };
}

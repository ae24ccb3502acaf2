// Figures and times for people. Times are in UTC, as in the log and the commands.

export const MINUTE_MS = 60_000;
export const HOUR_MS = 60 * MINUTE_MS;
export const DAY_MS = 24 * HOUR_MS;
export const UNKNOWN = "–";

let clockLeadMs = 0;

/** Ages go by the service's clock, since the browser's may be wrong. @param {number} serviceMs */
export function setClock(serviceMs) {
  clockLeadMs = serviceMs - Date.now();
}

export const now = () => Date.now() + clockLeadMs;

/** @param {number | null | undefined} value */
export const count = (value) => value?.toLocaleString("en-US") ?? UNKNOWN;

/** @param {number} value @param {string} noun */
export const counted = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

/** @param {number | null | undefined} bytes */
export function size(bytes) {
  if (typeof bytes !== "number") return UNKNOWN;
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
  const power = Math.max(Math.floor(Math.log2(Math.abs(bytes)) / 10), 0);
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${units[power]}`;
}

/** @param {number | null | undefined} bytes */
export const rate = (bytes) => (typeof bytes === "number" ? `${size(bytes)}/s` : UNKNOWN);

/** @param {number | null | undefined} ms */
export function duration(ms) {
  if (typeof ms !== "number") return UNKNOWN;
  if (ms < 1000) return `${Math.round(ms)} ms`;
  if (ms < MINUTE_MS) return `${Number((ms / 1000).toFixed(ms < 10_000 ? 1 : 0))} s`;
  if (ms < HOUR_MS) return `${Math.floor(ms / MINUTE_MS)} min`;
  return ms < 2 * DAY_MS
    ? `${Number((ms / HOUR_MS).toFixed(1))} h`
    : `${Number((ms / DAY_MS).toFixed(ms < 10 * DAY_MS ? 1 : 0)).toLocaleString("en-US")} d`;
}

/** @param {number} ms */
export function timestamp(ms) {
  const date = new Date(ms);
  return Number.isNaN(date.getTime()) ? UNKNOWN : date.toISOString().slice(0, -5).replace("T", " ");
}

/** @param {number} ms */
export function relative(ms) {
  const ahead = Math.round((ms - now()) / 1000) * 1000;
  if (Math.abs(ahead) < 2000) return "now";
  return ahead > 0 ? `in ${duration(ahead)}` : `${duration(-ahead)} ago`;
}

/** Rounded down, so that a miss never shows as a target that was met. @param {number | null} ppm */
export const percent = (ppm) => (ppm === null ? UNKNOWN : `${Math.floor(ppm / 100) / 100}%`);

/** @param {string} key */
export const words = (key) => key.replaceAll("_", " ");

/** @param {string} text */
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @param {string} id */
export const shortId = (id) => id.slice(0, 8);

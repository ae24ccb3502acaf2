// The figures that a run records before and after.
import { UNKNOWN, capitalised, count, duration, size, words } from "./format.js";

/** Those that their keys do not explain. @type {Record<string, string>} */
const TITLES = {
  data_bytes: "Size of the data",
  delete_bytes: "Size of the deletes",
  p10_bytes: "File size, 10th percentile",
  p50_bytes: "Median file",
  p90_bytes: "File size, 90th percentile",
  scan_files: "Files in a full scan",
  scan_bytes: "Size of a full scan",
  left_bytes: "Left for a later run",
  saved_files: "Files saved",
  checkpoint_lag_commits: "Commits since a checkpoint",
  history_age_ms: "History left",
  expired_bytes: "Size of the expired files",
  planning_ms: "Planning time",
};

/** @param {string} key */
export const figureTitle = (key) => TITLES[key] ?? capitalised(words(key.replace(/_(bytes|ms)$/, "")));

/** @param {string} key @param {number | string | null | undefined} value */
export function figureText(key, value) {
  if (typeof value !== "number") return value ?? UNKNOWN;
  return (key.endsWith("_bytes") ? size : key.endsWith("_ms") ? duration : count)(value);
}

/** The figures that are known on both sides, in the order of their importance. @param {RunFacts} run */
export const comparableKeys = ({ before, after }) =>
  Object.keys(before).filter((key) => typeof before[key] === "number" && typeof after[key] === "number");

// Data that is loaded again and again, and the elements that show it.
import { Failure } from "./api.js";
import { h, patch } from "./dom.js";
import { failureNote } from "./widgets.js";

export const OFTEN_MS = 4000;
export const SELDOM_MS = 60_000;
const REST_FACTOR = 4; // What is slow to load is asked for less often.

/** @type {Set<Feed<any>>} */
const feeds = new Set();

/** @template T */
export class Feed {
  /** @type {T | undefined} The last that arrived. */
  data;
  /** @type {Error | undefined} Of the last attempt. */
  error;
  /** @type {(() => void)[]} */
  #listeners = [];
  #timer = 0;
  #isLoading = false;
  #isOutdated = false;
  #load;
  #signal;

  /** @param {() => Promise<T>} load @param {AbortSignal} signal @param {number} everyMs 0 is only on demand. */
  constructor(load, signal, everyMs = 0) {
    this.#load = load;
    this.#signal = signal;
    this.everyMs = everyMs;
    feeds.add(this);
    signal.addEventListener("abort", () => {
      clearTimeout(this.#timer);
      feeds.delete(this);
    });
    void this.refresh();
  }

  /** One request is under way at a time, however often this is called. */
  async refresh() {
    this.#isOutdated = true;
    if (this.#isLoading || this.#signal.aborted) return;
    clearTimeout(this.#timer);
    this.#isLoading = true;
    const startedMs = performance.now();
    while (this.#isOutdated && !this.#signal.aborted) {
      this.#isOutdated = false;
      try {
        this.data = await this.#load();
        this.error = undefined;
      } catch (error) {
        this.error = /** @type {Error} */ (error);
      }
    }
    this.#isLoading = false;
    if (this.#signal.aborted) return;
    const restMs = this.error ? 0 : Math.min(REST_FACTOR * (performance.now() - startedMs), SELDOM_MS);
    const waitMs = Math.max(this.everyMs, restMs, this.error instanceof Failure ? this.error.waitMs : 0);
    if (this.everyMs) this.#timer = setTimeout(() => document.hidden || this.refresh(), waitMs);
    this.notify();
  }

  notify() {
    for (const listener of [...this.#listeners]) listener();
  }

  /** Calls it now, and after each load. @param {() => void} listener @param {AbortSignal} [until] */
  watch(listener, until) {
    this.#listeners.push(listener);
    until?.addEventListener("abort", () => this.#listeners.splice(this.#listeners.indexOf(listener), 1));
    listener();
  }

  /** Calls it once, when there is data. @param {(data: T) => void} listener */
  whenLoaded(listener) {
    let wasCalled = false;
    this.watch(() => {
      if (wasCalled || this.data === undefined) return;
      wasCalled = true;
      listener(this.data);
    });
  }
}

/** For after a change. What opens a table is left alone, since that may cost much. */
export function refreshFeeds() {
  for (const feed of feeds) if (feed.everyMs && feed.everyMs < SELDOM_MS) void feed.refresh();
}

document.addEventListener("visibilitychange", () => {
  for (const feed of feeds) if (feed.everyMs && !document.hidden) void feed.refresh();
});

/**
 * Shows what `render` makes of the feed's data, or that it is loading or has failed.
 * @template T
 * @param {Feed<T>} feed @param {(data: T) => Child} render
 * @param {{quiet?: boolean, until?: AbortSignal, also?: Feed<any>[]}} options A quiet view leaves it to
 *   another to tell of those. `also` has the other feeds that `render` looks at.
 */
export function view(feed, render, { quiet = false, until, also = [] } = {}) {
  const element = h("div", { class: "view" });
  const update = () => {
    const { data, error } = feed;
    // One banner tells of a service that is out of reach, and what was loaded stays.
    const isTold = quiet || (data !== undefined && error instanceof Failure && !error.status);
    element.ariaBusy = String(data === undefined && !error);
    patch(
      element,
      error && !isTold && failureNote(error, () => feed.refresh()),
      data !== undefined ? render(data) : !error && !quiet && h("p", { class: "empty" }, "Loading…"),
    );
  };
  for (const each of [feed, ...also]) each.watch(update, until);
  return element;
}

// A long list that the service filters and cuts into pages. The address keeps the filters and the page.
import { get } from "./api.js";
import { Feed, OFTEN_MS } from "./feed.js";
import { amend } from "./links.js";
import { statusFeed } from "./session.js";
import { pager, select } from "./widgets.js";

const ACTIONS = [
  "compact",
  "rewrite-manifests",
  "checkpoint",
  "expire",
  "clean-metadata",
  "orphans mark",
  "orphans sweep",
];

/** @param {string} any @param {string[]} values */
const choices = (any, values) => ({ "": any, ...Object.fromEntries(values.map((value) => [value, value])) });

/** @template Page */
export class Listing {
  /** @param {Place} place @param {string} path @param {() => Query} filters */
  constructor(place, path, filters, { limit = 50, everyMs = OFTEN_MS } = {}) {
    this.place = place;
    this.limit = limit;
    /** @type {Feed<Page>} */
    this.feed = new Feed(
      () => get(path, { ...filters(), limit, offset: this.offset }, place.signal),
      place.signal,
      everyMs,
    );
  }

  get offset() {
    return Math.max(parseInt(this.place.query.get("offset") ?? "") || 0, 0);
  }

  /** Goes back to the first page, unless the changes name another. @param {Query} changes */
  change(changes) {
    amend(this.place, { offset: 0, ...changes });
    void this.feed.refresh();
  }

  /** @param {number} total */
  pager(total) {
    return pager(this.offset, this.limit, total, (offset) => this.change({ offset }));
  }

  /** @param {string} key @param {string} label @param {Record<string, string>} options */
  filter(key, label, options) {
    return select(label, options, this.place.query.get(key), (value) => this.change({ [key]: value }));
  }

  tierFilter() {
    return this.filter(
      "tier",
      "Tier",
      choices("Any tier", statusFeed.data?.tiers.map((tier) => tier.name) ?? []),
    );
  }

  actionFilter() {
    return this.filter("action", "Action", choices("Any action", ACTIONS));
  }
}

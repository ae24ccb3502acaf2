// The service's status, which every page shares, and what the caller's role allows.
import { get } from "./api.js";
import { Feed, OFTEN_MS } from "./feed.js";
import { setClock } from "./format.js";

/** @type {Feed<Status>} */
export let statusFeed;

/** @param {AbortSignal} signal */
export function followStatus(signal) {
  const load = async () => {
    /** @type {Status} */
    const status = await get("status", {}, signal);
    setClock(status.now_ms);
    return status;
  };
  statusFeed = new Feed(load, signal, OFTEN_MS);
}

export const isAdmin = () => statusFeed.data?.role === "admin";

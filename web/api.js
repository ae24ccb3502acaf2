// Calls the service, within its limits.

// Several services may share an origin behind one proxy.
const TOKEN_KEY = `dredge-token ${location.pathname}`;
// The service works on four requests of a kind at a time. One console leaves half of that to others.
const SLOTS = 2;
const ATTEMPTS_MAX = 3;
const RETRY_WAIT_MAX_MS = 2000;
const TIMEOUT_MS = 75_000; // Longer than the service lets a command take.
const STATUS_TIMEOUT_MS = 20_000; // So that a service that hangs is soon known to.

export class Failure extends Error {
  /** @param {string} message @param {string | null} hint @param {number} status 0 if no reply came. */
  constructor(message, hint = null, status = 0, waitMs = 0) {
    super(message);
    this.hint = hint;
    this.status = status;
    this.waitMs = waitMs;
  }
}

/** Fires `refused` when the service wants a token, or another one. */
export const access = new EventTarget();

/** It lasts as long as the tab. @param {string | null} secret */
export function setToken(secret) {
  if (secret) sessionStorage.setItem(TOKEN_KEY, secret);
  else sessionStorage.removeItem(TOKEN_KEY);
}

class Lane {
  #free = SLOTS;
  /** @type {((value: void) => void)[]} */
  #waiting = [];

  /** @template T @param {() => Promise<T>} work */
  async run(work) {
    if (this.#free) this.#free--;
    else await new Promise((resolve) => this.#waiting.push(resolve));
    try {
      return await work();
    } finally {
      const next = this.#waiting.shift();
      if (next) next();
      else this.#free++;
    }
  }
}

const [looking, opening, reading] = [new Lane(), new Lane(), new Lane()];

/** @param {string} path */
function laneOf(path) {
  const [first, , part] = path.split("/");
  return part ? opening : first === "status" || first === "tables" ? looking : reading;
}

/** @param {Query} query */
export function queryText(query) {
  const given = Object.entries(query).filter(([, value]) => (value ?? "") !== "");
  return given.length ? `?${new URLSearchParams(given.map(([key, value]) => [key, String(value)]))}` : "";
}

/** @param {string} target @param {object} [body] */
async function exchange(target, body) {
  const token = sessionStorage.getItem(TOKEN_KEY);
  const headers = new Headers(body && { "Content-Type": "application/json" });
  // A header is bytes, and a secret is UTF-8.
  if (token)
    headers.set("Authorization", `Bearer ${String.fromCharCode(...new TextEncoder().encode(token))}`);
  const doubt = body && "It may or may not have been done: look before you try again.";
  const response = await fetch(`api/v1/${target}`, {
    method: body ? "POST" : "GET",
    headers,
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(target === "status" ? STATUS_TIMEOUT_MS : TIMEOUT_MS),
  }).catch(() => {
    throw new Failure("the service cannot be reached", doubt);
  });
  const reply = await response.json().catch(() => null);
  if (response.ok && reply) return reply;
  const { status } = response;
  const failure = reply?.error?.message
    ? new Failure(
        reply.error.message,
        reply.error.hint,
        status,
        1000 * Number(response.headers.get("Retry-After")),
      )
    : new Failure(
        `the reply, of status ${status}, is not from dredge; a proxy may have failed`,
        doubt,
        status,
      );
  // A token that was refused is never sent again: wrong ones shut an address out.
  if (status === 401 && token === sessionStorage.getItem(TOKEN_KEY)) {
    setToken(null);
    access.dispatchEvent(new CustomEvent("refused", { detail: token && failure }));
  }
  throw failure;
}

/** A reply with Retry-After means that nothing was done. @param {string} target @param {object} [body] */
async function insist(target, body) {
  for (let attempt = 1; ; attempt++) {
    try {
      return await exchange(target, body);
    } catch (error) {
      const waitMs = error instanceof Failure ? error.waitMs : 0;
      if (!waitMs || waitMs > RETRY_WAIT_MAX_MS || attempt === ATTEMPTS_MAX) throw error;
      await new Promise((resolve) => setTimeout(resolve, waitMs));
    }
  }
}

/**
 * The signal only drops a request that still waits. The service would go on with one that was sent.
 * @param {string} path @param {Query} query @param {AbortSignal} [signal] @returns {Promise<any>}
 */
export function get(path, query = {}, signal = undefined) {
  return laneOf(path).run(() => {
    signal?.throwIfAborted();
    return insist(path + queryText(query));
  });
}

/** @param {string} path @param {object} body @returns {Promise<any>} */
export const post = (path, body) => insist(path, body);

/** @param {string} id */
export const tablePath = (id) => `tables/${encodeURIComponent(id)}`;

/**
 * Runs and plans know a table by its name and location. This finds its id, if the service looks after it.
 * @param {{table: string, location: string}} record @param {AbortSignal} signal
 */
export async function findTable({ table, location }, signal) {
  const bare = (/** @type {string | null} */ place) => place?.replace(/^(file:(\/\/)?|s3[an]?:)|\/$/g, "");
  /** @type {Tables} */
  const { tables } = await get("tables", { match: table }, signal);
  const namesakes = tables.filter((each) => each.name === table || bare(each.location) === bare(location));
  const found = namesakes.find((each) => bare(each.location) === bare(location) || each.id === table);
  if (found) return found.id;
  // A link on the way to a local table makes two spellings of its location. Its runs have the resolved one.
  for (const { id } of namesakes.filter((each) => each.location)) {
    /** @type {Runs} */
    const { runs } = await get("runs", { table: id, limit: 1 }, signal);
    if (runs[0]?.location === location) return id;
  }
  const where = location === table ? "" : ` at ${location}`;
  throw new Failure(`the service does not look after ${table}${where}`, null, 404);
}

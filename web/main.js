// The frame around the pages: signing in, navigation, and what concerns the whole service.
import { access, setToken } from "./api.js";
import { pauseNotice, resumeButton } from "./controls.js";
import { toasts } from "./dialog.js";
import { h, patch, visible } from "./dom.js";
import { relative } from "./format.js";
import { listenToKeys, showKeys } from "./keyboard.js";
import { splitName } from "./links.js";
import { approvalsPage } from "./page_approvals.js";
import { fleetPage } from "./page_fleet.js";
import { planPage } from "./page_plan.js";
import { runPage } from "./page_run.js";
import { runsPage } from "./page_runs.js";
import { findPage, tablePage } from "./page_table.js";
import { tablesPage } from "./page_tables.js";
import { followStatus, statusFeed } from "./session.js";
import { themeButton } from "./theme.js";
import { detail, empty, failureNote, notice, pageHead, tag } from "./widgets.js";

/** @typedef {(place: Place) => Child} Page */
/** @type {{segment: string, title: string, list: Page, item?: Page}[]} */
const SECTIONS = [
  { segment: "", title: "Fleet", list: fleetPage },
  { segment: "tables", title: "Tables", list: tablesPage, item: tablePage },
  { segment: "runs", title: "Runs", list: runsPage, item: runPage },
  { segment: "approvals", title: "Approvals", list: approvalsPage, item: planPage },
];

let session = new AbortController();

const logo = () => [h("img", { src: "console/icon.svg", alt: "", width: 24, height: 24 }), "dredge"];

const missingPage = () => [pageHead("No such page", ""), empty(h("a", { href: "#/" }, "Go to the fleet"))];

function readAddress() {
  const [path, ...query] = location.hash.replace(/^#\/?/, "").split("?");
  const [segment, ...rest] = path.split("/");
  const address = { segment, id: "", query: new URLSearchParams(query.join("?")) };
  try {
    return { ...address, id: decodeURIComponent(rest.join("/")) };
  } catch {
    return { ...address, segment: path };
  }
}

/** @param {HTMLElement} main @param {HTMLElement} nav @param {AbortSignal} signal */
function showPage(main, nav, signal) {
  const { segment, id, query } = readAddress();
  const section = SECTIONS.find((each) => each.segment === segment);
  const page = segment === "find" ? findPage : ((id ? section?.item : section?.list) ?? missingPage);
  document.title = visible([splitName(id)[1], section?.title, "dredge"].filter(Boolean).join(" · "));
  patch(
    nav,
    SECTIONS.map((each) =>
      h("a", { href: `#/${each.segment}`, "aria-current": each === section && "page" }, each.title),
    ),
  );
  main.replaceChildren(h("div", { class: "page" }, page({ id, query, signal })));
  scrollTo(0, 0);
}

function banners() {
  const { data: status, error } = statusFeed;
  if (!status) return error && failureNote(error, () => statusFeed.refresh());
  const problem = (/** @type {string} */ title, /** @type {string[]} */ lines) =>
    lines.length > 0 && notice("bad", [h("strong", {}, title), lines.map((line) => detail(line))]);
  return [
    error &&
      problem(`What you see may be out of date: the last answer came ${relative(status.now_ms)}`, [
        error.message,
      ]),
    !status.ready &&
      notice("warn", "The service is not ready: it is starting or stopping, or cannot write its state."),
    status.reload_failure &&
      problem("The configuration on disk is not the one in force", [status.reload_failure]),
    problem("Some tables could not be searched for", status.discovery_problems),
    status.load.outages > 0 &&
      notice("bad", "A store or catalog is out of reach. Its tables wait until it passes a probe."),
    status.pauses.map((pause) => pauseNotice(pause, resumeButton(pause, status))),
  ];
}

function identity() {
  const status = statusFeed.data;
  if (!status?.caller) return null;
  return [
    h("span", { class: "caller" }, status.caller),
    tag(status.role),
    h("button", { class: "quiet", click: () => signIn(null) }, "Sign out"),
  ];
}

function restart() {
  session.abort();
  session = new AbortController();
  return session.signal;
}

/** @param {Error | null} failure */
function signIn(failure) {
  restart();
  setToken(null);
  const secret = h("input", { type: "password", required: true, autocomplete: "current-password" });
  const submit = (/** @type {Event} */ event) => {
    event.preventDefault();
    setToken(secret.value.trim());
    start();
  };
  const form = h(
    "form",
    { class: "card", submit },
    h("h1", { class: "brand" }, logo()),
    h("p", { class: "faint" }, "Sign in with a secret from the tokens in the service's configuration."),
    h("label", {}, "Token", secret),
    failure && failureNote(new Error(failure.message)),
    h("button", { class: "primary" }, "Sign in"),
  );
  document.title = "Sign in · dredge";
  document.body.replaceChildren(h("main", { class: "sign-in" }, form));
  secret.focus();
}

/** Pages wait for the first status, so that a wrong token is sent once and the role is known. */
function start() {
  const signal = restart();
  const nav = h("nav", { "aria-label": "Main" });
  const [who, alerts] = [h("div", { class: "row" }), h("div", { class: "banners" })];
  const main = h("main", { tabindex: -1 });
  document.body.replaceChildren(
    h("button", { class: "skip", click: () => main.focus() }, "Skip to the content"),
    h(
      "header",
      { class: "top" },
      h("a", { class: "brand", href: "#/" }, logo()),
      nav,
      who,
      h("button", { class: "quiet help", title: "Keys", "aria-label": "Keys", click: showKeys }, "?"),
      themeButton,
    ),
    alerts,
    main,
    toasts,
  );

  let page = new AbortController();
  const turn = () => {
    if (!statusFeed.data) return;
    page.abort();
    page = new AbortController();
    for (const dialog of document.querySelectorAll("dialog")) dialog.close();
    showPage(main, nav, page.signal);
  };
  signal.addEventListener("abort", () => page.abort());
  addEventListener(
    "hashchange",
    () => {
      turn();
      main.focus({ preventScroll: true });
    },
    { signal },
  );
  listenToKeys(signal);
  followStatus(signal);
  statusFeed.watch(() => {
    patch(who, identity());
    patch(alerts, banners());
  });
  statusFeed.whenLoaded(turn);
}

access.addEventListener("refused", (event) => signIn(/** @type {CustomEvent} */ (event).detail));
start();

// Picks the view, asks the server for its data every second, and says when that data cannot be trusted.

import { alerts } from "./alerts.js";
import { $, fill } from "./dom.js";
import { onSubmit, post } from "./forms.js";
import { shop } from "./shop.js";
import { tool } from "./tool.js";
import { icon, moment } from "./words.js";

const ASK_EVERY_MS = 1000;
const OFFLINE_AFTER_MS = 6000;
const VIEWS = { shop, tool, alerts };
const LINKS = {
  live: ["Live"],
  connecting: ["Connecting"],
  behind: ["Behind"],
  catching_up: ["Catching up", "Still reading the shop's history. What is shown may be out of date."],
  no_broker: ["No broker", "The Kafka broker does not answer. What is shown may be out of date, and nothing can be entered."],
  offline: ["Offline", "The wearflow server does not answer."],
};

let place; // the view, and the tool's name
let data; // the last answer for this place
let heardMs = Date.now();
let failed = false;
let locked = false;
let turn = 0;
let timer;

function draw() {
  const waitedMs = Date.now() - heardMs;
  const offline = failed || waitedMs > OFFLINE_AFTER_MS;
  for (const main of document.querySelectorAll("main")) main.hidden = main.id !== (locked ? "login" : data && place.view);

  const link = offline ? "offline" : data?.behind ? "behind" : (data?.link ?? "connecting");
  const [label, trouble] = LINKS[link];
  const state = link === "live" ? "ok" : "unknown";
  Object.assign($("#link"), { hidden: locked }).dataset.state = state;
  fill($("#link"), icon(state), label);
  const troubles = [
    trouble,
    offline && data && `This is the shop as it was at ${moment(data.now_s)}.`,
    !offline && data?.behind && `New cuts of ${data.behind === 1 ? "1 tool" : `${data.behind} tools`} are not counted yet: the life flow is stopped or behind.`,
    data?.overfull && "There are more tools than the dashboard holds, so the longest silent are left out. Retire those that are gone.",
  ].filter(Boolean);
  $("#trouble").hidden = !troubles.length;
  fill($("#trouble"), troubles.join(" "));
  $("#sign-out").hidden = !data?.signed_in;
  if (!data) return;
  fill($("#banner"), data.banner);
  // The server's clock, since a wall screen's own may be wrong.
  VIEWS[place.view].show(data, { name: place.name, offline, now_s: data.now_s + waitedMs / 1000 });
}

async function refresh() {
  const mine = ++turn;
  clearTimeout(timer);
  const answer = await fetch(VIEWS[place.view].source(place.name), { signal: AbortSignal.timeout(OFFLINE_AFTER_MS) })
    .then(async (response) => ({ status: response.status, body: await response.json() }))
    .catch(() => ({}));
  if (mine !== turn) return;
  timer = setTimeout(refresh, ASK_EVERY_MS);
  failed = answer.status !== 200 && answer.status !== 401;
  if (!failed) {
    locked = answer.status === 401;
    data = locked ? undefined : answer.body;
    heardMs = Date.now();
  }
  draw();
}

function redraw() {
  draw();
  refresh();
}

const scrolled = {};

async function navigate() {
  if (place?.view === "shop") scrolled.shop = scrollY;
  const [path, query] = location.hash.slice(2).split("?");
  place = { view: Object.hasOwn(VIEWS, path) ? path : "shop", name: new URLSearchParams(query).get("name") ?? "" };
  document.title = `${place.name || (place.view === "shop" ? "Shop" : "Alerts")} · wearflow`;
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.dataset.view === place.view ? "page" : null;
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  data = undefined;
  await refresh();
  scrollTo(0, scrolled[place.view] ?? 0);
}

for (const view of Object.values(VIEWS)) view.start(redraw);
onSubmit($("#login form"), (fields) => post("api/login", fields).then(refresh));
$("#sign-out").addEventListener("click", () => post("api/logout", {}).finally(refresh));
history.scrollRestoration = "manual";
addEventListener("hashchange", navigate);
addEventListener("resize", draw);
document.addEventListener("visibilitychange", redraw); // a tablet that wakes must not show an old OK
navigate();

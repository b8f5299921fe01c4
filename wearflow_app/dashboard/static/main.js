// Picks the view, and asks the server for its data every second.

import { alerts } from "./alerts.js";
import { $ } from "./dom.js";
import { due } from "./due.js";
import { onSubmit, post } from "./forms.js";
import { showHeader } from "./header.js";
import { machine } from "./machine.js";
import { savings } from "./savings.js";
import { fetchView } from "./server.js";
import { shop } from "./shop.js";
import { tool } from "./tool.js";
import { types } from "./types.js";

const ASK_EVERY_MS = 1000;
const OFFLINE_AFTER_MS = 6000;
const SIGNED_OUT_S = 400 * 86_400; // the most that browsers allow; it must outlast the session
const VIEWS = { shop, machine, tool, due, alerts, types, savings };

let place; // the view, the tool's or machine's name, and the alert that was chosen
let data; // the last answer for this place
let heardMs = Date.now();
let failed = false;
let locked = false;
let signOutCookie;
let turn = 0;
let timer;

function draw() {
  const waitedMs = Date.now() - heardMs;
  const offline = failed || waitedMs > OFFLINE_AFTER_MS;
  for (const main of document.querySelectorAll("main")) main.hidden = main.id !== (locked ? "login" : data && place.view);
  // The server's clock, since a wall screen's own may be wrong.
  const context = { name: place.name, offline, locked, now_s: data?.now_s + waitedMs / 1000 };
  showHeader(data, context);
  $("#sign-out").hidden = locked || !signOutCookie;
  if (data) VIEWS[place.view].show(data, context);
}

async function refresh() {
  const mine = ++turn;
  clearTimeout(timer);
  const answer = await fetchView(`api/${place.view}`, VIEWS[place.view].query(place), OFFLINE_AFTER_MS);
  if (mine !== turn) return;
  timer = setTimeout(refresh, ASK_EVERY_MS);
  failed = answer.status !== 200 && answer.status !== 401;
  if (!failed) {
    locked = answer.status === 401;
    data = locked ? undefined : answer.body;
    signOutCookie = data?.sign_out_cookie;
    heardMs = Date.now();
  }
  draw();
}

function redraw() {
  draw();
  refresh();
}

/** It needs no answer: the server ends the session at the first request that carries this cookie. */
function signOut() {
  document.cookie = `${signOutCookie}=1; path=/; max-age=${SIGNED_OUT_S}; samesite=strict`;
  [locked, data] = [true, undefined];
  redraw();
}

const scrolled = {};

async function navigate() {
  if (place?.view === "shop") scrolled.shop = scrollY;
  const [path, query] = location.hash.slice(2).split("?");
  const given = new URLSearchParams(query);
  place = { view: Object.hasOwn(VIEWS, path) ? path : "shop", name: given.get("name") ?? "", alert: given.get("alert") ?? "" };
  const view = VIEWS[place.view];
  view.open?.(Object.fromEntries(given));
  document.title = `${place.name || view.title} · wearflow`;
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.dataset.view === (view.tab ?? place.view) ? "page" : null;
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  data = undefined;
  await refresh();
  scrollTo(0, scrolled[place.view] ?? 0);
}

for (const view of Object.values(VIEWS)) view.start?.(redraw);
onSubmit($("#login form"), (fields) => post("api/login", fields).then(refresh));
$("#sign-out").addEventListener("click", signOut);
history.scrollRestoration = "manual";
addEventListener("hashchange", navigate);
addEventListener("resize", draw);
document.addEventListener("visibilitychange", redraw); // a tablet that wakes must not show an old OK
navigate();

// The whole shop: how many tools are in each state, and a card for each machine.

import { showAlerts } from "./alerts.js";
import { cardAt, drawCard } from "./card.js";
import { $, fill, h, sync } from "./dom.js";
import { showEntries } from "./entries.js";
import { ask, offer } from "./forms.js";
import { STATES, badge, count } from "./words.js";

const USUAL_WAIT_S = 5; // an entry that is counted sooner would only make the page jump

let only = "";
let pages = 1;

function drawCount(button, { state, number, pressed }) {
  Object.assign(button.dataset, { state, count: number });
  button.setAttribute("aria-pressed", pressed);
  fill(button, badge(state), h("b", String(number)));
}

export const shop = {
  title: "Shop",
  open({ search }) {
    if (search) [$("#search").value, only] = [search, ""];
  },
  query: () => ({ search: $("#search").value, state: only, pages }),

  show(data, context) {
    const counts = { ...data.counts };
    if (context.offline) Object.assign(counts, { unknown: counts.unknown + counts.ok, ok: 0 });
    const tiles = Object.keys(STATES).map((state) => ({ state, number: counts[state], pressed: state === only }));
    sync($("#counts"), tiles, "button", (tile) => tile.state, drawCount);

    sync($("#tools"), data.machines.map((card) => cardAt(card, context)), "section.machine", (card) => card.machine, drawCard);

    fill($("#shown"), count(data.tools, "tool"), only ? `, only ${STATES[only][0]}` : ", bad news first");
    $("#more-tools").hidden = !data.more;
    $("#no-tools").hidden = data.machines.length > 0;
    fill($("#no-tools"), only || $("#search").value.trim() ? "No tool matches." : "No tools yet. Each appears with its first cut, photo or mounting.");
    const stuck = data.troubles.some((trouble) => trouble.part === "life");
    const waiting = data.waiting.filter((entry) => stuck || Math.abs(context.now_s - entry.entered_s) > USUAL_WAIT_S);
    $("#waiting").hidden = !waiting.length;
    showEntries($("#waiting ul"), waiting.map((entry) => ({ ...entry, named: true })));
    showAlerts($("#open-alerts"), data.alerts, context);
    offer(data.choices);
  },

  start(refresh) {
    const turnTo = (number) => ((pages = number), refresh());
    $("#search").addEventListener("input", () => turnTo(1));
    $("#more-tools").addEventListener("click", () => turnTo(pages + 1));
    $("#mount-new").addEventListener("click", () => ask("mounted", {}));
    $("#counts").addEventListener("click", ({ target }) => {
      const state = target.closest("button")?.dataset.state;
      if (!state) return;
      only = state === only ? "" : state;
      turnTo(1);
    });
  },
};

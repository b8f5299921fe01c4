// One machine with all its tools by pocket, for the screen beside it.

import { showAlerts } from "./alerts.js";
import { cardAt, drawCard } from "./card.js";
import { $, fill, h, sync } from "./dom.js";
import { ask, offer } from "./forms.js";
import { count } from "./words.js";

let pages = 1;
let shown;

export const machine = {
  title: "Machine",
  tab: "shop",
  query: ({ name }) => ({ name, pages }),

  show(data, context) {
    shown = data.machine;
    for (const part of document.querySelectorAll("#machine > :not(.empty)")) part.hidden = !shown;
    $("#machine > .empty").hidden = Boolean(shown);
    if (!shown) return fill($("#machine > .empty"), "There is no machine ", h("bdi", context.name), ".");
    fill($("#machine-tools"), `${count(shown.tools, "tool")}, by pocket`);
    sync($("#machine-card"), [cardAt(shown, context)], "section.machine", (card) => card.machine, drawCard);
    $("#more-pockets").hidden = !data.more;
    showAlerts($("#machine-alerts"), data.alerts, context);
    offer(data.choices);
  },

  start(refresh) {
    $("#more-pockets").addEventListener("click", () => ((pages += 1), refresh()));
    $("#mount-here").addEventListener("click", () => ask("mounted", { machine: shown.machine }));
  },
};

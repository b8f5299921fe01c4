// What an operator tells the flows: a reading, a mounting, a retirement, an age, an answer to an alert, and undoing one.

import { $, fill, sync } from "./dom.js";

/** Throws an error whose message is for the operator. */
export async function post(path, body) {
  const request = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(path, { ...request, signal: AbortSignal.timeout(45_000) }).catch(() => null);
  if (response?.ok) return response.json().catch(() => null);
  const answer = await response?.json().catch(() => null);
  const error = new Error(answer?.error ?? "The server did not answer, so this may not have been saved.");
  throw Object.assign(error, { doubt: answer?.doubt });
}

/** Calls `act` with the fields once at a time, and shows what it throws. */
export function onSubmit(form, act) {
  form.onsubmit = async (event) => {
    event.preventDefault();
    const button = $("button:not([type])", form);
    const label = button.textContent;
    Object.assign(button, { disabled: true, textContent: "Sending…" });
    fill($(".error", form));
    try {
      await act(Object.fromEntries(new FormData(form)));
      form.reset();
    } catch (error) {
      fill($(".error", form), error.message);
    }
    Object.assign(button, { disabled: false, textContent: label });
  };
}

/** A number field would drop a decimal comma in some languages, and read 13,5 as 135. */
function micrometres(text) {
  const number = Number(text.replace(",", "."));
  if (/^0[.,]\d*[1-9]/.test(text)) throw new Error(`Enter µm, not mm: ${text} mm is ${Math.round(1000 * number)} µm.`);
  if (!/^\d+([.,]\d{1,2})?$/.test(text) || number > 10_000) throw new Error("Enter µm, from 0 to 10000, such as 135 or 135.5.");
  return number;
}

function age({ amount, unit }) {
  const number = unit === "minutes" ? /^\d+([.,]\d{1,2})?$/ : /^\d+$/;
  if (!number.test(amount.trim())) throw new Error(`Enter the ${unit} as a plain number, such as 40.`);
  return { [`used_${unit}`]: Number(amount.replace(",", ".")) };
}

const KINDS = {
  reading: {
    fields: (typed) => ({
      vb_um: micrometres(typed.vb_um.trim()),
      error_um: micrometres(typed.error_um.trim()),
      cut: typed.cut ? Number(typed.cut) : null,
    }),
    said: (event) => `Sent a reading of ${event.vb_um} µm for ${event.tool}.`,
  },
  mounted: {
    fields: (typed, known) => ({
      tool: known.tool ?? typed.tool.trim(),
      machine: typed.machine.trim(),
      tool_type: typed.tool_type.trim() || null,
      time: typed.time ? new Date(typed.time).toISOString() : null,
    }),
    said: (event) => `Sent: ${event.tool} is in ${event.machine}${event.replaces ? `, in place of ${event.replaces}` : ""}.`,
  },
  retired: { fields: (typed) => ({ reason: typed.reason || null }), said: (event) => `Sent: ${event.tool} is retired.` },
  age: { fields: age, said: (event) => `Sent the age of ${event.tool}.` },
  confirm: { said: (event) => `Sent: the measurement of ${event.tool} is right.` },
  acknowledge: { said: (event) => `Sent: an alert of ${event.tool} is acknowledged.` },
  false_alert: { said: (event) => `Sent: an alert of ${event.tool} is false.` },
  relearn: {
    fields: (typed) => ({ operation: typed.operation || null }),
    said: (event) => `Sent: ${event.tool} learns ${event.operation ? `operation ${event.operation}` : "every operation"} again.`,
  },
  undo: { said: (event) => `Sent: an entry of ${event.tool} is undone.` },
};

/** What the mounting form suggests. */
export function offer({ machines, types }) {
  for (const [list, names] of [["#machine-names", machines], ["#type-names", types]]) {
    sync($(list), names, "option", String, (option, name) => (option.value = name));
  }
}

let toastTimer;

function toast(words, failed = false) {
  fill($("#toast"), words);
  $("#toast").classList.toggle("failed", failed);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => fill($("#toast")), failed ? 20_000 : 6000);
}

/** For an entry that needs no question. */
export async function send(kind, { tool, entry }, button) {
  button.disabled = true;
  try {
    await post("api/events", { kind, tool, entry });
    toast(KINDS[kind].said({ tool }));
  } catch (error) {
    toast(`${tool}: ${error.message}`, true);
  }
  button.disabled = false;
}

/** `known` has the tool, and for an undo, a confirmation or an alert its `entry` and `words` for it. */
export function ask(kind, known) {
  const dialog = $(`#${kind}-dialog`);
  const form = $("form", dialog);
  form.reset();
  fill($(".error", form));
  if (kind === "mounted") {
    for (const name of ["tool", "machine", "tool_type"]) form.elements[name].value = known[name] ?? "";
    form.elements.tool.readOnly = Boolean(known.tool);
  } else fill($("bdi", form), known.tool);
  if (kind === "retired") {
    const retired = known.state === "retired"; // a control gives no reason, so a person may add it
    for (const part of form.querySelectorAll("[data-retired]")) part.hidden = part.dataset.retired !== String(retired);
    fill($(".danger", form), retired ? "Save reason" : "Retire tool");
  }
  if (known.words) fill($(".entry-words", form), known.words);
  // Being sure holds only for what was doubted, so any change takes it back.
  const sure = $(".sure", form);
  function askIfSure(doubted) {
    if (sure) Object.assign(sure, { hidden: !doubted }).control.checked = false;
  }
  form.oninput = ({ target }) => target === sure?.control || askIfSure(false);
  askIfSure(false);
  $("[type=button]", form).onclick = () => dialog.close();
  onSubmit(form, async (typed) => {
    let event = { kind, tool: known.tool, entry: known.entry, ...KINDS[kind].fields?.(typed, known) };
    // What is on its way cannot be cancelled. A browser may close the dialog anyway, so a failure outlives it.
    const wait = (waiting) => {
      $("[type=button]", form).disabled = waiting;
      dialog.oncancel = () => !waiting;
    };
    wait(true);
    try {
      event = (await post("api/events", { ...event, sure: "sure" in typed })) ?? event;
    } catch (error) {
      askIfSure(error.doubt);
      if (!dialog.open) toast(`${event.tool}: ${error.message}`, true);
      throw error;
    } finally {
      wait(false);
    }
    dialog.close();
    toast(KINDS[kind].said(event));
  });
  dialog.showModal();
}

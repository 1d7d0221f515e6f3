// Moving between the views, and the line at the top.

import { $, number, say, trouble, write } from "./dom.js";
import { edit } from "./editor.js";
import { flush } from "./outbox.js";
import { keepFilled } from "./queue.js";
import { events, state } from "./server.js";
import { refreshers } from "./views.js";

const buttons = document.querySelectorAll("[data-view]");
let view = "label";

async function refresh() {
  try {
    await refreshers[view]?.();
  } catch {
    // The queue makes the same call every few seconds, and reports a lost connection.
  }
}

function show(name) {
  view = name;
  for (const button of buttons) {
    button.ariaCurrent = String(button.dataset.view === name);
    $(button.dataset.view).hidden = button.dataset.view !== name;
  }
  say("");
  $(name === "search" ? "query" : name).focus({ preventScroll: true });
  scrollTo(0, 0);
  refresh();
}

function leaveFor(name) {
  edit(null);
  show(name);
}

for (const button of buttons) button.onclick = () => leaveFor(button.dataset.view);
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape" && view !== "label" && !event.defaultPrevented) leaveFor("label");
});
events.addEventListener("edit", ({ detail: { row, view: from, done } }) => {
  show("label");
  edit(row, from, (isAnswered) => {
    if (isAnswered) done(row);
    leaveFor(from);
  });
});
events.addEventListener("state", () => state.aspects.length || show("aspects"), { once: true });
events.addEventListener("state", () => {
  document.title = `${state.title} · labelcurve`;
  write("title", state.title);
  write("count", `${state.who} · In all, ${number(state.answered)} of ${number(state.texts)} distinct texts are done ·`);
  const [problem] = state.problems;
  trouble("model", problem && `The model has a problem, but answers are still saved. ${problem}`);
});
events.addEventListener("saved", refresh);
setInterval(refresh, 1500);

show("label");
flush();
keepFilled();

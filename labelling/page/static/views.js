// The views around the editor. Each exports what it does when it is shown or refreshed.

import { $, draw, make, number, pause, say, write } from "./dom.js";
import { inWords } from "./editor.js";
import { unsentKeys } from "./outbox.js";
import { call, events, state, tab } from "./server.js";

const PATIENCE = 120; // seconds, for what reads the whole corpus
const line = (text, className = "") => make("span", { dir: "auto", className }, text);
const item = (onclick, ...lines) => make("li", {}, make("button", { onclick }, ...lines));

function list(view, rows, note, done = () => {}) {
  const open = (row) => events.dispatchEvent(new CustomEvent("edit", { detail: { row, view, done } }));
  draw(`${view}-rows`, rows.map((row) => [row, note(row)]), () =>
    rows.map((row) => item(() => open(row), line(row.text.slice(0, 400)), line(note(row), "quiet"))));
}

async function job(name) {
  let found = await call(`jobs/${name}`, {});
  while (found.running) found = await pause(0.5).then(() => call(`jobs/${name}`));
  if (found.problem) throw new Error(found.problem);
  return found;
}

let hits = [];
function showHits() {
  list("search", hits, () => "", (row) => ((hits = hits.filter(({ key }) => key !== row.key)), showHits()));
}
$("search-form").onsubmit = async (event) => {
  event.preventDefault();
  write("search-note", "Searching…");
  try {
    const query = { tab, text: $("query").value, by: event.submitter.value };
    hits = (await call("search", query, PATIENCE)).rows;
    write("search-note", hits.length ? "Choose a text to label it." : "No free text was found. Try fewer words, or by meaning.");
    showHits();
  } catch (error) {
    write("search-note", error.message);
  }
};

let pages = 1;
async function history() {
  const [rows, text] = [[], $("history-filter").value];
  let found;
  for (let page = 0; page < pages; page++) {
    found = await call(`history?${new URLSearchParams({ text, start: rows.length })}`);
    rows.push(...found.rows);
  }
  if (text !== $("history-filter").value) return;
  write("history-note", found.total ? `Answers: ${number(found.total)}. Choose one to correct it.` : "No answers were found. They appear here as you label.");
  list("history", rows, (row) => inWords(row.labels, row.opinions));
  $("older").hidden = rows.length >= found.total;
}
$("history-filter").oninput = () => ((pages = 1), history());
$("older").onclick = () => (pages++, history());

async function review() {
  const { rows, total, ready } = await call("review");
  const some = `To look at again: ${number(total)}. Your answer overrules all earlier ones.`;
  write("review-note", !ready ? "Checking the labels…" : total ? some : "Nothing is in doubt. Go on labelling.");
  list("review", rows.filter((row) => !unsentKeys().includes(row.key)), (row) => row.why);
}

async function change(changes, done) {
  try {
    await call("aspects", { changes });
    say(done);
    return true;
  } catch (error) {
    say(error.message);
  }
}

function aspectForm({ id, name, description }) {
  const inputs = [name, description ?? ""].map((value) => make("input", { value, dir: "auto" }));
  const onsubmit = (event) => {
    event.preventDefault();
    change([{ id, name: inputs[0].value, description: inputs[1].value }], `Changed ${name}.`);
  };
  return make("form", { className: "row", ariaLabel: name, onsubmit },
    make("label", {}, "Name", inputs[0]), make("label", {}, "What it covers", inputs[1]), make("button", {}, "Change"));
}

function aspects() {
  write("aspects-note", state.aspects.length
    ? "A new aspect is unknown for the texts that were labelled before it. Renaming changes no label."
    : "Begin by naming what the texts can be about, such as price, battery. Then go to Label.");
  // Only when there are others, so that a change does not take the focus from its form.
  draw("aspect-forms", state.aspects.map(({ id }) => id), () => state.aspects.map(aspectForm));
}
$("add-form").onsubmit = async (event) => {
  event.preventDefault();
  const typed = $("new-names").value;
  const names = typed.split(typed.includes(";") ? ";" : ",").map((name) => name.trim()).filter(Boolean);
  if (await change(names.map((name) => ({ name })), `Added ${names.join(", ")}.`)) $("new-names").value = "";
  aspects();
};
$("propose").onclick = async () => {
  write("proposals-note", "Reading a sample of the texts…");
  try {
    const { proposals } = await job("proposals");
    write("proposals-note", proposals.length ? "Choose those that you want. You can rename them below." : "No further theme was found.");
    $("proposals").replaceChildren(...proposals.map(({ name, words, share, examples }) =>
      item(async ({ currentTarget }) => {
        if (!(await change([{ name, words }], `Added ${name}.`))) return;
        const own = currentTarget.parentNode;
        (own.nextSibling?.firstChild ?? $("propose")).focus();
        own.remove();
        aspects();
      }, line(`${name}, about ${Math.round(100 * share)}%: ${words.join(", ")}`), line(examples[0].slice(0, 200), "quiet"))));
  } catch (error) {
    write("proposals-note", error.message);
  }
};

async function progress() {
  const found = await call("progress");
  const sentences = [`Texts with labels: ${number(found.labelled)} of ${number(state.texts)}.`, ...found.sentences];
  const told = found.sentences.length ? sentences : ["The figures follow once the first model is ready."];
  draw("sentences", told, () => told.map((sentence) => make("p", {}, sentence)));
  draw("counts", found.aspects, () => found.aspects.map((own) =>
    make("tr", {}, make("th", { scope: "row" }, make("bdi", {}, own.aspect)),
      ...[`${number(own.rows)} of ${number(own.of)}`, own.share ?? "–", own.alpha?.toFixed(2) ?? "–"].map((cell) => make("td", {}, cell)))));
  write("shares-note", state.embedded < state.texts
    ? `Shares and results follow once all texts are embedded: ${number(state.embedded)} of ${number(state.texts)} are.`
    : found.aspects.some((own) => own.share) ? "" : "Shares follow from about 50 labels on.");
}
for (const button of document.querySelectorAll("[data-job]")) {
  button.onclick = async () => {
    write("result", "Labelling every row. You can go on meanwhile, and the link appears here.");
    try {
      while (unsentKeys().length) await pause(0.2);
      const { link, name } = await job(button.dataset.job);
      const isPage = name.endsWith(".html");
      const how = isPage ? { target: "_blank" } : { download: name };
      $("result").replaceChildren(make("a", { href: link, ...how }, `${isPage ? "Open" : "Download"} ${name}`));
    } catch (error) {
      write("result", error.message);
    }
  };
}

export const refreshers = { history, review, aspects, progress };

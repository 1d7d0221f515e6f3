// The view in which one text is labelled.

import { $, draw, make, say, write } from "./dom.js";
import { setUpFinder } from "./finder.js";
import { send } from "./outbox.js";
import { queue, topUp } from "./queue.js";
import { events, state } from "./server.js";

const DIGITS = "1234567890";
const ALL_SHOWN = 30; // of more aspects, only those with a key and the chosen ones
const SENTIMENTS = { p: "positive", n: "negative", u: "neutral", m: "mixed" };
const answered = []; // for undo
let detour = null; // a row from another view, and how to go back there
let shown = null;

const current = () => detour?.row ?? queue[0];
const nameOf = (id) => state.aspects.find((aspect) => aspect.id === id)?.name;
// By aspect, in the order in which they were chosen: the sentiment, if any.
const chosenIn = (row) => (row.chosen ??= new Map((row.labels ?? []).map((id) => [id, row.opinions[id]])));
const guessOf = (row) => (row.guess?.every(nameOf) ? row.guess : null);

export function inWords(labels, opinions = {}) {
  const names = labels?.filter(nameOf).map((id) => nameOf(id) + (opinions[id] ? `: ${opinions[id]}` : ""));
  return names ? names.join("; ") || "none" : "skipped";
}

export function edit(row, found_by, back) {
  detour = row && { row: { ...row }, found_by, back };
  render();
}

function choose(id) {
  const chosen = chosenIn(current());
  if (chosen.delete(id)) return say(`Removed ${nameOf(id)}.`), render();
  if (state.single) chosen.clear();
  chosen.set(id, undefined);
  if (state.single && !state.opinions) return save();
  say(`Chose ${nameOf(id)}.`);
  render();
}

function feel(sentiment) {
  const chosen = chosenIn(current());
  const id = [...chosen.keys()].at(-1);
  if (id === undefined) return say("Choose an aspect first, and then its sentiment.");
  chosen.set(id, chosen.get(id) === sentiment ? undefined : sentiment);
  if (state.single) return save();
  say(`${nameOf(id)}: ${chosen.get(id) ?? "no sentiment"}.`);
  render();
}

function save() {
  const chosen = [...chosenIn(current())].filter(([id]) => nameOf(id));
  if (!chosen.length) return say("Choose an aspect, or press X if the text has none.");
  answer(chosen.map(([id]) => id), Object.fromEntries(chosen.filter(([, felt]) => felt)));
}

function accept() {
  const row = current();
  if (!guessOf(row)) return say("There is no guess for this text.");
  if (!state.opinions || !row.guess.length) return answer(row.guess);
  row.chosen = new Map(row.guess.map((id) => [id, undefined]));
  say("Chose the guess. Give its sentiment, and save.");
  render();
}

function answer(labels, opinions = {}) {
  const row = current();
  const asked = state.aspects.map((aspect) => aspect.id);
  const id = send({ key: row.key, found_by: detour?.found_by ?? "queue", labels, opinions, asked });
  if (detour) detour.back(true);
  else answered.push({ id, row: queue.shift() }), topUp();
  say(`Last answer: ${inWords(labels, opinions)}.`);
  render();
}

function undo() {
  if (detour || !answered.length) return say("Nothing to undo here. Earlier answers are under History.");
  const { id, row } = answered.pop();
  send({ key: row.key, undoes: id });
  if (state.single) row.chosen = new Map(); // where choosing also saves
  queue.unshift(row);
  say("Took the last answer back.");
  render();
}

function action(key) {
  if (key === "z") return undo;
  if (key === "Escape") return detour && (() => detour.back(false));
  // A skip would overrule the labels that are in doubt, where the person only means "not now".
  if (key === "s" && detour?.found_by === "review") return action("Escape");
  if (!current() || !state.aspects.length) return null;
  const aspect = key.length === 1 && state.aspects[DIGITS.indexOf(key)];
  if (aspect) return () => choose(aspect.id);
  if (key in SENTIMENTS) return () => feel(SENTIMENTS[key]);
  return { Enter: save, a: accept, x: () => answer([]), s: () => answer(null), "/": () => $("find").focus() }[key];
}

// By position where a layout has other signs there, as French has for digits and Arabic for letters.
function keyOf({ key, code }) {
  if (key === "/" || key.length > 1) return key;
  if (/^[a-z0-9]$/i.test(key)) return key.toLowerCase();
  return code.match(/^(?:Digit|Key)(.)$/)?.[1].toLowerCase() ?? (code === "Slash" ? "/" : key);
}

function emptyText() {
  if (!state.who) return "Loading the first text…";
  if (!state.aspects.length) return "There are no aspects yet. Name some under Aspects.";
  if (!state.exhausted) return "Fetching the next text…";
  return "Every text is answered, or is with a colleague or in a sheet. Look at Review, and export under Progress.";
}

export function render() {
  const row = state.aspects.length ? current() : null;
  $("editor").hidden = !row;
  $("empty").hidden = Boolean(row);
  for (const button of $("actions").children) {
    const { key } = button.dataset;
    button.hidden = key === "Escape" ? !detour : key === "z" ? Boolean(detour) || !(row || answered.length) : !row;
  }
  if (!row) return write("empty", emptyText());
  if (row !== shown) {
    for (const part of ["why", "before", "text", "after"]) write(part, row[part] ?? "");
    Object.assign($("text").dataset, { key: row.key, fittedOn: row.fitted_on });
    $("card").scrollTop = Math.max($("text").offsetTop - $("card").clientHeight / 3, 0);
    shown = row;
  }
  const guess = guessOf(row) && inWords(row.guess);
  draw("guess", guess, () =>
    guess ? [button("a", "A", "Accept the model's guess: ", make("bdi", {}, guess))] : []);
  const chosen = chosenIn(row);
  const listed = state.aspects.filter(
    (aspect, index) => state.aspects.length <= ALL_SHOWN || index < DIGITS.length || chosen.has(aspect.id));
  draw("choices", listed, () => listed.map(choice));
  listed.forEach((aspect, index) => {
    const own = $("choices").children[index];
    own.ariaPressed = String(chosen.has(aspect.id));
    own.lastChild.textContent = chosen.get(aspect.id) ? `: ${chosen.get(aspect.id)}` : "";
  });
}

function button(key, cap, ...content) {
  const made = make("button", {}, ...(cap ? [make("kbd", {}, cap), " "] : []), ...content);
  if (key) made.dataset.key = key;
  return made;
}

function choice(aspect, index) {
  const made = button(null, DIGITS[index], make("bdi", {}, aspect.name), make("span"));
  return Object.assign(made, { title: aspect.description ?? "", onclick: () => choose(aspect.id) });
}

setUpFinder(choose);
events.addEventListener("rows", render);
events.addEventListener("state", render);
$("label").addEventListener("click", (event) => {
  const pressed = event.target.closest("button");
  if (pressed?.dataset.key) action(pressed.dataset.key)?.();
  if (pressed && event.detail) $("label").focus({ preventScroll: true }); // so that Enter saves
});
document.addEventListener("keydown", (event) => {
  const { target, key } = event;
  if ($("label").hidden || event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
  if (target.matches("input") || (key === "Enter" && target.matches("button, a"))) return;
  const act = action(keyOf(event));
  if (!act) return;
  event.preventDefault();
  if (!event.repeat) act(); // a key that is held down must not answer unread texts
});

// Answers stay in the browser's storage until the server says that they are on disk.

import { afterDrawing, pause, trouble, write } from "./dom.js";
import { call, events, newId, state, tab, token } from "./server.js";

// An entry each, so that two tabs cannot overwrite each other's.
const PREFIX = `outbox ${token} `;
const unsent = Object.keys(localStorage)
  .filter((name) => name.startsWith(PREFIX))
  .map((name) => JSON.parse(localStorage.getItem(name)))
  .sort((a, b) => a.time - b.time);
let sending = false;

export const unsentKeys = () => unsent.map((reply) => reply.key);

export function send(content) {
  const time = Math.max(Date.now(), (unsent.at(-1)?.time ?? 0) + 1);
  const reply = { ...content, id: newId(), time };
  unsent.push(reply);
  try {
    localStorage.setItem(PREFIX + reply.id, JSON.stringify(reply));
  } catch {
    trouble("storage", "This browser's storage is full. Keep the tab open until it says Saved.");
  }
  flush();
  return reply.id;
}

export async function flush() {
  write("saved", unsent.length ? `Not yet saved: ${unsent.length}` : "Saved");
  if (sending || !unsent.length) return;
  sending = true;
  await afterDrawing();
  try {
    const replies = unsent.slice(0, 100);
    const { refused } = await call("answers", { tab, replies });
    unsent.splice(0, replies.length);
    for (const reply of replies) localStorage.removeItem(PREFIX + reply.id);
    const [why] = Object.values(refused);
    trouble("refused", why && `An answer was not saved. ${why}`);
    trouble("saving", "");
    events.dispatchEvent(new Event("saved"));
  } catch (error) {
    trouble("connection", "");
    trouble("saving", `${error.message} Your answers are kept in this browser, and will be sent.`);
    await pause(1);
  }
  sending = false;
  flush();
}

addEventListener("beforeunload", (event) => unsent.length && state.who && event.preventDefault());

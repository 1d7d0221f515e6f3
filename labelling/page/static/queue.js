// The row on screen and the next ones, so that a key press waits for nothing.

import { afterDrawing, pause, trouble } from "./dom.js";
import { unsentKeys } from "./outbox.js";
import { call, events, tab } from "./server.js";

const READY = 3; // with more, the model behind a row would be older
export const queue = [];
let wake = () => {};
let hurried = false;

export function topUp() {
  afterDrawing().then(() => ((hurried = true), wake()));
}

// Asking also tells the server that this tab still holds its rows.
export async function keepFilled() {
  for (;;) {
    hurried = false;
    try {
      const have = [...queue.map((row) => row.key), ...unsentKeys()];
      const { rows, gone, state } = await call("rows", { tab, have, want: Math.max(READY - queue.length, 0) });
      const lost = (row) => gone.includes(row.key) && !unsentKeys().includes(row.key);
      queue.push(...queue.splice(1).filter((row) => !lost(row)));
      const fresh = rows.filter((row) => !queue.some((own) => own.key === row.key));
      queue.push(...fresh.map((row) => ({ ...row, fitted_on: state.fitted_on })));
      trouble("connection", "");
    } catch (error) {
      if (!unsentKeys().length) trouble("connection", error.message);
      await pause(0.5);
    }
    events.dispatchEvent(new Event("rows"));
    const woken = new Promise((done) => (wake = done));
    if (!hurried) await Promise.race([woken, pause(queue.length < READY ? 0.3 : 2)]);
  }
}

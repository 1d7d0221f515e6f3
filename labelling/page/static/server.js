// Calls to the server, and what it last said about the project.

export const newId = () => crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);

// The token leaves the address bar, so that it is in no screenshot or bookmark.
export const token =
  location.hash.slice(1) || sessionStorage.getItem("token") || localStorage.getItem("token") || "";
for (const store of [sessionStorage, localStorage]) store.setItem("token", token);
history.replaceState(null, "", location.pathname);
addEventListener("hashchange", () => location.reload());

// A reloaded tab gets its rows back.
export const tab = (sessionStorage.tab ??= newId());
export const state = { aspects: [] };
export const events = new EventTarget();

export async function call(path, body, seconds = 15) {
  let response, answer;
  try {
    response = await fetch(`api/${path}`, {
      method: body ? "POST" : "GET",
      headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json" },
      body: body && JSON.stringify(body),
      signal: AbortSignal.timeout(1000 * seconds),
    });
    answer = await response.json();
  } catch {
    throw new Error("No connection. If labelcurve label has stopped, start it again.");
  }
  if (!response.ok) throw new Error(answer.problem);
  if (answer.state) {
    Object.assign(state, answer.state);
    events.dispatchEvent(new Event("state"));
  }
  return answer;
}

// Building the page. Strings always become text nodes, never markup.

export const $ = (id) => document.getElementById(id);

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

// Setting the same text again would make a screen reader repeat it.
export function write(id, text) {
  if ($(id).textContent !== text) $(id).textContent = text;
}

// Rebuilding an unchanged list would take the focus from it.
const drawn = new Map();
export function draw(id, content, children) {
  const now = JSON.stringify(content);
  if (drawn.get(id) !== now) $(id).replaceChildren(...children());
  drawn.set(id, now);
}

export const say = (text) => write("said", text);
export const number = (value) => value.toLocaleString("en");
export const pause = (seconds) => new Promise((done) => setTimeout(done, 1000 * seconds));

// Starting a request keeps the browser busy, so after a key press the next text is drawn first.
export const afterDrawing = () =>
  Promise.race([new Promise(requestAnimationFrame).then(() => pause(0.02)), pause(0.1)]);

const troubles = new Map();
export function trouble(topic, text) {
  troubles.set(topic, text);
  const texts = [...new Set(troubles.values())].filter(Boolean);
  draw("trouble", texts, () => texts.map((own) => make("p", {}, own)));
}

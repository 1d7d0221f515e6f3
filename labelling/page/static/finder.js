// Type-ahead among the aspects.

import { $, make } from "./dom.js";
import { state } from "./server.js";

const SHOWN = 8;
const plain = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").replace(/[_\s]+/g, " ").toLowerCase();

function matching(typed) {
  const rank = ({ name }) => (plain(name) === typed ? 0 : plain(name).startsWith(typed) ? 1 : 2);
  const fits = ({ name }) => typed.split(" ").every((word) => plain(name).includes(word));
  return typed ? state.aspects.filter(fits).sort((a, b) => rank(a) - rank(b)).slice(0, SHOWN) : [];
}

export function setUpFinder(choose) {
  const input = $("find");
  let found = [];
  let active = 0;

  function show() {
    const options = found.map((aspect, index) =>
      make("li", {
        id: `match-${index}`, role: "option", dir: "auto", ariaSelected: String(index === active),
        onmousedown: (event) => (event.preventDefault(), close(aspect)),
      }, aspect.name));
    const none = make("li", { role: "option", ariaDisabled: "true" }, "No such aspect. Add it under Aspects.");
    $("matches").replaceChildren(...(found.length ? options : [none]));
    $("matches").hidden = !input.value;
    input.ariaExpanded = String(Boolean(input.value));
    input.setAttribute("aria-activedescendant", found.length ? `match-${active}` : "");
  }

  function close(aspect) {
    $("label").focus({ preventScroll: true });
    if (aspect) choose(aspect.id);
  }

  input.oninput = () => ((found = matching(plain(input.value).trim())), (active = 0), show());
  input.onblur = () => ((input.value = ""), input.oninput());
  input.onkeydown = (event) => {
    const step = { ArrowDown: 1, ArrowUp: found.length - 1 }[event.key];
    if (event.isComposing) return;
    if (step && found.length) (active = (active + step) % found.length), show();
    else if (event.key === "Escape") close();
    else if (event.key === "Enter" && (found.length || !input.value)) close(found[active]);
    else return;
    event.preventDefault();
  };
}

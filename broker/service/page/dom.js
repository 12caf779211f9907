// Building elements. Strings only ever become text nodes, so a packet cannot bring markup.

export const byId = (id) => document.getElementById(id);

export const html = (tag, ...rest) => fill(document.createElement(tag), ...rest);

export const svg = (tag, ...rest) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), ...rest);

function fill(element, attributes = {}, ...children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") Object.assign(element.style, value);
    else if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value);
  }
  element.append(...children);
  return element;
}

/** A row of buttons, of which one is pressed. */
export function choices(container, names, chosen, choose) {
  const press = (name) => {
    for (const button of container.children) button.ariaPressed = button.value === name;
  };
  const button = (name) =>
    html("button", { value: name, onclick: () => (press(name), choose(name)) }, name);
  container.replaceChildren(...names.map(button));
  press(chosen);
}

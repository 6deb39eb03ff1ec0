// Builds elements. Children are nodes or text and never markup, so users' text stays text.

function populateElement(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return replaceContent(element, children);
}

export const h = (tag, attributes, ...children) => populateElement(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  populateElement(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export function replaceContent(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child !== false && child != null && child !== ""));
  return element;
}

export const badge = (state) => h("span", { class: `badge ${state}` }, state);

export const alertBox = (message) => h("p", { class: "alert", role: "alert" }, message);

export const card = (title, ...content) => h("section", { class: "card" }, title && h("h2", {}, title), content);

export const renderField = (label, input, hint) =>
  h("div", { class: "field" }, h("label", { for: input.id }, label), input, hint && h("p", { class: "hint" }, hint));

export const scroller = (label, ...content) =>
  h("div", { class: "scroll", tabindex: 0, role: "group", "aria-label": label }, content);

export const table = (label, head, rows) =>
  scroller(label, h("table", {},
    h("thead", {}, h("tr", {}, head.map((name) => h("th", { scope: "col" }, name)))),
    h("tbody", {}, rows.map((cells) => h("tr", {}, cells.map((cell) => h("td", {}, cell)))))));

// Help texts mark code with backticks.
export const renderHelpText = (text) => (text ?? "").split("`").map((part, i) => (i % 2 ? h("code", {}, part) : part));

// Runs `action` unless its button is busy, and shows any error in `container`.
export async function runAction(button, container, action) {
  if (button.ariaDisabled) return;
  button.ariaDisabled = "true"; // `disabled` would drop the keyboard focus
  replaceContent(container);
  try {
    await action();
  } catch (error) {
    replaceContent(container, alertBox(error.message));
  } finally {
    button.ariaDisabled = null;
  }
}

export const actionButton = (label, container, action, style = "") =>
  h("button", { type: "button", class: style, onclick: (event) => runAction(event.currentTarget, container, action) }, label);

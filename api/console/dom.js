// Everything reaches the page through these, as nodes and text, so that nothing a user wrote is
// ever parsed as markup.

export const byId = (id) => document.getElementById(id);

// Children that are false, null or undefined are left out.
export function html(name, attributes, ...children) {
  return fill(document.createElement(name), attributes, children);
}

export function svg(name, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", name), attributes, children);
}

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.filter((child) => child !== false && child != null));
  return element;
}

export const badge = (text, tone = "") => html("span", { class: `badge ${tone}` }, text);

// Says whose a figure is: "this node" or "cluster".
export const scope = (whose) => html("small", { class: "scope" }, whose);

// A user's text within a sentence of ours, whose direction it must not change.
export const quoted = (text) => html("span", {}, "“", html("bdi", {}, text), "”");

// Leaves equal content alone, so that polling neither clears a selection nor makes a screen
// reader repeat itself.
export function show(element, ...children) {
  const fresh = fill(element.cloneNode(false), {}, children);
  fresh.normalize();
  if (!fresh.isEqualNode(element)) element.replaceChildren(...fresh.childNodes);
}

export function onSubmit(form, handle) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    handle();
  });
}

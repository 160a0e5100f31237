// Text only ever enters the page as text nodes, so a name or a note cannot become markup.
export function el(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else if (value != null) node.setAttribute(name, value);
  }
  return fill(node, ...children);
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(2).filter(Boolean));
  return node;
}

export const byId = (id) => document.getElementById(id);
export const inputOf = (id) => /** @type {HTMLInputElement} */ (byId(id));
export const targetOf = (event) => /** @type {HTMLElement} */ (event.target);
export const onAnnounced = (source, name, listener) => source.addEventListener(name, (event) => listener(event.detail));
export const dataOf = (id) => JSON.parse(byId(id).textContent);
export const buttonFor = (key) => document.querySelector(`[data-key="${key}"]`);
export const soft = (...children) => el("span", { class: "soft" }, ...children);
export const chip = (said) => said && el("span", { class: `chip ${said.tone}` }, said.words);

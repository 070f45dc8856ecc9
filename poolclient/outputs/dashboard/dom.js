// Builds and updates the page. All text goes in as text nodes, never as markup.

export const byId = (id) => document.getElementById(id);

/** Makes an HTML element. Children that are null, false or "" are left out. */
export const element = (name, ...rest) => build(document.createElement(name), ...rest);

export const shape = (name, ...rest) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", name), ...rest);

/** Makes a line of small print, or nothing if there is no text. */
export const note = (text, tone = "") => text && element("small", { class: tone }, text);

function build(made, attributes = {}, ...children) {
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children.flat().filter(Boolean));
  return made;
}

/**
 * Gives an element new content, and changes only the nodes that differ.
 * So the focus, a selection and an open list all survive each second's update.
 */
export function fill(id, ...children) {
  patchChildren(byId(id), element("div", {}, ...children));
}

function patchChildren(present, wanted) {
  const children = [...wanted.childNodes];
  children.forEach((child, at) => {
    const old = present.childNodes[at];
    if (!old) present.append(child);
    else if (canBecome(old, child)) patch(old, child);
    else old.replaceWith(child);
  });
  while (present.childNodes.length > children.length) present.lastChild.remove();
}

/** A node with a `data-key` stands for one thing, such as a hold, and never becomes another. */
const canBecome = (old, child) =>
  old.nodeName === child.nodeName && old.dataset?.key === child.dataset?.key;

function patch(present, wanted) {
  if (present.isEqualNode(wanted)) return;
  if (present instanceof Text) {
    present.data = wanted.data;
    return;
  }
  for (const name of present.getAttributeNames()) {
    if (!wanted.hasAttribute(name)) present.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) present.setAttribute(name, value);
  patchChildren(present, wanted);
}

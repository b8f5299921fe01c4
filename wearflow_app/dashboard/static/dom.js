// Builds the page from nodes, never from markup, so that users' text stays text.

export const $ = (selector, within = document) => within.querySelector(selector);

/** `h("span.soft", "text")`. Children that are null or false are left out. */
export function h(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  element.append(...children.filter((child) => child != null && child !== false));
  return element;
}

/** Leaves the element alone if it shows this already, which keeps a selection and spares a screen reader. */
export function fill(element, ...children) {
  const fresh = h("div", ...children).childNodes;
  const same = fresh.length === element.childNodes.length && [...fresh].every((node, n) => node.isEqualNode(element.childNodes[n]));
  if (!same) element.replaceChildren(...fresh);
}

const lists = new WeakMap();

/** Keeps one element for each key, and draws it again only when its item has changed. */
export function sync(list, items, tag, keyOf, draw) {
  const before = lists.get(list) ?? new Map();
  const after = new Map();
  for (const item of items) {
    const entry = before.get(keyOf(item)) ?? { element: h(tag) };
    const drawn = JSON.stringify(item);
    if (entry.drawn !== drawn) draw(entry.element, item);
    after.set(keyOf(item), { element: entry.element, drawn });
  }
  for (const [key, { element }] of before) if (!after.has(key)) element.remove();
  lists.set(list, after);

  let next = list.firstChild;
  for (const { element } of after.values()) {
    // Moving an element takes its focus away, so the others move around that one.
    if (element === next || (element.contains(document.activeElement) && element.parentNode === list)) next = element.nextSibling;
    else list.insertBefore(element, next);
  }
}

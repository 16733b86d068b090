// Building the page. Strings only ever become text nodes, so nobody's text is read as markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Leaves equal text alone, so that it can be selected and is not announced again.
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

export const range = (count) => Array.from({ length: count }, (_, i) => i);

// An italic letter, with indices one above the other.
export function symbol(letter, above = "", below = "") {
  const indices = [above, below].map((index) => element("span", {}, String(index)));
  return element("span", {}, element("i", {}, letter), element("span", { className: "indices" }, ...indices));
}

// merge makes the children of `live` like those of `fresh`, and changes no more than it must.
// The focus, a selection, a scrolled log and a chosen option so outlast a refresh.
export function merge(live, fresh) {
  const focused = document.activeElement;
  mergeChildren(live, fresh);
  // Rows that change places are moved, which takes the focus from them.
  if (focused !== document.activeElement) focused?.focus({ preventScroll: true });
}

function mergeChildren(live, fresh) {
  const wanted = [...fresh.childNodes];
  const ids = new Set(wanted.map(idOf));
  const keyed = new Map();
  for (const node of [...live.childNodes].filter(idOf)) {
    if (ids.has(idOf(node))) keyed.set(idOf(node), node);
    else node.remove();
  }

  let at = live.firstChild;
  for (const want of wanted) {
    const old = idOf(want) ? keyed.get(idOf(want)) : at && !idOf(at) && at;
    if (old?.nodeName !== want.nodeName) {
      live.insertBefore(want, at);
      continue;
    }
    // To move `old` would take the focus from it, so what has no id gives way.
    while (at !== old && !idOf(at)) at = drop(at);
    if (at === old) at = at.nextSibling;
    else live.insertBefore(old, at);
    update(old, want);
  }
  while (at) at = drop(at);
}

// A form's own id property is hidden by a field of that name.
const idOf = (node) => node.getAttribute?.("id");

function drop(node) {
  const next = node.nextSibling;
  node.remove();
  return next;
}

function update(old, want) {
  if (old.isEqualNode(want)) return;
  if (old.nodeType !== Node.ELEMENT_NODE) {
    old.nodeValue = want.nodeValue;
    return;
  }
  for (const name of old.getAttributeNames()) {
    if (!want.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of want.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  mergeChildren(old, want);
}

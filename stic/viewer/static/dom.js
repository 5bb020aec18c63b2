export const $ = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Only what differs is set, since any change has the browser lay the page out again. */
export function update(node, properties) {
  for (const [name, value] of Object.entries(properties)) if (String(node[name]) !== String(value)) node[name] = value;
}

export const toneOf = (confidence) => (confidence >= 0.8 ? "good" : confidence >= 0.5 ? "warn" : "bad");

/** A function that calls `draw` only when what it is given differs from the last time. */
export function whenDifferent(draw) {
  let drawn;
  return (value) => {
    const key = JSON.stringify(value);
    if (key !== drawn) draw(value);
    drawn = key;
  };
}

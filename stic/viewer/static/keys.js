// The keyboard, and the list of its keys.

import { act } from "./actions.js";
import { $, element } from "./dom.js";

export const VIEW_KEYS = [..."1234567890"];
const SHIFT_STEPS = 5;
const SLIDER_KEYS = /^(Arrow\w+|Home|End|Page\w+)$/;

/** Rows of [description, action, keys]. Of a pair that is `opposed`, the first goes a step back and the second on. */
const opposed = (back, on) => ({ [back]: -1, [on]: 1 });
const one = (...keys) => Object.fromEntries(keys.map((key) => [key, 1]));
const STEPPING = [
  ["Shift the plane", "shift", opposed("s", "w")],
  ["Tilt it sideways", "tiltSideways", opposed("ArrowLeft", "ArrowRight")],
  ["Tilt it up, down", "tiltDown", opposed("ArrowUp", "ArrowDown")],
  ["Pan sideways", "panSideways", opposed("Ctrl+ArrowLeft", "Ctrl+ArrowRight")],
  ["Pan up, down", "panDown", opposed("Ctrl+ArrowUp", "Ctrl+ArrowDown")],
  ["Turn the picture", "turn", opposed("q", "r")],
  ["Step a phase", "stepPhase", opposed(",", ".")],
  ["Brightness", "brightness", opposed("[", "]")],
  ["Contrast", "contrast", opposed(";", "'")],
  ["Zoom", "zoom", opposed("-", "=")],
];
const OTHERS = [
  ["Accept all, save, go to the next", "acceptAll", one("Enter")],
  ["Save", "save", one("Ctrl+s")],
  ["Previous, next volume", "nextCase", opposed("k", "j")],
  ["Select a view", "select", Object.fromEntries(VIEW_KEYS.map((key, number) => [key, number]))],
  ["Show it alone, or all", "enlarge", one("f")],
  ["Accept it", "accept", one("a")],
  ["Place it", "place", one("p")],
  ["Mark it absent", "absent", one("x")],
  ["Unlabel it, or remove it", "unlabel", one("u", "Delete")],
  ["Rename it", "rename", one("F2")],
  ["New view", "newView", one("n")],
  ["Undo", "undo", one("z", "Ctrl+z")],
  ["Redo", "redo", one("y", "Ctrl+y", "Ctrl+Shift+z")],
  ["Mirror the picture", "mirror", one("m")],
  ["Save the picture's layout with the label", "keepLayout", one("g")],
  ["Type the diagnosis", "diagnose", one("d")],
  ["Play, pause", "play", one("Space")],
  ["End-diastole, end-systole", "goToEnd", { b: 0, h: 1 }],
  ["Outlines", "outlines", one("o")],
  ["Landmarks", "landmarks", one("l")],
  ["Flow", "flow", one("v")],
  ["Caliper, angle, ellipse, M-mode in turn", "nextTool", one("t")],
  ["Put the tool down", "dropTool", one("Escape")],
  ["Delete the view's last measure", "erase", one("Backspace")],
  ["Export a PNG", "png", one("e")],
  ["Export a cine", "cine", one("c")],
  ["These keys", "help", one("?")],
];
const ROWS = [...OTHERS, ...STEPPING];
let gesture; // a key that is held down is one

function onKey(event) {
  if (document.querySelector("dialog[open]") || event.altKey) return;
  const letter = event.key === " " ? "Space" : event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const control = event.ctrlKey || event.metaKey ? "Ctrl+" : "";
  const key = control + letter;
  if (event.target.matches("input:not([type])")) {
    if (["Enter", "Escape", "Ctrl+s"].includes(key)) event.target.blur();
    if (key !== "Ctrl+s") return;
  }
  if (event.target.matches("[type=range]") && SLIDER_KEYS.test(letter)) return;
  if (event.target.matches("button") && (key === "Enter" || key === "Space")) return;
  const spelling = [event.shiftKey && `${control}Shift+${letter}`, key].find((name) => ROWS.some(([, , keys]) => name in keys));
  if (!spelling) return;
  event.preventDefault();
  const row = ROWS.find(([, , keys]) => spelling in keys);
  const [, action, keys] = row;
  if (!event.repeat) gesture = Symbol();
  if (STEPPING.includes(row)) act(action, keys[spelling] * (event.shiftKey && letter.match(/^\w/) ? SHIFT_STEPS : 1), gesture);
  else if (!event.repeat) act(action, keys[spelling]);
}

export function attachKeys() {
  const arrows = { Left: "←", Right: "→", Up: "↑", Down: "↓" };
  for (const [description, , keys] of ROWS) {
    const names = Object.keys(keys).join("  ").replace(/Arrow(\w+)/g, (_, way) => arrows[way]);
    $("keys").append(element("dt", { textContent: names }), element("dd", { textContent: description }));
  }
  addEventListener("keydown", onKey);
}

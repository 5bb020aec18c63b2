// Calipers, angles, ellipses and M-mode lines: which are in a picture, what they measure, and their list.

import * as api from "./api.js";
import { $, element, whenDifferent } from "./dom.js";
import { heightOf } from "./geometry.js";
import { latest } from "./latest.js";
import { changed, complain, state } from "./state.js";

export const TOOLS = { caliper: 2, angle: 3, ellipse: 3, "m-mode": 2 }; // and how many points each has
const IN_PLANE_MM = 0.2;
let values = new Map();

const keyOf = ({ tool, points_mm }) => JSON.stringify([tool, points_mm]);

function allDrawings() {
  const { session, display } = state;
  const own = session.drawings.map((drawing, index) => ({ ...drawing, index }));
  return [...session.volume.drawn_by_others, ...own, ...(display.sketch ? [display.sketch] : [])];
}

/** The reader's own have their `index`. */
export function drawingsIn(view, cut) {
  const isFlat = ({ points_mm }) => points_mm.every((point) => Math.abs(heightOf(cut, point)) < IN_PLANE_MM);
  return allDrawings().filter((drawing) => drawing.view === view && isFlat(drawing));
}

export function valueOf(drawing) {
  const { length_mm, angle_deg, long_axis_mm, short_axis_mm, area_mm2 } = values.get(keyOf(drawing)) ?? {};
  if (length_mm !== undefined) return `${length_mm.toFixed(1)} mm`;
  if (angle_deg !== undefined) return `${angle_deg.toFixed(0)}°`;
  return area_mm2 === undefined ? "" : `${long_axis_mm.toFixed(1)} × ${short_axis_mm.toFixed(1)} mm, ${area_mm2.toFixed(0)} mm²`;
}

const fetchValues = latest(async (drawings) => {
  if (drawings.every((drawing) => values.has(keyOf(drawing)))) return;
  const found = await api.values(state.openId, drawings);
  values = new Map(drawings.map((drawing, i) => [keyOf(drawing), found[i]]));
  changed();
});

export const wantValues = () => fetchValues(allDrawings().filter(({ tool, points_mm }) => points_mm.length === TOOLS[tool]));

function edit(work) {
  try {
    work(state.session);
  } catch (error) {
    complain(error);
  }
  changed();
}

function row({ name, view, phase, reader, index, value }) {
  const goTo = () => edit((session) => {
    if (session.names.includes(view)) session.selected = view;
    Object.assign(state.display, { phase: phase % session.volume.frames, playing: false });
  });
  const shown = element("button", { textContent: value || "Show", title: `${view}, phase ${phase + 1}`, onclick: goTo });
  if (index === undefined) return element("li", {}, element("span", { textContent: `${name} (${reader || "unnamed"})` }), shown);
  const field = element("input", { value: name, maxLength: 80, ariaLabel: "The measure's name" });
  field.onchange = () => edit((session) => session.redraw(index, { name: field.value.trim() || name }));
  const erase = element("button", { textContent: "×", ariaLabel: `Delete ${name}`, onclick: () => edit((session) => session.erase(index)) });
  return element("li", {}, field, shown, erase);
}

const drawList = whenDifferent((rows) => $("measures").replaceChildren(...rows.map(row)));

export function renderMeasures() {
  const listed = state.session ? allDrawings().filter((drawing) => drawing !== state.display.sketch) : [];
  drawList(listed.map((drawing) => ({ ...drawing, value: valueOf(drawing) })));
}

// All that the page knows. `session` has the labels, and `display` how they are looked at, which is never saved.

import { withLook, withoutLook } from "./geometry.js";

/** The part of the display that starts afresh with each volume. */
export const freshDisplay = () => ({
  phase: 0,
  looks: {}, // by view
  enlarged: false,
  held: null, // a cut that stays still while its line is dragged
  sketch: null, // a drawing that is not finished
  seenLandmarks: null,
});

export const state = {
  setup: null,
  items: [], // of the worklist
  openId: null,
  session: null, // none, if the volume could not be opened
  locked: true, // while one volume gives way to another
  message: { text: "", tone: "" },
  display: {
    playing: !matchMedia("(prefers-reduced-motion)").matches,
    brightness: 0, contrast: 0, zoom: 0,
    outlines: false, landmarks: false, flow: false,
    tool: null,
    ...freshDisplay(),
  },
};

const listeners = [];
export const onChange = (listener) => listeners.push(listener);
export const changed = () => listeners.forEach((listener) => listener());

export function say(text, tone = "") {
  state.message = { text, tone };
  changed();
}

export const complain = (error) => say(error.message, "bad");

/** A view's plane as its picture lies on the screen. */
export const shownPlane = ({ view, plane }) => plane && withLook(plane, state.display.looks[view]);

/** Move the selected plane so that it is shown as this one. */
export function moveTo(shown, gesture) {
  state.session.move(withoutLook(shown, state.display.looks[state.session.selected]), gesture);
}

/** Make a label's picture lie as it does on the screen. */
export function keepLayout(view) {
  if (!state.display.looks[view.view]) return;
  state.session.layOut(view.view, shownPlane(view));
  delete state.display.looks[view.view];
}

const FEWEST_PIXELS = 48;

/** A plane at the present zoom, with as many pixels as the volume can fill, up to `most`. */
export function cutOf(plane, most) {
  if (!plane) return null;
  const size_mm = plane.size_mm / 2 ** (state.display.zoom / 100);
  return { ...plane, size_mm, pixels: Math.max(FEWEST_PIXELS, Math.min(most, Math.round(size_mm / state.session.volume.spacing_mm))) };
}

export const cutOfView = (view) => cutOf(shownPlane(view), state.display.enlarged ? 512 : 224);

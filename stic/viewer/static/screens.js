// Keeps canvases showing the cuts that they are asked for. The server reslices; this only maps values to colours.

import * as api from "./api.js";
import { update } from "./dom.js";
import { latest } from "./latest.js";
import { state } from "./state.js";

const SETTLE_MS = 80; // after the last change, before whole cines are fetched
const OPAQUE = 0xff000000;
let screens = new Map(); // canvas -> { id, cut, isView, key, cine, shownKey, drawn }
let timer;
export let isRedrawing = false; // a view that was moved, which playback waits for

export const showsFlow = () => state.display.flow && state.session.volume.has_flow;

export function greyLevels() {
  const { brightness, contrast } = state.display;
  return Uint8ClampedArray.from({ length: 256 }, (_, grey) => (grey - 128) * 2 ** (contrast / 70) + 128 + brightness);
}

/** One frame of a cine, at its own size. */
export function paintFrame(canvas, { pixels, count, grey, flow }, phase, levels = greyLevels()) {
  const image = new ImageData(pixels, pixels);
  const words = new Uint32Array(image.data.buffer);
  const start = (phase % count) * words.length;
  for (let i = 0; i < words.length; i++) words[i] = OPAQUE | (levels[grey[start + i]] * 0x010101);
  for (let i = 0; flow && i < words.length; i++) {
    const colour = state.setup.flow[flow[start + i]];
    for (let channel = 0; colour[3] && channel < 3; channel++) {
      image.data[4 * i + channel] += colour[3] * (colour[channel] - image.data[4 * i + channel]);
    }
  }
  if (canvas.width !== pixels || canvas.height !== pixels) canvas.width = canvas.height = pixels;
  canvas.getContext("2d").putImageData(image, 0, 0);
}

export function paintScreens() {
  const { phase, brightness, contrast } = state.display;
  const levels = greyLevels();
  for (const [canvas, screen] of screens) {
    const wanted = screen.cine && [phase % screen.cine.count, brightness, contrast].join();
    if (!wanted || screen.drawn === wanted) continue;
    paintFrame(canvas, screen.cine, phase, levels);
    screen.drawn = wanted;
    update(canvas.dataset, { shown: screen.shownKey, frames: screen.cine.count, phase });
  }
}

/** A single phase is shown even if its cut has moved on since, so that a drag is followed. */
async function fetchCines(some, phase) {
  const keys = some.map((screen) => screen.key);
  const cines = await api.slices(state.session.volume, some.map(({ cut }) => cut), showsFlow(), phase);
  some.forEach((screen, i) => {
    if (phase !== undefined || screen.key === keys[i]) Object.assign(screen, { cine: cines[i], shownKey: keys[i], drawn: null });
  });
  paintScreens();
}

const isStale = (screen) => screen.shownKey !== screen.key;

export const isSettled = () => screens.values().every((screen) => !isStale(screen) && screen.cine.count === state.session.volume.frames);

const fetchBeats = latest(async () => {
  for (const screen of screens.values()) {
    if (!state.session || screens.values().some(isStale)) return;
    if (screen.id === state.openId && screen.cine.count < state.session.volume.frames) await fetchCines([screen]);
  }
});

/** The views go first, and the smaller pictures after them. */
export const fetchMissing = latest(async () => {
  for (const isView of [true, false]) {
    const stale = [...screens.values()].filter((screen) => screen.isView === isView && isStale(screen));
    isRedrawing = isView && stale.length > 0;
    if (stale.length) await fetchCines(stale, state.display.phase).finally(() => (isRedrawing = false));
  }
  clearTimeout(timer);
  timer = setTimeout(fetchBeats, SETTLE_MS);
});

/** `wanted` is a list of [canvas, cut or null, whether it is a view]. */
export function showCuts(wanted) {
  const [before, id] = [screens, state.openId];
  screens = new Map();
  for (const [canvas, cut, isView = false] of wanted) {
    const kept = before.get(canvas)?.id === id ? before.get(canvas) : {};
    if (cut) screens.set(canvas, Object.assign(kept, { id, cut, isView, key: JSON.stringify([id, cut, showsFlow()]) }));
    if (before.has(canvas) && !(cut && kept.cine)) canvas.getContext("2d").clearRect(0, 0, canvas.width, canvas.height);
  }
  paintScreens();
}

// What the model sees: each structure's outline through the beat, and the landmarks.

import * as api from "./api.js";
import { heightOf } from "./geometry.js";
import { latest } from "./latest.js";
import { changed, state } from "./state.js";

const NEAR_MM = 1.5; // a landmark farther than this from a plane is not drawn in it
let outlines = new Map(); // a cut's key -> its structures, by phase

const keyOf = (cut) => JSON.stringify([state.openId, { ...cut, pixels: 0 }]);

export const outlinesIn = (cut, phase) => (state.display.outlines && outlines.get(keyOf(cut))?.[phase]) || [];

export function landmarksIn(cut) {
  const { display, session } = state;
  const all = (display.landmarks && display.seenLandmarks) || [];
  const placed = all.map((landmark) => ({ ...landmark, at: session.landmarks[landmark.id] ?? landmark.at }));
  return placed.filter(({ at }) => Math.abs(heightOf(cut, at)) < NEAR_MM);
}

/** Of those cuts that lack them in this phase. */
export async function loadOutlines(cuts, phase) {
  const missing = cuts.filter((cut) => !outlines.get(keyOf(cut))?.[phase]);
  if (!missing.length) return;
  const keys = missing.map(keyOf);
  const found = await api.outlines(state.openId, missing, phase);
  keys.forEach((key, i) => outlines.set(key, Object.assign(outlines.get(key) ?? [], { [phase]: found[i] })));
}

/** A switch that cannot be honoured goes off, so that its failure is told once. */
const orSwitchOff = (name, work) => latest((...given) => work(...given).catch((error) => {
  state.display[name] = false;
  throw error;
}));

/** One phase a turn, from the one on the screen onwards. Each turn's change asks for the next. */
const fetchOutlines = orSwitchOff("outlines", async (cuts, id) => {
  if (id !== state.openId || !state.session) return;
  outlines = new Map(cuts.map(keyOf).map((key) => [key, outlines.get(key) ?? []]));
  const { frames } = state.session.volume;
  const phases = Array.from({ length: frames }, (_, i) => (state.display.phase + i) % frames);
  const phase = phases.find((phase) => outlines.values().some((own) => !own[phase]));
  if (phase === undefined) return;
  await loadOutlines(cuts, phase);
  changed();
});

const fetchLandmarks = orSwitchOff("landmarks", async (id) => {
  if (state.display.seenLandmarks) return;
  const seen = await api.landmarks(id);
  if (id === state.openId) state.display.seenLandmarks = seen;
  changed();
});

export function wantAnatomy(cuts) {
  if (state.display.outlines) fetchOutlines(cuts, state.openId);
  if (state.display.landmarks) fetchLandmarks(state.openId);
}

export const moveLandmark = latest(async (session, id, point, gesture) => {
  const planes = await api.planesWith(session.volume.id, { ...session.landmarks, [id]: point }, id);
  session.moveLandmark(id, point, planes, gesture);
  changed();
});

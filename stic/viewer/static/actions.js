// What the buttons and the keys do, by name.

import * as api from "./api.js";
import { acceptAllAndGoOn, goBy, save } from "./cases.js";
import { $ } from "./dom.js";
import { TOOLS } from "./drawings.js";
import { exportView } from "./exporting.js";
import { mirrored, shifted, spun, tilted } from "./geometry.js";
import { lookAt, STEP_MM, zoomBy } from "./pointer.js";
import { changed, complain, keepLayout, moveTo, shownPlane, state } from "./state.js";

const DEGREE = Math.PI / 180;
const { display } = state;

/** These take how many steps to go, and the gesture that they belong to. */
const onPlane = (apply) => (how) => (steps, gesture) => {
  const shown = shownPlane(state.session.current);
  if (shown) apply(how(shown, steps), gesture);
};
const [moving, looking] = [onPlane(moveTo), onPlane(lookAt)];

const nudging = (name) => (steps) => (display[name] = Math.max(-100, Math.min(100, display[name] + 8 * steps)));
const choosing = (tool) => () => Object.assign(display, { tool: display.tool === tool ? null : tool, sketch: null });
const pauseAt = (phase) => Object.assign(display, { phase, playing: false });

const sighted = (action) => (...given) => {
  if (state.setup.blind) throw new Error("Blind mode shows nothing that could guide you.");
  return action(...given);
};
const switching = (name) => sighted(() => (display[name] = !display[name]));

/** Null if the reader cancels. */
async function askName(question, suggestion) {
  $("question").textContent = question;
  $("view-name").value = suggestion;
  $("naming").returnValue = "";
  $("naming").showModal();
  $("view-name").select();
  await new Promise((closed) => ($("naming").onclose = closed));
  return $("naming").returnValue ? api.viewName($("view-name").value) : null;
}

function ownView() {
  const { current } = state.session;
  if (!current.isMine && current.status !== "unplaced") throw new Error(`${current.view} has no label of yours.`);
  return current;
}

const ANYWHERE = {
  acceptAll: acceptAllAndGoOn,
  nextCase: goBy,
  help: () => $("help").showModal(),
};

const IN_A_VOLUME = {
  save,
  select: (number) => (state.session.selected = state.session.names[number] ?? state.session.selected),
  shift: moving((plane, steps) => shifted(plane, 0, 0, steps * STEP_MM)),
  tiltSideways: moving((plane, steps) => tilted(plane, steps * DEGREE, 0)),
  tiltDown: moving((plane, steps) => tilted(plane, 0, steps * DEGREE)),
  panSideways: looking((plane, steps) => shifted(plane, -steps, 0, 0)),
  panDown: looking((plane, steps) => shifted(plane, 0, -steps, 0)),
  turn: looking((plane, steps) => spun(plane, 3 * steps * DEGREE)),
  mirror: looking(mirrored),
  keepLayout: () => ownView().isMine && keepLayout(state.session.current),
  accept() {
    const { session } = state;
    if (session.current.status === "unplaced") throw new Error("This is only a plane to start from. Move it into place.");
    session.accept([session.current]);
  },
  place: () => state.session.place(),
  absent: () => state.session.markAbsent(),
  unlabel: () => ownView() && state.session.unlabel(),
  undo: () => state.session.undo(),
  redo: () => state.session.redo(),
  async newView() {
    const { session } = state;
    const name = await askName("Name of the new view", "");
    if (name) session.place(name);
  },
  async rename() {
    const [{ session }, { view }] = [state, ownView()];
    const name = await askName(`New name for ${view}`, view);
    if (name) session.rename(name);
  },
  diagnose: () => $("diagnosis").select(),
  play: () => (display.playing = !display.playing),
  stepPhase(steps) {
    const { frames } = state.session.volume;
    pauseAt((((display.phase + steps) % frames) + frames) % frames);
  },
  goToEnd: sighted(async (which) => {
    const id = state.openId;
    const phases = await api.ends(id);
    if (id === state.openId) pauseAt(phases[which]);
  }),
  brightness: nudging("brightness"),
  contrast: nudging("contrast"),
  zoom: (steps) => zoomBy(15 * steps),
  enlarge: () => (display.enlarged = !display.enlarged),
  outlines: switching("outlines"),
  landmarks: switching("landmarks"),
  flow: switching("flow"),
  ...Object.fromEntries(Object.keys(TOOLS).map((tool) => [tool, choosing(tool)])),
  nextTool: () => choosing(Object.keys(TOOLS)[Object.keys(TOOLS).indexOf(display.tool) + 1] ?? null)(),
  dropTool: choosing(null),
  erase: () => state.session.erase(state.session.drawings.findLastIndex(({ view }) => view === state.session.selected)),
  png: () => exportView("png"),
  cine: () => exportView("gif"),
};

export async function act(name, amount = 1, gesture = undefined) {
  if (state.locked || !(state.session || name in ANYWHERE)) return;
  if (state.message.tone === "bad") state.message = { text: "", tone: "" };
  try {
    const outcome = (ANYWHERE[name] ?? IN_A_VOLUME[name])(amount, gesture);
    if (outcome instanceof Promise) await outcome;
    changed();
  } catch (error) {
    complain(error);
  }
}

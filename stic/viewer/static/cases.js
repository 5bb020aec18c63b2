// Opening, saving, and going on to the next volume.

import * as api from "./api.js";
import { Session } from "./session.js";
import { changed, complain, freshDisplay, keepLayout, say, state } from "./state.js";
import { needsWork, nextToDo, position, refreshWorklist } from "./worklist.js";

let saving = Promise.resolve();

/** No edit can be made meanwhile, and a second key press cannot accept a volume that nobody has seen. */
async function locked(work) {
  if (state.locked) return;
  state.locked = true;
  changed();
  await saving;
  await work().catch(complain);
  state.locked = false;
  changed();
}

function noteOfOpen(changes) {
  state.items = state.items.with(position(), { ...state.items[position()], ...changes });
}

/** A volume that cannot be opened takes the screen too, to say why. */
async function open(id) {
  say("Opening…");
  let [session, problem] = [null, ""];
  try {
    session = new Session({ ...(await api.open(id)), id }, state.setup.blind);
  } catch (error) {
    if (error instanceof api.Stopped) throw error;
    problem = error.message;
  }
  Object.assign(state, { session, openId: id });
  Object.assign(state.display, freshDisplay());
  noteOfOpen({ problem });
  history.replaceState(null, "", `#${id}`);
  say("");
}

export function start() {
  state.locked = false;
  return locked(async () => {
    state.setup = await api.setup();
    await refreshWorklist();
    const toDo = state.items.filter(needsWork);
    const remembered = state.items.find(({ id }) => `#${id}` === location.hash);
    await open((remembered ?? toDo.find(({ progress }) => progress === "partly done") ?? toDo[0] ?? state.items[0]).id);
  });
}

export const goTo = (id) => locked(async () => {
  if (!state.session?.dirty || confirm("Leave this volume without saving your changes?")) await open(id);
});

export const goBy = (steps) => goTo(state.items.at((position() + steps) % state.items.length).id);

/** Gives a warning, if the server has one. */
async function store(session) {
  session.moved.filter(({ isMine }) => isMine).forEach(keepLayout);
  const [snapshot, sent] = [session.snapshot(), session.toSave()];
  try {
    const { revision, warning } = await api.save(session.volume.id, sent);
    session.markSaved(snapshot, revision);
    noteOfOpen({ progress: sent.waiting.length ? "partly done" : "done" });
    return warning;
  } catch (error) {
    if (!(error instanceof api.Conflict)) throw error;
    session.rebase({ ...(await api.open(session.volume.id)), id: session.volume.id });
    throw new Error(`${error.message} Your edits now lie on top of those: save again to keep them, or undo.`);
  }
}

export function save() {
  const { session } = state;
  saving = saving.then(async () => {
    const isStored = session.dirty;
    const warning = isStored && (await store(session));
    const unplaced = session.views.filter(({ status }) => status === "unplaced").map(({ view }) => view);
    const remark = unplaced.length ? `. ${unplaced.join(", ")} will be saved once moved into place.` : "";
    say(warning || `${isStored ? "Saved" : "Nothing to save"}${remark}`, warning || remark ? "warn" : "good");
  }).catch(complain);
}

export const acceptAllAndGoOn = () => locked(async () => {
  const { session } = state;
  session?.accept(session.views.filter(({ status }) => status === "predicted"));
  const isNowDone = session && !session.waiting.length && needsWork(state.items[position()]);
  const warning = (session?.dirty || isNowDone) && (await store(session));
  const next = nextToDo();
  if (next) await open(next.id);
  else {
    const left = state.items.filter(needsWork).length;
    say(`The list is finished.${left ? ` Volumes that are not fully labelled: ${left}.` : ""}`, "good");
  }
  if (warning) say(warning, "warn");
});

let prepared;

/** Have the next volume read while this one is looked at, and keep the list's order up to date. */
export function lookAhead() {
  if (state.locked) return;
  const next = nextToDo()?.id;
  const isSorting = !state.setup?.blind && state.items.some(({ confidence, problem }) => confidence === null && !problem);
  if (next && next !== prepared) api.prepare((prepared = next)).catch(() => {});
  if (isSorting) refreshWorklist().catch(() => {});
}

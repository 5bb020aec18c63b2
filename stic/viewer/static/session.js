// One volume's labels as the reader edits them, with undo. Nothing here knows how they are displayed.
//
// `labels` are the reader's own, by view: { status, plane, confidence }. Under them lies each view's prediction, or
// someone else's label. A draft is a plane to start from, which is no label until it has been moved.

import { coincide } from "./geometry.js";

const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);
const without = (object, key) => Object.fromEntries(Object.entries(object).filter(([own]) => own !== key));

function editsOf({ labels, drawings, landmarks }) {
  return {
    labels: Object.fromEntries(labels.map(({ view, status, plane, confidence }) => [view, { status, plane, confidence }])),
    drawings: drawings.map(({ tool, name, view, phase, points_mm }) => ({ tool, name, view, phase, points_mm })),
    landmarks,
    drafts: {},
  };
}

/** `theirs`, with what `mine` has changed since `base`. */
function merged(base, mine, theirs) {
  const changed = Object.keys({ ...base, ...mine }).filter((key) => !same(base[key], mine[key]));
  const all = { ...theirs, ...Object.fromEntries(changed.map((key) => [key, mine[key]])) };
  return Object.fromEntries(Object.entries(all).filter(([, value]) => value));
}

export class Session {
  #edits;
  #saved;
  #beneath;
  #past = [];
  #future = [];
  #lastGesture;

  constructor(volume, blind) {
    this.blind = blind;
    this.#load(volume);
    this.selected = this.names[0];
  }

  #load(volume) {
    this.volume = volume;
    this.diagnosis = volume.diagnosis;
    this.#beneath = Object.fromEntries(volume.beneath.map((mark) => [mark.view, mark]));
    this.#edits = editsOf(volume);
    this.markSaved(this.snapshot(), volume.revision);
  }

  get names() { return Object.keys({ ...this.#beneath, ...this.#edits.drafts, ...this.#edits.labels }); }
  get views() { return this.names.map((name) => this.view(name)); }
  get current() { return this.view(this.selected); }
  get drawings() { return this.#edits.drawings; }
  get landmarks() { return this.#edits.landmarks; }

  view(view) {
    const { labels, drafts } = this.#edits;
    if (labels[view]) return { view, ...labels[view], isMine: true };
    return drafts[view] ? { view, status: "unplaced", plane: drafts[view] } : this.#beneath[view];
  }

  /** The views whose planes have been moved since the last save. */
  get moved() {
    return this.views.filter(({ view, status, plane }) => status === this.#placed && plane !== this.#saved.labels[view]?.plane);
  }

  /** The views that nobody has decided on. One that the model did not find needs no decision. */
  get waiting() {
    const isOpen = ({ view, status, plane }) => status === "predicted" && (plane || this.blind) && !this.#edits.labels[view];
    return this.volume.beneath.filter(isOpen).map(({ view }) => view);
  }

  snapshot() { return { ...without(this.#edits, "drafts"), diagnosis: this.diagnosis }; }

  get dirty() { return !same(this.snapshot(), this.#saved); }

  toSave() {
    const labels = Object.entries(this.#edits.labels).map(([view, label]) => ({ view, ...label }));
    return { ...this.snapshot(), labels, waiting: this.waiting, revision: this.revision };
  }

  markSaved(snapshot, revision) {
    this.#saved = snapshot;
    this.revision = revision;
  }

  /** Put the unsaved edits on top of labels that were saved elsewhere. Undo then shows those. */
  rebase(volume) {
    const [base, mine, { drafts }] = [this.#saved, this.snapshot(), this.#edits];
    const byName = ({ drawings }) => Object.fromEntries(drawings.map((drawing) => [drawing.name, drawing]));
    this.#load(volume);
    if (mine.diagnosis !== base.diagnosis) this.diagnosis = mine.diagnosis;
    this.#change({
      labels: merged(base.labels, mine.labels, this.#edits.labels),
      drawings: Object.values(merged(byName(base), byName(mine), byName(this.#edits))),
      landmarks: merged(base.landmarks, mine.landmarks, this.#edits.landmarks),
      drafts,
    });
  }

  /** Changes that share a `gesture`, such as the steps of one drag, are undone together. */
  #change(changes, gesture) {
    const edits = { ...this.#edits, ...changes };
    if (same(edits, this.#edits)) return;
    if (gesture === undefined || gesture !== this.#lastGesture) this.#past.push([this.#edits, this.selected]);
    this.#lastGesture = gesture;
    this.#future = [];
    this.#show(edits, this.selected);
  }

  #show(edits, selected) {
    this.#edits = edits;
    this.selected = this.names.includes(selected) ? selected : this.names[0];
  }

  #step(from, to) {
    this.#lastGesture = undefined;
    if (!from.length) return;
    const [edits, selected] = from.pop();
    to.push([this.#edits, this.names.includes(selected) ? selected : this.selected]);
    this.#show(edits, selected);
  }

  undo() { this.#step(this.#past, this.#future); }
  redo() { this.#step(this.#future, this.#past); }

  /** Take a gesture back as if it had never been made. */
  cancel(gesture) { if (gesture === this.#lastGesture) this.#step(this.#past, []); }

  #label(labels, gesture) { this.#change({ labels: { ...this.#edits.labels, ...labels } }, gesture); }

  /** Whoever has seen predictions is not blind, even for a view that the model missed. */
  get #placed() { return this.blind ? "placed blind" : "adjusted"; }

  #placedAt(plane) { return { status: this.#placed, plane, confidence: null }; }

  /** A plane that is back where it was is as it was. */
  move(plane, gesture) {
    const view = this.selected;
    const saved = this.#saved.labels[view];
    const start = this.#edits.drafts[view] ?? this.#beneath[view]?.plane;
    if (saved?.plane && coincide(saved.plane, plane)) this.#label({ [view]: saved }, gesture);
    else if (start && coincide(start, plane)) this.#change({ labels: without(this.#edits.labels, view) }, gesture);
    else this.#label({ [view]: this.#placedAt(plane) }, gesture);
  }

  /** The same plane of one's own, with its picture laid out anew. */
  layOut(view, plane) { this.#label({ [view]: { ...this.#edits.labels[view], plane } }); }

  /** `planes` are those of the views that depend on the landmark. */
  moveLandmark(id, point, planes, gesture) {
    const follows = ({ view, plane }) => plane && planes[view] && !coincide(plane, planes[view]);
    const moved = this.views.filter(follows).map(({ view }) => [view, this.#placedAt(planes[view])]);
    const labels = { ...this.#edits.labels, ...Object.fromEntries(moved) };
    this.#change({ labels, landmarks: { ...this.landmarks, [id]: point } }, gesture);
  }

  /** Start from another view of this heart, or else from the middle of the sweep. */
  place(view = this.selected) {
    if (!this.view(view)?.plane) {
      const plane = this.views.find((other) => other.plane)?.plane ?? this.volume.middle;
      this.#change({ labels: without(this.#edits.labels, view), drafts: { ...this.#edits.drafts, [view]: plane } });
    }
    this.selected = view;
  }

  markAbsent() { this.#label({ [this.selected]: { status: "absent", plane: null, confidence: null } }); }

  /** Only a plane that a model or another person placed can be accepted. */
  accept(views) {
    const wanted = views.filter(({ plane, status, isMine }) => plane && !isMine && status !== "unplaced");
    const accepted = ({ view, plane, confidence }) => [view, { status: "accepted", plane, confidence }];
    this.#label(Object.fromEntries(wanted.map(accepted)));
  }

  /** Back to what lies under the label. A view that the reader added goes with it. */
  unlabel() {
    this.#change({ labels: without(this.#edits.labels, this.selected), drafts: without(this.#edits.drafts, this.selected) });
  }

  rename(name) {
    const old = this.selected;
    if (name === old) return;
    if (this.#edits.labels[name]) throw new Error(`${name} has a label already. Unlabel it first.`);
    const renamed = (object) => (object[old] ? { ...without(object, old), [name]: object[old] } : object);
    const drawings = this.drawings.map((drawing) => (drawing.view === old ? { ...drawing, view: name } : drawing));
    this.#change({ labels: renamed(this.#edits.labels), drafts: renamed(this.#edits.drafts), drawings });
    this.selected = name;
  }

  /** Named after its view and tool, with the first number that is free. */
  draw(drawing) {
    const names = Array.from({ length: this.drawings.length + 1 }, (_, i) => `${drawing.view} ${drawing.tool} ${i + 1}`);
    const name = names.find((name) => !this.drawings.some((other) => other.name === name));
    this.#change({ drawings: [...this.drawings, { ...drawing, name }] });
  }

  redraw(index, changes, gesture) {
    if (this.drawings.some(({ name }, i) => name === changes.name && i !== index)) {
      throw new Error(`Another measure is called ${changes.name}. Choose another name.`);
    }
    this.#change({ drawings: this.drawings.with(index, { ...this.drawings[index], ...changes }) }, gesture);
  }

  erase(index) { this.#change({ drawings: this.drawings.filter((_, i) => i !== index) }); }
}

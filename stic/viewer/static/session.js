// One volume's views as the person edits them, with undo. A view is { view, status, plane, confidence, reason }.

import { geometryOf } from "./geometry.js";

export class Session {
  #history = [];
  #lastGesture;
  #saved;

  constructor(volume, blind) {
    this.volume = volume;
    this.blind = blind;
    this.revision = volume.revision;
    this.diagnosis = volume.diagnosis;
    this.selected = 0;
    this.views = volume.views.map(({ view, status, confidence, reason, ...rest }) => ({
      view, status, confidence, reason,
      plane: rest.found ? { ...geometryOf(rest), size_mm: rest.size_mm ?? volume.middle.size_mm } : null,
    }));
    this.markSaved(this.toSave(), volume.revision);
  }

  get current() { return this.views[this.selected]; }

  get dirty() { return JSON.stringify([this.views, this.diagnosis]) !== this.#saved; }

  toSave() { return { views: this.views, diagnosis: this.diagnosis, revision: this.revision }; }

  markSaved({ views, diagnosis }, revision) {
    this.#saved = JSON.stringify([views, diagnosis]);
    this.revision = revision;
  }

  /** Changes that share a `gesture`, such as the steps of one drag, are undone together. */
  #change(views, gesture) {
    if (gesture === undefined || gesture !== this.#lastGesture) this.#history.push([this.views, this.selected]);
    this.#lastGesture = gesture;
    this.views = views;
  }

  #update(changes, gesture) { this.#change(this.views.with(this.selected, { ...this.current, ...changes }), gesture); }

  undo() {
    if (this.#history.length) [this.views, this.selected] = this.#history.pop();
    this.#lastGesture = undefined;
  }

  /** Whoever has seen predictions is not blind, even for a view that the model missed. */
  get #placed() { return this.blind ? "placed blind" : "adjusted"; }

  move(how, gesture) {
    if (this.current.plane) this.#update({ plane: how(this.current.plane), status: this.#placed, confidence: null }, gesture);
  }

  /** Start from another view of this heart, or else from the middle of the sweep. */
  place() {
    const plane = this.views.find((view) => view.plane)?.plane ?? geometryOf(this.volume.middle);
    if (!this.current.plane) this.#update({ plane, status: this.#placed, confidence: null });
  }

  markAbsent() { this.#update({ plane: null, status: "absent", confidence: null }); }

  /** Only a plane can be accepted: "not found" stays unlabelled until someone marks it absent. */
  accept(all) {
    const wanted = (view, i) => (all || i === this.selected) && view.plane && view.status === "predicted";
    this.#change(this.views.map((view, i) => (wanted(view, i) ? { ...view, status: "accepted" } : view)));
  }

  add(name) {
    if (!this.views.some(({ view }) => view === name)) {
      this.#change([...this.views, { view: name, status: "predicted", plane: null, reason: "not placed yet" }]);
    }
    this.selected = this.views.findIndex(({ view }) => view === name);
    this.place();
  }
}

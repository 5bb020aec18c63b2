// The pictures: a panel for each view, and the selected plane's two cuts and its strip of slices.

import { act } from "./actions.js";
import { wantAnatomy } from "./anatomy.js";
import { $, element, toneOf, update } from "./dom.js";
import { shifted } from "./geometry.js";
import { VIEW_KEYS } from "./keys.js";
import { crossing, drawCrossing, drawMarks, marksOn, repaint } from "./overlay.js";
import { attachCut, attachView, crossCut, STEP_MM } from "./pointer.js";
import { fetchMissing, showCuts } from "./screens.js";
import { changed, cutOf, cutOfView, shownPlane, state } from "./state.js";

const OFFSETS_MM = [-4.5, -3, -1.5, 0, 1.5, 3, 4.5];
const MOST_ACROSS = 5;
const [CUT_PIXELS, STRIP_PIXELS] = [144, 72];
const CUTS = [$("across"), $("along")];
const panels = $("views").children;
const sides = new WeakMap(); // of the overlays, in the page's pixels

const sizes = new ResizeObserver((entries) => {
  for (const { target, contentRect } of entries) sides.set(target, contentRect.width);
  changed();
});

function newPanel(index) {
  const panel = $("panel").content.firstElementChild.cloneNode(true);
  panel.querySelector("kbd").textContent = VIEW_KEYS[index] ?? "";
  panel.onpointerdown = () => act("select", index);
  panel.querySelector(".title").ondblclick = () => act("enlarge");
  for (const button of panel.querySelectorAll("button")) {
    button.onclick = () => {
      act("select", index);
      act(button.value);
    };
  }
  attachView(panel.querySelector(".picture"), () => state.session.names[index]);
  sizes.observe(panel.querySelector(".overlay"));
  return panel;
}

function renderPanel(panel, { view, status, plane, confidence, reason, reader, isMine }) {
  const part = (selector) => panel.querySelector(selector);
  const isLabel = !["predicted", "unplaced"].includes(status);
  const chip = isLabel && !isMine ? `by ${reader || "another"}` : plane || isLabel ? status : "unlabelled";
  panel.classList.toggle("selected", view === state.session.selected);
  update(part("h3"), { textContent: view, title: view });
  update(part(".chip"), { textContent: chip, title: status, className: `chip ${isLabel ? "good" : status === "unplaced" ? "warn" : ""}` });
  const score = plane && confidence != null ? confidence.toFixed(2) : "";
  update(part(".confidence"), { textContent: score, className: `confidence ${toneOf(confidence)}` });
  update(part(".missing"), { hidden: Boolean(plane) });
  update(part("[value=absent]"), { hidden: isLabel });
  update(part(".missing strong"), { textContent: isLabel ? "Absent" : state.setup.blind ? "Unlabelled" : "Not found" });
  update(part(".missing p"), { textContent: isLabel ? "marked as not in this volume" : reason });
}

const isVisible = ({ view }) => !state.display.enlarged || view === state.session.selected;

export function paintOverlays() {
  const paint = (overlay, draw, content) => repaint(overlay, sides.get(overlay) ?? 0, draw, content);
  state.session.views.forEach((view, i) => {
    const marks = view.plane && isVisible(view) && marksOn(view.view, cutOfView(view), state.display.phase);
    paint(panels[i].querySelector(".overlay"), drawMarks, marks);
  });
  const shown = shownPlane(state.session.current);
  CUTS.forEach((canvas, which) => {
    paint(canvas.nextElementSibling, drawCrossing, shown && crossing(cutOf(crossCut(which), CUT_PIXELS), shown));
  });
}

export function renderPanels() {
  const views = state.session?.views ?? [];
  while (panels.length > views.length) panels[panels.length - 1].remove();
  while (panels.length < views.length) $("views").append(newPanel(panels.length));
  if (!state.session) return showCuts([]);
  $("views").style.setProperty("--across", Math.ceil(panels.length / Math.ceil(panels.length / MOST_ACROSS)));
  $("views").classList.toggle("alone", state.display.enlarged);
  $("views").classList.toggle("drawing", Boolean(state.display.tool));
  views.forEach((view, i) => renderPanel(panels[i], view));
  const shown = shownPlane(state.session.current);
  showCuts([
    ...views.map((view, i) => [panels[i].querySelector(".picture"), isVisible(view) && cutOfView(view), true]),
    ...CUTS.map((canvas, which) => [canvas, cutOf(crossCut(which), CUT_PIXELS)]),
    ...OFFSETS_MM.map((mm, i) => [$("strip").children[i].firstChild, cutOf(shown && shifted(shown, 0, 0, mm), STRIP_PIXELS)]),
  ]);
  paintOverlays();
}

export function wantPictures() {
  fetchMissing();
  wantAnatomy(state.session.views.filter((view) => view.plane && isVisible(view)).map(cutOfView));
}

export function attachPanels() {
  $("strip").append(...OFFSETS_MM.map((mm) => element("figure", { onclick: () => mm && act("shift", mm / STEP_MM) },
    element("canvas", {}), element("figcaption", { textContent: `${mm > 0 ? "+" : ""}${mm} mm` }))));
  CUTS.forEach((canvas, which) => {
    attachCut(canvas, which);
    sizes.observe(canvas.nextElementSibling);
  });
}

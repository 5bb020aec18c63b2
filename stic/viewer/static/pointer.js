// The mouse and the touch screen. Only tilting and shifting move a plane; the rest changes how it is looked at.

import { landmarksIn, moveLandmark } from "./anatomy.js";
import { drawingsIn, TOOLS } from "./drawings.js";
import * as g from "./geometry.js";
import { changed, cutOf, cutOfView, moveTo, shownPlane, state } from "./state.js";

export const STEP_MM = 0.25;
const WHEEL_PAUSE_MS = 500; // a longer one starts a new undo step
const WHEEL_STEP = 40; // pixels of scrolling; a touchpad's drift stays under it
const CLICK_PIXELS = 4; // a hand's tremor must not turn a prediction into a label
const REACH_PIXELS = 8; // from a point that can be dragged
const HUB = 0.12; // widths from a centre, within which a small move would be a huge turn
const [MIDDLE_BUTTON, RIGHT_BUTTON] = [1, 2];
let abandonDrag = () => {};

const angleOf = (place, about = { x: 0, y: 0 }) => Math.atan2(place.y - about.y, place.x - about.x);

export function lookAt(shown) {
  const { view, plane } = state.session.current;
  state.display.looks[view] = g.lookBetween(plane, shown);
}

export function zoomBy(steps) {
  state.display.zoom = Math.max(-100, Math.min(150, state.display.zoom + steps));
}

function placeOf(canvas, event) {
  const box = canvas.getBoundingClientRect();
  return { x: (event.clientX - box.left) / box.width - 0.5, y: (event.clientY - box.top) / box.height - 0.5 };
}

/** `grab(place, event, gesture)` answers with { follow(place), drop() }, or nothing. A second finger undoes a drag. */
function attachDrag(canvas, grab, hover = () => false) {
  let drag = null;
  canvas.oncontextmenu = (event) => event.preventDefault();
  canvas.onpointerdown = (event) => {
    abandonDrag();
    if (!event.isPrimary || state.locked) return;
    const [start, gesture, { session }] = [placeOf(canvas, event), Symbol(), state];
    drag = { start, session, ...grab(start, event, gesture) };
    abandonDrag = () => {
      if (drag) session.cancel(gesture);
      drag = null;
      changed();
    };
    canvas.setPointerCapture(event.pointerId);
    changed();
  };
  canvas.onpointermove = (event) => {
    if (!event.isPrimary || state.locked) return;
    const place = placeOf(canvas, event);
    if (drag?.session !== state.session) return void (hover(place) && changed());
    drag.hasMoved ||= g.apart(place, drag.start) * canvas.clientWidth >= CLICK_PIXELS;
    if (!drag.hasMoved) return;
    drag.follow?.(place);
    changed();
  };
  canvas.onpointercancel = () => abandonDrag();
  canvas.onpointerup = () => {
    if (drag?.hasMoved) drag.drop?.();
    drag = null;
    changed();
  };
}

/** A touchpad's pinch comes as a wheel with Ctrl, and a sideways scroll may come with Shift. */
function attachWheel(canvas, select) {
  let [gesture, lastTime, scrolled] = [null, -Infinity, 0];
  canvas.addEventListener("wheel", (event) => {
    event.preventDefault();
    const { deltaX, deltaY } = event; // read before `deltaMode`, so that Firefox gives pixels
    if (state.locked || event.shiftKey || Math.abs(deltaX) * 2 > Math.abs(deltaY)) return;
    if (event.timeStamp - lastTime > WHEEL_PAUSE_MS) [gesture, scrolled] = [Symbol(), 0];
    lastTime = event.timeStamp;
    if (event.ctrlKey) zoomBy(-Math.max(-15, Math.min(15, deltaY)));
    else if (Math.abs((scrolled += deltaY)) >= WHEEL_STEP) {
      select();
      const shown = shownPlane(state.session.current);
      if (shown) moveTo(g.shifted(shown, 0, 0, Math.sign(scrolled) * STEP_MM), gesture);
      scrolled = 0;
    }
    changed();
  }, { passive: false });
}

const tidied = (tool, points) => (tool === "ellipse" && points.length === 3 ? g.squaredUp(points) : points);

function grabHandle(cut, isNear, gesture) {
  const { session, display } = state;
  for (const { index, tool, points_mm } of drawingsIn(session.selected, cut).toReversed()) {
    const handle = index === undefined || display.sketch ? -1 : points_mm.findLastIndex(isNear);
    if (handle < 0) continue;
    return { follow: (place) => session.redraw(index, { points_mm: tidied(tool, points_mm.with(handle, g.pointAt(cut, place))) }, gesture) };
  }
  const landmark = !display.tool && landmarksIn(cut).find(({ at }) => isNear(at));
  if (!landmark) return null;
  const level = g.shifted(cut, 0, 0, g.heightOf(cut, landmark.at));
  return { follow: (place) => moveLandmark(session, landmark.id, g.pointAt(level, place), gesture) };
}

/** A sketch's last point follows the pointer, until a click or the end of a drag fixes it. */
function stretchSketch(cut, place) {
  const { sketch } = state.display;
  sketch.points_mm = tidied(sketch.tool, sketch.points_mm.with(-1, g.pointAt(cut, place)));
}

function fixPoint(cut) {
  const { sketch } = state.display;
  const [last, before] = sketch.points_mm.toReversed();
  if (g.distance(last, before) < cut.size_mm / cut.pixels) return;
  if (sketch.points_mm.length < TOOLS[sketch.tool]) return void sketch.points_mm.push(last);
  state.session.draw(sketch);
  state.display.sketch = null;
}

function grabTool(cut, start) {
  const { session, display } = state;
  if (display.sketch?.view === session.selected) {
    stretchSketch(cut, start);
    fixPoint(cut);
  } else {
    const points_mm = [start, start].map((place) => g.pointAt(cut, place));
    display.sketch = { tool: display.tool, name: display.tool, view: session.selected, phase: display.phase, points_mm };
    display.playing &&= display.tool === "m-mode";
  }
  return { follow: (place) => display.sketch && stretchSketch(cut, place), drop: () => display.sketch && fixPoint(cut) };
}

function grabView(canvas, start, event, gesture) {
  const [shown, cut] = [shownPlane, cutOfView].map((of) => of(state.session.current));
  if (!shown) return null;
  if (event.shiftKey || event.button === RIGHT_BUTTON) {
    const isAtHub = Math.hypot(start.x, start.y) < HUB;
    return { follow: (place) => lookAt(g.spun(shown, isAtHub ? 3 * (place.x - start.x) : angleOf(place) - angleOf(start))) };
  }
  if (event.ctrlKey || event.metaKey || event.button === MIDDLE_BUTTON) {
    return { follow: ({ x, y }) => lookAt(g.shifted(shown, (start.x - x) * cut.size_mm, (start.y - y) * cut.size_mm, 0)) };
  }
  const isNear = (point) => g.apart(g.placeOf(cut, point), start) * canvas.clientWidth < REACH_PIXELS;
  const tilt = { follow: ({ x, y }) => moveTo(g.tilted(shown, x - start.x, y - start.y), gesture) };
  return grabHandle(cut, isNear, gesture) ?? (state.display.tool ? grabTool(cut, start) : tilt);
}

/** `nameOf` tells which view the canvas shows now. */
export function attachView(canvas, nameOf) {
  const select = () => (state.session.selected = nameOf());
  function hover(place) {
    const cut = state.display.sketch?.view === nameOf() && cutOfView(state.session.view(nameOf()));
    if (cut) stretchSketch(cut, place);
    return cut;
  }
  attachDrag(canvas, (start, event, gesture) => select() && grabView(canvas, start, event, gesture), hover);
  attachWheel(canvas, select);
}

/** One of the two cuts through the selected plane. It is held still for as long as only its own line has moved. */
export function crossCut(which) {
  const { held } = state.display;
  const shown = shownPlane(state.session.current);
  if (held?.which === which && held.shown === JSON.stringify(shown)) return held.cut;
  return shown && g.orthogonalCuts(shown)[which];
}

/** The line follows the pointer: by its middle it slides, and by an end it turns about the middle. */
export function attachCut(canvas, which) {
  attachDrag(canvas, (start, event, gesture) => {
    const [shown, plane] = [shownPlane(state.session.current), crossCut(which)];
    if (!shown) return null;
    const cut = cutOf(plane, 0);
    const middle = g.placeOf(cut, shown.center_mm);
    const slides = event.ctrlKey || event.metaKey || Math.abs(start.x - middle.x) < HUB;
    const rise = (place) => g.dot(g.add(g.pointAt(cut, place), g.pointAt(cut, start), -1), shown.normal);
    const turn = (place) => angleOf(place, middle) - angleOf(start, middle);
    return {
      follow(place) {
        moveTo(slides ? g.shifted(shown, 0, 0, rise(place)) : g.rotated(shown, cut.normal, turn(place)), gesture);
        state.display.held = { which, cut: plane, shown: JSON.stringify(shownPlane(state.session.current)) };
      },
    };
  });
  attachWheel(canvas, () => {});
}

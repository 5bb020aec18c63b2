// What is drawn over a picture, on the screen and in an export alike.

import { landmarksIn, outlinesIn } from "./anatomy.js";
import { drawingsIn, valueOf } from "./drawings.js";
import { add, cross, placeOf } from "./geometry.js";

const [ACCENT, MEASURE, LANDMARK] = ["#53b7f0", "#ffe14d", "#7bed7b"];
const ROOMY = 260; // pixels across, from which landmarks are named
const OTHER_PHASE = 0.45; // the opacity of a measure that was drawn in another

/** Draws in a square of `side` pixels, at places. */
class Pen {
  constructor(context, side) {
    Object.assign(this, { context, side });
    context.font = `${Math.max(11, side / 36)}px system-ui, sans-serif`;
    context.lineJoin = "round";
    context.textBaseline = "middle";
  }

  #pixels({ x, y }) { return [(x + 0.5) * this.side, (y + 0.5) * this.side]; }

  line(places, colour, width = 1.25) {
    this.context.beginPath();
    for (const place of places) this.context.lineTo(...this.#pixels(place));
    Object.assign(this.context, { strokeStyle: colour, lineWidth: width }).stroke();
  }

  dot(place, colour) {
    this.context.beginPath();
    this.context.arc(...this.#pixels(place), 3.5, 0, 2 * Math.PI);
    Object.assign(this.context, { strokeStyle: colour, lineWidth: 1.5 }).stroke();
  }

  /** Centred `below` so many pixels, but kept within the picture. */
  text(text, place, colour, below = 0) {
    const [x, y] = this.#pixels(place);
    const { width } = this.context.measureText(text);
    const at = [Math.max(4, Math.min(this.side - width - 4, x - width / 2)), y + below];
    Object.assign(this.context, { strokeStyle: "#000c", fillStyle: colour, lineWidth: 2.5 }).strokeText(text, ...at);
    this.context.fillText(text, ...at);
  }
}

const drawn = new WeakMap();

/** Has `draw(pen, content)` repaint an overlay on the screen, unless it shows that already. */
export function repaint(canvas, side, draw, content) {
  const key = JSON.stringify([side, devicePixelRatio, content]);
  if (key === drawn.get(canvas)) return;
  drawn.set(canvas, key);
  const pixels = Math.round(side * devicePixelRatio);
  if (canvas.width !== pixels || canvas.height !== pixels) canvas.width = canvas.height = pixels;
  const context = canvas.getContext("2d");
  context.reset();
  context.scale(devicePixelRatio, devicePixelRatio);
  if (content) draw(new Pen(context, side), content);
}

export const penOver = (canvas) => new Pen(canvas.getContext("2d"), canvas.width);

function drawScale(pen, size_mm) {
  const length = [20, 10, 5].find((mm) => mm < size_mm / 3) ?? 1;
  const [right, width, y] = [0.46, length / size_mm, 0.46];
  pen.line([{ x: right - width, y }, { x: right, y }], "#fff", 2.5);
  pen.text(`${length} mm`, { x: right - width / 2, y }, "#fff", -12);
}

function ellipseThrough([first, second, third]) {
  const middle = add(first, add(second, first, -1), 0.5);
  const [along, across] = [second, third].map((end) => add(end, middle, -1));
  const turns = Array.from({ length: 65 }, (_, i) => (i * Math.PI) / 32);
  return turns.map((turn) => add(add(middle, along, Math.cos(turn)), across, Math.sin(turn)));
}

function drawDrawing(pen, { path, handles, value, colour, isFaint }) {
  pen.context.globalAlpha = isFaint ? OTHER_PHASE : 1;
  pen.line(path, colour);
  for (const place of handles) pen.dot(place, MEASURE);
  pen.text(value, handles[1], MEASURE, 14);
  pen.context.globalAlpha = 1;
}

/** All that lies over a view's picture, at places in it. */
export function marksOn(view, cut, phase) {
  const placed = (points) => points.map((point) => placeOf(cut, point));
  function flattened(drawing) {
    const { tool, points_mm } = drawing;
    return {
      path: placed(tool === "ellipse" && points_mm.length === 3 ? ellipseThrough(points_mm) : points_mm),
      handles: placed(points_mm),
      value: valueOf(drawing),
      colour: tool === "m-mode" ? ACCENT : MEASURE,
      isFaint: tool !== "m-mode" && drawing.phase !== phase,
    };
  }
  return {
    structures: outlinesIn(cut, phase),
    landmarks: landmarksIn(cut).map(({ name, at }) => ({ name, place: placeOf(cut, at) })),
    drawings: drawingsIn(view, cut).map(flattened),
    size_mm: cut.size_mm,
  };
}

export function drawMarks(pen, { structures, landmarks, drawings, size_mm }) {
  const fromCorner = ([x, y]) => ({ x: x - 0.5, y: y - 0.5 });
  for (const { loops, colour } of structures) for (const loop of loops) pen.line([...loop, loop[0]].map(fromCorner), colour, 1);
  for (const { name, at, colour } of structures) pen.text(name, fromCorner(at), colour);
  for (const { name, place } of landmarks) {
    pen.dot(place, LANDMARK);
    if (pen.side >= ROOMY) pen.text(name, place, LANDMARK, -13);
  }
  for (const drawing of drawings) drawDrawing(pen, drawing);
  drawScale(pen, size_mm);
}

/** Where a plane crosses a cut: a line's two ends, and the plane's centre. */
export function crossing(cut, plane) {
  const along = cross(plane.normal, cut.normal);
  const rounded = ({ x, y }) => ({ x: Math.round(x * 1e4) / 1e4, y: Math.round(y * 1e4) / 1e4 });
  return [-2, 2, 0].map((widths) => rounded(placeOf(cut, add(plane.center_mm, along, widths * cut.size_mm))));
}

export function drawCrossing(pen, [first, last, centre]) {
  pen.line([first, last], ACCENT);
  pen.dot(centre, ACCENT);
}

// Planes as the server sends them: center_mm, normal, x_axis and size_mm. Every function returns a new one.
// A place is { x, y } in a plane's picture, in its widths from the centre.

export const add = (a, b, times = 1) => a.map((value, i) => value + times * b[i]);
export const dot = (a, b) => a.reduce((sum, value, i) => sum + value * b[i], 0);
export const cross = (a, b) => [0, 1, 2].map((i) => a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3]);
export const distance = (a, b) => Math.hypot(...add(a, b, -1));
export const apart = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);
const scaled = (a, times) => a.map((value) => value * times);
const yAxis = (plane) => cross(plane.normal, plane.x_axis);
const ROUNDING = 1e-4; // in millimetres, and in radians

export const heightOf = (plane, point) => dot(add(point, plane.center_mm, -1), plane.normal);
export const pointAt = (plane, { x, y }) => shifted(plane, x * plane.size_mm, y * plane.size_mm, 0).center_mm;

export function placeOf(plane, point) {
  const offset = scaled(add(point, plane.center_mm, -1), 1 / plane.size_mm);
  return { x: dot(offset, plane.x_axis), y: dot(offset, yAxis(plane)) };
}

/** Whether they cut the volume alike, however their pictures lie. */
export const coincide = (a, b) => Math.hypot(...cross(a.normal, b.normal), heightOf(a, b.center_mm)) < ROUNDING;

/** Moved by millimetres: rightwards and downwards in its picture, and along its normal. */
export function shifted(plane, right, down, through) {
  return { ...plane, center_mm: add(add(add(plane.center_mm, plane.x_axis, right), yAxis(plane), down), plane.normal, through) };
}

/** Turned by radians about a unit axis through its centre. */
export function rotated(plane, axis, angle) {
  const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
  const turn = (vector) => add(add(scaled(vector, cos), cross(axis, vector), sin), axis, dot(axis, vector) * (1 - cos));
  return { ...plane, normal: turn(plane.normal), x_axis: turn(plane.x_axis) };
}

/** Tilted by radians, so that its right edge, then its lower edge, moves along the normal. */
export function tilted(plane, right, down) {
  const sideways = rotated(plane, yAxis(plane), -right);
  return rotated(sideways, sideways.x_axis, down);
}

/** With its picture turned clockwise. */
export const spun = (plane, angle) => rotated(plane, plane.normal, -angle);
export const mirrored = (plane) => ({ ...plane, normal: scaled(plane.normal, -1), x_axis: scaled(plane.x_axis, -1) });

/** The two cuts at right angles. In both, the plane is the horizontal line and its normal points down. */
export function orthogonalCuts(plane) {
  return [plane.x_axis, yAxis(plane)].map((x_axis) => ({ ...plane, x_axis, normal: cross(x_axis, plane.normal) }));
}

/** A look is how a picture was panned, turned and mirrored. This one takes a plane's own picture to `shown`. */
export function lookBetween(plane, shown) {
  const isMirrored = dot(plane.normal, shown.normal) < 0;
  const { x_axis } = isMirrored ? mirrored(shown) : shown;
  const offset = add(shown.center_mm, plane.center_mm, -1);
  const turn = -Math.atan2(dot(x_axis, yAxis(plane)), dot(x_axis, plane.x_axis));
  return { right: dot(offset, plane.x_axis), down: dot(offset, yAxis(plane)), turn, isMirrored };
}

export function withLook(plane, look) {
  if (!look) return plane;
  const turned = spun(shifted(plane, look.right, look.down, 0), look.turn);
  return look.isMirrored ? mirrored(turned) : turned;
}

export function withoutLook(shown, look) {
  if (!look) return shown;
  return shifted(spun(look.isMirrored ? mirrored(shown) : shown, -look.turn), -look.right, -look.down, 0);
}

/** The ends of an ellipse's first axis, and the end of its second that is as far out as `near`. */
export function squaredUp([first, second, near]) {
  const along = add(second, first, -1);
  const middle = add(first, along, 0.5);
  return [first, second, add(near, along, -dot(add(near, middle, -1), along) / (dot(along, along) || 1))];
}

// Planes as the server sends them: center_mm, normal, x_axis and size_mm. Every function returns a new one.

const add = (a, b, times) => a.map((value, i) => value + times * b[i]);
const cross = (a, b) => [0, 1, 2].map((i) => a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3]);
const turned = (a, towards, angle) => add(a.map((value) => value * Math.cos(angle)), towards, Math.sin(angle));
const yAxis = (plane) => cross(plane.normal, plane.x_axis);

export const geometryOf = ({ center_mm, normal, x_axis, size_mm }) => ({ center_mm, normal, x_axis, size_mm });

/** Moved by millimetres: rightwards and downwards in its picture, and along its normal. */
export function shifted(plane, right, down, through) {
  return { ...plane, center_mm: add(add(add(plane.center_mm, plane.x_axis, right), yAxis(plane), down), plane.normal, through) };
}

/** Tilted by radians, so that its right edge, then its lower edge, moves along the normal. */
export function tilted(plane, right, down) {
  const normal = turned(turned(plane.normal, plane.x_axis, -right), yAxis(plane), -down);
  return { ...plane, normal, x_axis: turned(plane.x_axis, plane.normal, right) };
}

/** With its picture turned clockwise. */
export const spun = (plane, angle) => ({ ...plane, x_axis: turned(plane.x_axis, yAxis(plane), -angle) });

export const mirrored = (plane) => ({ ...plane, normal: plane.normal.map((v) => -v), x_axis: plane.x_axis.map((v) => -v) });

/** The two cuts at right angles. In both, the plane is the horizontal line and its normal points down. */
export function orthogonalCuts(plane) {
  return [plane.x_axis, yAxis(plane)].map((x_axis) => ({ ...plane, x_axis, normal: cross(x_axis, plane.normal) }));
}

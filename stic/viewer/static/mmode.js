// The grey levels along a line, through two beats. It takes the strip's place while the selected view has such a line.

import * as api from "./api.js";
import { $, update } from "./dom.js";
import { drawingsIn } from "./drawings.js";
import { latest } from "./latest.js";
import { greyLevels } from "./screens.js";
import { changed, cutOfView, state } from "./state.js";

const [ROWS, BEATS] = [160, 2];
let traced = {};

function line() {
  const cut = state.session && cutOfView(state.session.current);
  return cut && drawingsIn(state.session.selected, cut).findLast(({ tool }) => tool === "m-mode");
}

const keyOf = ({ points_mm }) => JSON.stringify([state.openId, points_mm]);

export const wantMMode = latest(async () => {
  const wanted = line();
  if (!wanted || keyOf(wanted) === traced.key) return;
  traced = { key: keyOf(wanted), grey: await api.mMode(state.openId, wanted.points_mm, ROWS) };
  changed();
});

export function paintMMode() {
  const isShown = Boolean(line() && traced.grey);
  update($("m-mode"), { hidden: !isShown });
  update($("strip"), { hidden: isShown });
  if (!isShown) return;
  const [canvas, levels, frames] = [$("m-mode").querySelector("canvas"), greyLevels(), traced.grey.length / ROWS];
  const image = new ImageData(BEATS * frames, ROWS);
  for (let i = 0; i < image.width * ROWS; i++) {
    const grey = levels[traced.grey[Math.floor(i / image.width) * frames + (i % frames)]];
    image.data.set([grey, grey, grey, 255], 4 * i);
  }
  Object.assign(canvas, { width: image.width, height: ROWS }).getContext("2d").putImageData(image, 0, 0);
  $("m-mode").style.setProperty("--at", `${(100 * (state.display.phase + 0.5)) / image.width}%`);
}

// The selected view as a PNG or a GIF, drawn by the same code as the screen.

import { loadOutlines } from "./anatomy.js";
import * as api from "./api.js";
import { element } from "./dom.js";
import { drawMarks, marksOn, penOver } from "./overlay.js";
import { paintFrame, showsFlow } from "./screens.js";
import { cutOfView, state } from "./state.js";

const SIDE = 600;
const KEPT_MS = 60_000; // for the browser to take the file

export async function exportView(format) {
  const { volume, current } = state.session;
  const { name } = state.items.find(({ id }) => id === volume.id);
  const cut = cutOfView(current);
  if (!cut) throw new Error("This view has no plane to export.");
  const phases = format === "gif" ? [...Array(volume.frames).keys()] : [state.display.phase];
  const [cine] = await api.slices(volume, [cut], showsFlow());
  const [small, canvas] = [element("canvas", {}), element("canvas", { width: SIDE, height: SIDE })];
  const pngs = [];
  for (const phase of phases) {
    if (state.display.outlines) await loadOutlines([cut], phase);
    if (state.openId !== volume.id) throw new Error("The export was cut short by opening another volume.");
    paintFrame(small, cine, phase);
    canvas.getContext("2d").drawImage(small, 0, 0, SIDE, SIDE);
    const pen = penOver(canvas);
    drawMarks(pen, marksOn(current.view, cut, phase));
    pen.text(current.view, { x: -0.5, y: -0.47 }, "#fff");
    if (format === "gif") pngs.push(canvas.toDataURL().split(",")[1]);
  }
  const blob = await (format === "gif" ? api.gif(volume.id, pngs) : new Promise((done) => canvas.toBlob(done)));
  const href = URL.createObjectURL(blob);
  const stem = name.replace(/(\.seq|\.nii)?\.\w+$/, "");
  element("a", { href, download: `${stem}-${current.view}.${format}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), KEPT_MS);
}

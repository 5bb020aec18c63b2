// Keeps canvases showing the cuts that they are asked for. The server reslices; this only maps grey levels.

import * as api from "./api.js";

const SETTLE_MS = 120; // after the last change, before whole cines are fetched

export class Screens {
  #screens = new Map(); // canvas -> { cut, key, moving, cine, shownKey }
  #palette = new Uint32Array(256);
  #fetching = false;
  #timer;

  constructor(onError) {
    this.onError = onError;
    this.phase = 0;
    this.setLevels(0, 1);
  }

  setLevels(brightness, contrast) {
    for (let grey = 0; grey < 256; grey++) {
      const level = Math.max(0, Math.min(255, Math.round((grey - 128) * contrast + 128 + brightness)));
      this.#palette[grey] = 0xff000000 | (level * 0x010101);
    }
    this.paint();
  }

  /** `wanted` is [canvas, cut or null, moving]. A moving screen gets its whole cine once the cut is at rest. */
  show(volume, wanted) {
    const before = this.#screens;
    this.volume = volume;
    this.#screens = new Map();
    for (const [canvas, cut, moving] of wanted) {
      const key = JSON.stringify([volume.id, cut]);
      const kept = before.get(canvas)?.id === volume.id ? before.get(canvas) : {};
      if (cut) this.#screens.set(canvas, Object.assign(kept, { id: volume.id, cut, key, moving }));
      if (!cut || !kept.cine) canvas.getContext("2d").clearRect(0, 0, canvas.width, canvas.height);
    }
    clearTimeout(this.#timer);
    this.#refresh();
  }

  /** One request at a time, always for the latest cuts, so that a drag never queues. */
  async #refresh() {
    if (this.#fetching) return;
    const stale = () => [...this.#screens.values()].filter((screen) => screen.shownKey !== screen.key);
    this.#fetching = true;
    while (stale().length && (await this.#fetch(stale().slice(0, 16), this.phase)));
    this.#fetching = false;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(async () => {
      for (const screen of this.#screens.values()) {
        if (!this.#fetching && screen.moving && screen.cine?.count < this.volume.frames) await this.#fetch([screen]);
      }
    }, SETTLE_MS);
  }

  async #fetch(screens, phase) {
    const keys = screens.map((screen) => screen.key);
    try {
      const cines = await api.slices(this.volume.id, screens.map(({ cut }) => ({ ...cut, phase })), this.volume.frames);
      screens.forEach((screen, i) => {
        if (phase !== undefined || screen.key === keys[i]) Object.assign(screen, { cine: cines[i], shownKey: keys[i], drawn: null });
      });
    } catch (error) {
      this.onError(error);
      return false;
    }
    this.paint(true);
    return true;
  }

  /** With `onlyChanged`, screens that already show the current phase are left alone. */
  paint(onlyChanged = false) {
    for (const [canvas, screen] of this.#screens) {
      if (!screen.cine) continue;
      const { pixels, count, grey } = screen.cine;
      const frame = this.phase % count;
      if (onlyChanged && screen.drawn === frame) continue;
      const image = new ImageData(pixels, pixels);
      const words = new Uint32Array(image.data.buffer);
      for (let i = 0, at = frame * words.length; i < words.length; i++) words[i] = this.#palette[grey[at + i]];
      if (canvas.width !== pixels || canvas.height !== pixels) canvas.width = canvas.height = pixels;
      canvas.getContext("2d").putImageData(image, 0, 0);
      screen.drawn = frame;
      Object.assign(canvas.dataset, { shown: screen.shownKey, frames: count });
    }
  }
}

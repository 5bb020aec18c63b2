// Puts the page together: the header, the controls, and the clock that plays the beat.

import { act } from "./actions.js";
import { goTo, lookAhead, start } from "./cases.js";
import { $, update } from "./dom.js";
import { renderMeasures, wantValues } from "./drawings.js";
import { attachKeys } from "./keys.js";
import { paintMMode, wantMMode } from "./mmode.js";
import { attachPanels, paintOverlays, renderPanels, wantPictures } from "./panels.js";
import { isRedrawing, paintScreens } from "./screens.js";
import { changed, onChange, state } from "./state.js";
import { position, renderWorklist } from "./worklist.js";

const UNKNOWN_BEAT_MS = 430;
const LOOK_AHEAD_MS = 1500;
const SLIDERS = ["brightness", "contrast", "zoom"];
const VERDICT_TONES = { good: "good", limited: "warn", unusable: "bad" };
const { display } = state;

function renderHeader() {
  const { session, setup, message, locked } = state;
  const { name = "Opening…", problem = "" } = state.items[position()] ?? {};
  update($("name"), { textContent: name, title: name });
  const mode = [setup?.blind && "blind", setup?.reader && `reader: ${setup.reader}`].filter(Boolean).join(" · ");
  update($("mode"), { textContent: mode, hidden: !mode });
  const quality = session?.volume.quality;
  update($("verdict"), { textContent: quality ? `Volume ${quality.text}` : "", className: VERDICT_TONES[quality?.verdict] ?? "" });
  const { text, tone } = session?.dirty && message.tone !== "bad" && !locked ? { text: "Unsaved changes", tone: "warn" } : message;
  update($("message"), { textContent: text, className: tone });
  update($("failure"), { textContent: session ? "" : problem && `${problem} Enter goes on to the next volume.` });
  if ($("diagnosis").value !== session?.diagnosis) $("diagnosis").value = session?.diagnosis ?? "";
  $("diagnosis").disabled = !session;
  document.body.classList.toggle("failed", !session);
  document.body.classList.toggle("blind", Boolean(setup?.blind));
  document.body.inert = locked;
}

function renderClock() {
  const { frames, frame_time_ms } = state.session.volume;
  const rate = frames === 1 ? "" : frame_time_ms ? ` · ${Math.round(60_000 / frames / frame_time_ms)} bpm` : " · rate not recorded";
  update($("clock"), { textContent: `${String(display.phase + 1).padStart(2, "\u2007")} / ${frames}${rate}` });
  update($("phase"), { max: frames - 1, value: display.phase });
  paintMMode();
}

function renderControls() {
  update($("selected"), { textContent: state.session.selected });
  update($("play"), { textContent: display.playing ? "Pause" : "Play" });
  for (const name of SLIDERS) $(name).value = display[name];
  for (const button of document.querySelectorAll("[aria-pressed]")) {
    const { action } = button.dataset;
    button.ariaPressed = action === display.tool || display[action] === true;
  }
  document.querySelector("[data-action=flow]").hidden = !state.session.volume.has_flow;
  renderClock();
}

/** After a failure nothing more is fetched until the reader does something, or the page would ask without end. */
let lastFailure;

function render() {
  renderHeader();
  renderWorklist();
  renderMeasures();
  renderPanels();
  if (!state.session) return;
  renderControls();
  const isNewFailure = state.message.tone === "bad" && state.message !== lastFailure;
  lastFailure = state.message;
  if (!isNewFailure) for (const want of [wantPictures, wantValues, wantMMode]) want();
}

function tick(now) {
  requestAnimationFrame(tick);
  if (!state.session || !display.playing || isRedrawing) return;
  const { frames, frame_time_ms } = state.session.volume;
  const phase = Math.floor(now / (frame_time_ms ?? UNKNOWN_BEAT_MS / frames)) % frames;
  if (phase === display.phase) return;
  display.phase = phase;
  paintScreens();
  renderClock();
  if (display.outlines || state.session.drawings.length) paintOverlays();
}

function onInput(id, apply) {
  $(id).oninput = () => {
    apply($(id).value);
    changed();
  };
}

for (const button of document.querySelectorAll("[data-action]")) {
  button.onclick = () => act(button.dataset.action, Number(button.dataset.amount ?? 1));
}
// After a click, Enter and Space are shortcuts again.
addEventListener("click", ({ target, detail }) => detail && target.closest("button")?.blur());
$("worklist").onclick = ({ target }) => target.closest("button") && goTo(target.closest("button").value);
for (const name of SLIDERS) onInput(name, (value) => (display[name] = Number(value)));
onInput("phase", (value) => Object.assign(display, { phase: Number(value), playing: false }));
onInput("diagnosis", (value) => (state.session.diagnosis = value));
addEventListener("beforeunload", (event) => state.session?.dirty && event.preventDefault());
attachPanels();
attachKeys();
onChange(render);
requestAnimationFrame(tick);
await start();
setInterval(lookAhead, LOOK_AHEAD_MS);

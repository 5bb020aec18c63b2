// The list of volumes: keeping it fresh, and showing how far each has come.

import * as api from "./api.js";
import { $, element, toneOf, whenDifferent } from "./dom.js";
import { changed, state } from "./state.js";

export const position = () => state.items.findIndex(({ id }) => id === state.openId);
export const needsWork = ({ progress, problem }) => progress !== "done" && !problem;
export const nextToDo = () => state.items.slice(position() + 1).find(needsWork);

/** Rows up to the open one keep their places, so that sorting never puts a volume behind the reader. */
export async function refreshWorklist() {
  const before = state.items;
  const fresh = new Map((await api.worklist()).map((item) => [item.id, item]));
  if (state.items !== before) return; // a save has overtaken it
  const passed = state.items.slice(0, position() + 1).map(({ id }) => id);
  state.items = [...new Set([...passed, ...fresh.keys()])].map((id) => fresh.get(id)).filter(Boolean);
  changed();
}

function noteOf({ progress, problem, confidence }) {
  if (problem) return ["!", "bad"];
  if (progress !== "waiting") return { done: ["✓", "good"], "partly done": ["partly done", "warn"], "by others": ["labelled", ""] }[progress];
  return confidence === null ? ["", ""] : [confidence.toFixed(2), toneOf(confidence)];
}

function row(item) {
  const [note, tone] = noteOf(item);
  const button = element("button", { value: item.id },
    element("span", { textContent: item.name }), element("span", { textContent: note, className: `note ${tone}` }));
  if (item.problem) button.append(element("small", { textContent: item.problem, className: "bad" }));
  return element("li", {}, button);
}

let drawnItems;
const markOpen = whenDifferent(([id]) => {
  for (const button of $("worklist").querySelectorAll("button")) button.classList.toggle("current", button.value === id);
  $("worklist").querySelector(".current")?.scrollIntoView({ block: "nearest" });
});

export function renderWorklist() {
  const { items, openId } = state;
  if (items !== drawnItems) {
    $("worklist").replaceChildren(...items.map(row));
    $("worklist").querySelector(`[value="${openId}"]`)?.classList.add("current");
    $("progress").textContent = `${items.filter(({ progress }) => progress === "done").length} / ${items.length}`;
    drawnItems = items;
  }
  markOpen([openId]);
}

// Calls to the server. Every address starts with its token.

export class Conflict extends Error {}
export class Stopped extends Error {
  message = "The viewer has stopped. Your edits are still here: run the same stic view command again, then save.";
}

const TOKEN_LENGTH = 32;
const bytesOf = (text) => new TextEncoder().encode(text);
let key;

/** Take up the token of a server that was started again. access.py says how. */
async function rejoin() {
  const salt = await (await fetch("/salt")).text();
  const signer = await crypto.subtle.importKey("raw", bytesOf(key), { name: "HMAC", hash: "SHA-256" }, false, ["sign"]);
  const signature = new Uint8Array(await crypto.subtle.sign("HMAC", signer, bytesOf(salt)));
  const token = [...signature].map((byte) => byte.toString(16).padStart(2, "0")).join("").slice(0, TOKEN_LENGTH);
  history.replaceState(null, "", `/${token}/${location.hash}`);
}

async function call(path, body) {
  const send = () => fetch(path, body && { method: "POST", body: JSON.stringify(body) });
  const response = await send().then((first) => (first.status === 403 ? rejoin().then(send) : first)).catch(() => null);
  if (!response || response.status === 403) throw new Stopped();
  if (response.ok) return response;
  const { error = `Error ${response.status}` } = await response.json().catch(() => ({}));
  throw response.status === 409 ? new Conflict(error) : new Error(error);
}

const json = async (path, body) => (await call(path, body)).json();
const bytes = async (path, body) => new Uint8Array(await (await call(path, body)).arrayBuffer());

export async function setup() {
  const answer = await json("setup");
  key = answer.key;
  return answer;
}

export const worklist = () => json("worklist");
export const viewName = (typed) => json(`name?${new URLSearchParams({ typed })}`);
export const open = (id) => json(`cases/${id}/open`);
export const prepare = (id) => json(`cases/${id}/prepare`);
export const save = (id, labels) => json(`cases/${id}/save`, labels);
export const values = (id, drawings) => json(`cases/${id}/values`, { drawings });
export const landmarks = (id) => json(`cases/${id}/landmarks`);
export const planesWith = (id, landmarks, landmark) => json(`cases/${id}/planes`, { landmarks, landmark });
export const ends = (id) => json(`cases/${id}/ends`);
export const outlines = (id, cuts, phase) => json(`cases/${id}/outlines`, { cuts, phase });
export const mMode = (id, points_mm, pixels) => bytes(`cases/${id}/m-mode`, { points_mm, pixels });
export const gif = async (id, pngs) => (await call(`cases/${id}/gif`, { pngs })).blob();

/** A cine for each cut: of one frame if a `phase` is given, else of all the volume's. */
export async function slices({ id, frames }, cuts, flow, phase) {
  const all = await bytes(`cases/${id}/slices`, { cuts, flow, phase });
  const count = phase === undefined ? frames : 1;
  let at = 0;
  const next = (pixels) => all.subarray(at, (at += count * pixels * pixels));
  return cuts.map(({ pixels }) => ({ pixels, count, grey: next(pixels), flow: flow && next(pixels) }));
}

// Calls to the server. Addresses are relative, so each carries the page's token.

async function call(path, body) {
  const response = await fetch(path, body && { method: "POST", body: JSON.stringify(body) }).catch(() => {
    throw new Error("The viewer has stopped. Run stic view again; saved work is safe.");
  });
  if (!response.ok) throw new Error((await response.json().catch(() => ({}))).error ?? `Error ${response.status}`);
  return response;
}

export const worklist = async () => (await call("worklist")).json();
export const viewName = async (typed) => (await call(`name?${new URLSearchParams({ typed })}`)).json();
export const openCase = async (id) => (await call(`cases/${id}`)).json();
export const save = async (id, body) => (await call(`cases/${id}/save`, body)).json();

/** A cine for each cut: one frame if the cut names a phase, else all `frames`. */
export async function slices(id, cuts, frames) {
  const bytes = new Uint8Array(await (await call(`cases/${id}/slices`, { cuts })).arrayBuffer());
  let at = 0;
  return cuts.map(({ pixels, phase }) => {
    const count = phase === undefined ? frames : 1;
    return { pixels, count, grey: bytes.subarray(at, (at += count * pixels * pixels)) };
  });
}

export async function download(id, body) {
  const response = await call(`cases/${id}/export`, body);
  const href = URL.createObjectURL(await response.blob());
  Object.assign(document.createElement("a"), { href, download: response.headers.get("X-File-Name") }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

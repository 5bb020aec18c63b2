import { complain } from "./state.js";

/** Runs `work` one call at a time. Of the calls made meanwhile only the last is kept, so a drag never queues. */
export function latest(work) {
  let next = null;
  let running = null;
  async function run() {
    while (next) {
      const given = next;
      next = null;
      await work(...given).catch(complain);
    }
    running = null;
  }
  return (...given) => {
    next = given;
    return (running ??= run());
  };
}

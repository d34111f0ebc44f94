// What the tests of locks compete for.
import { setImmediate } from 'node:timers/promises';

/** A stock that is read and written in separate steps, so that two calls at once would both pass. */
export function store(left) {
  const order = async ({ quantity }) => {
    await setImmediate();
    state.left -= quantity;
  };
  const state = { left, tools: { look: () => state.left, order } };
  return state;
}

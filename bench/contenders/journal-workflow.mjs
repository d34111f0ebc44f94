import { proxyActivities, proxyLocalActivities } from '@temporalio/workflow';
import { skipPromiseStacks } from '../../dist/esm/workflows/temporal-internals/promise-stacks.js';

// A floor must not pay for what loop-veto avoids.
skipPromiseStacks();

const { ask_model, fetch_page } = proxyActivities({ startToCloseTimeout: '1m' });
const { store } = proxyLocalActivities({ startToCloseTimeout: '1m' });

/** The floor's activities, and before each a local activity that stores which one is next. */
export async function run({ prompt }) {
  const [turns, bytes] = prompt.match(/\d+/g).map(Number);
  for (let turn = 0; turn <= turns; turn++) {
    await store('model');
    await ask_model();
    await store(turn < turns ? 'tool' : 'end');
    if (turn < turns) await fetch_page({ bytes });
  }
  return { output: `Fetched ${turns}.` };
}

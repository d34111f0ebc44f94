import { proxyActivities } from '@temporalio/workflow';

const { ask_model, fetch_page } = proxyActivities({ startToCloseTimeout: '1m' });

/** As many activities as an agent needs, and nothing else. */
export async function run({ prompt }) {
  const [turns, bytes] = prompt.match(/\d+/g).map(Number);
  for (let turn = 0; turn < turns; turn++) {
    await ask_model();
    await fetch_page({ bytes });
  }
  await ask_model();
  return { output: `Fetched ${turns}.` };
}

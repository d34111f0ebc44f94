import { proxyActivities } from '@temporalio/workflow';

const { fetch_page } = proxyActivities({ startToCloseTimeout: '1m' });

/** As many activities as an agent needs, and nothing else. */
export async function run({ prompt }) {
  const [turns, bytes] = prompt.match(/\d+/g).map(Number);
  for (let turn = 0; turn < turns; turn++) {
    await fetch_page({ bytes: 0 });
    await fetch_page({ bytes });
  }
  await fetch_page({ bytes: 0 });
  return { output: `Fetched ${turns}.` };
}

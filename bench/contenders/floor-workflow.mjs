import { condition, continueAsNew, defineUpdate, proxyActivities, setHandler } from '@temporalio/workflow';

const { ask_model, fetch_page, count_and_fetch } = proxyActivities({ startToCloseTimeout: '1m' });

/** As many activities as an agent needs, and nothing else. */
async function agent({ prompt }, tool) {
  const [turns, bytes] = prompt.match(/\d+/g).map(Number);
  for (let turn = 0; turn < turns; turn++) {
    await ask_model();
    await tool({ bytes });
  }
  await ask_model();
  return { output: `Fetched ${turns}.` };
}

export const run = (input) => agent(input, fetch_page);
export const counted = (input) => agent(input, count_and_fetch);

/** The least that an exact shared budget can be: one workflow that adds up what it is sent. */
export async function counter(total = 0) {
  let updates = 0;
  setHandler(defineUpdate('add'), (amount) => {
    updates++;
    total += amount;
    return total;
  });
  await condition(() => updates >= 100);
  await continueAsNew(total);
}

import { condition, defineUpdate, proxyActivities, setHandler } from '@temporalio/workflow';

const { fetch_page } = proxyActivities({ startToCloseTimeout: '1m' });

/** The least that a gate can be: an update that runs one activity. */
export async function run() {
  setHandler(defineUpdate('call'), (args) => fetch_page(args));
  await condition(() => false);
}

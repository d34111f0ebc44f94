import http from 'node:http';
import { Context } from '@temporalio/activity';
import { inBatches } from '../../dist/esm/activities/batches.js';
import { fetch_page } from './page.mjs';
import { prebuiltWorker } from './prebuilt.mjs';

export { default as sdk } from '@temporalio/worker';

/** As a worker of ours does, it has one update in flight, which carries what came during the last one. */
const count = inBatches(async (calls) => {
  await Context.current()
    .client.workflow.getHandle('counter')
    .executeUpdate('add', { args: [calls.length] });
  return calls;
});
const count_and_fetch = (args) => count('counter', args).then(fetch_page);

/** The least that an activity can do to wait for a slow provider. One with no latency is not asked at all. */
export function worker({ baseUrl, ...options }) {
  const ask = () =>
    new Promise((resolve, reject) => {
      const request = http.request(baseUrl, { method: 'POST' }, (response) => response.resume().on('end', resolve));
      request.on('error', reject).end('Fetch pages: 0 of 0 bytes.');
    });
  const ask_model = baseUrl.endsWith('/0/v1') ? async () => {} : ask;
  return prebuiltWorker('floor', { ...options, activities: { ask_model, count_and_fetch } });
}

import http from 'node:http';
import { prebuiltWorker } from './prebuilt.mjs';

export { default as sdk } from '@temporalio/worker';

/** The least that an activity can do to wait for a slow provider. One with no latency is not asked at all. */
export function worker({ baseUrl, ...options }) {
  const ask = () =>
    new Promise((resolve, reject) => {
      const request = http.request(baseUrl, { method: 'POST' }, (response) => response.resume().on('end', resolve));
      request.on('error', reject).end('Fetch pages: 0 of 0 bytes.');
    });
  const ask_model = baseUrl.endsWith('/0/v1') ? async () => {} : ask;
  return prebuiltWorker('floor', { ...options, activities: { ask_model } });
}

import { prebuiltWorker } from './prebuilt.mjs';

export { default as sdk } from '@temporalio/worker';

export const worker = ({ baseUrl, ...options }) => prebuiltWorker('floor', options);

import path from 'node:path';
import sdk from '@temporalio/worker';
import { fetch_page } from './page.mjs';

export { sdk };

/** It keeps no bundle in bench/node_modules, so it runs without the peers' packages. */
export const worker = ({ baseUrl, ...options }) =>
  sdk.Worker.create({
    ...options,
    activities: { fetch_page },
    workflowsPath: path.join(import.meta.dirname, 'update-workflow.mjs'),
  });

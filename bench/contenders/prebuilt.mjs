import fs from 'node:fs';
import path from 'node:path';
import sdk from '@temporalio/worker';
import { fetch_page } from './page.mjs';

/** A worker on Temporal's defaults. Its bundle is built on first use and then read from a file. */
export async function prebuiltWorker(name, options, webpackConfigHook) {
  const codePath = path.join(import.meta.dirname, `../node_modules/.${name}-bundle.js`);
  if (!fs.existsSync(codePath)) {
    const workflowsPath = path.join(import.meta.dirname, `${name}-workflow.mjs`);
    const { plugins } = options;
    const logger = new sdk.DefaultLogger('ERROR');
    const { code } = await sdk.bundleWorkflowCode({ workflowsPath, plugins, logger, webpackConfigHook });
    fs.writeFileSync(codePath, code);
  }
  return sdk.Worker.create({
    ...options,
    activities: { fetch_page, ...options.activities },
    workflowBundle: { codePath },
  });
}

// Starts what all test files share: a dev server, the lab's bundle, and a way to a time-skipping server.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { Connection } from '@temporalio/client';
import { TestWorkflowEnvironment } from '@temporalio/testing';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';
import { startDevServer } from '../../dist/esm/cli/embedded/dev-server.js';
import { findTemporalCli } from '../../dist/esm/cli/embedded/find-cli.js';

async function timeSkippingExecutable() {
  try {
    const path =
      process.env.TEMPORAL_TEST_SERVER_PATH ??
      execFileSync(process.execPath, ['scripts/test-server.mjs'], { stdio: 'pipe' });
    const executable = { type: 'existing-path', path: String(path).trim() };
    return fs.existsSync(executable.path) ? executable : null;
  } catch {
    const executable = { type: 'cached-download' };
    const started = await TestWorkflowEnvironment.createTimeSkipping({ server: { executable } }).catch(() => null);
    await started?.teardown();
    return started && executable;
  }
}

export default async function setup({ provide }) {
  const scratch = fs.mkdtempSync(path.join(os.tmpdir(), 'loop-veto-server-'));
  const cli = await findTemporalCli(console.log);
  const [server, { code }] = await Promise.all([
    startDevServer(cli, path.join(scratch, 'temporal.db')),
    bundleWorkflowCode({
      workflowsPath: path.join(import.meta.dirname, 'lab-workflows.cjs'),
      logger: new DefaultLogger('ERROR'),
      webpackConfigHook: (config) => ({
        ...config,
        devtool: 'inline-nosources-cheap-source-map',
        module: { ...config.module, rules: [] },
      }),
    }),
  ]);
  fs.writeFileSync(path.join(scratch, 'lab.js'), code);

  const address = `127.0.0.1:${server.port}`;
  const connection = await Connection.connect({ address });
  // Neither has the search attribute. Encrypted runs get their own, since nobody else could list them.
  for (const namespace of ['bare', 'sealed']) {
    await connection.workflowService.registerNamespace({
      namespace,
      workflowExecutionRetentionPeriod: { seconds: 86_400 },
    });
  }
  await connection.close();

  const timeSkipping = await timeSkippingExecutable();
  if (!timeSkipping)
    console.log('No time-skipping server could be had: its tests run on the dev server, with short real waits.');
  provide('shared', { address, ui: `http://127.0.0.1:${server.uiPort}`, cli, scratch, timeSkipping });

  return async () => {
    await server.stop();
    fs.rmSync(scratch, { recursive: true, force: true });
  };
}

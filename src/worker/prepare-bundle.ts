import { hash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import path from 'node:path';
import type { WorkerOptions } from '@temporalio/worker';
import { messageOf, UsageError } from '../basics/errors.js';
import packagePaths from '../files/package-paths.cjs';
import { readJsonFile } from '../files/read-json.js';
import { LEDGER_WORKFLOW } from '../format/protocol.js';
import { importWorkflows, loadDataConverter, sealsFailures } from '../history/temporal-internals.js';
import { type TelemetryOptions, TRACING } from '../telemetry/span.js';
import { FAILED_TO_LOAD } from '../workflows/sandbox/load.js';
import { prepareSandbox, type WorkerFacts } from '../workflows/temporal-internals/prepare.js';

const SOURCE_MAP = '//# sourceMappingURL=data:';
const TRIAL_MS = 5000;

/**
 * Appends `prepareSandbox` to a worker's bundle, whether that is given or Temporal is about to build it.
 * `files` names the agents' files if `bundleAgents` built it. Such a bundle loads them as its worker starts.
 * With `tracing`, its runs report spans.
 */
export function withPreparedBundle(
  options: WorkerOptions,
  agents: string[],
  files?: string,
  tracing?: TelemetryOptions | false,
): WorkerOptions {
  const { failureConverter } = loadDataConverter(options.dataConverter);
  const facts: WorkerFacts = {
    agents,
    // A pinned chat would keep its old hooks, and a pinned ledger its build for ever. The server refuses the request
    // from a worker that is not versioned.
    upgrading: options.workerDeploymentOptions?.useWorkerVersioning ? [...agents, LEDGER_WORKFLOW] : [],
    sealsFailures: sealsFailures(failureConverter),
    variables: Object.keys(process.env),
    failedToLoad: `${files ?? 'The bundle that holds an agent'} ${FAILED_TO_LOAD}`,
  };
  const traces = tracing ? `globalThis.${TRACING} = ${JSON.stringify(tracing)};\n` : '';
  function prepare(code: string): string {
    // After all the code, so that the source map stays right.
    const end = code.includes(SOURCE_MAP) ? code.lastIndexOf(SOURCE_MAP) : code.length;
    const prepared = `${code.slice(0, end)}\n;(${prepareSandbox})(${JSON.stringify(facts)});\n${traces}`;
    if (!files) tryLoading(prepared);
    return prepared + code.slice(end);
  }

  const { workflowBundle: bundle } = options;
  if (!bundle) return { ...options, bundlerOptions: afterBuild(options.bundlerOptions, prepare) };
  const code = 'code' in bundle ? bundle.code : readFileSync(bundle.codePath, 'utf8');
  const buildId = options.buildId ?? (options.useVersioning ? undefined : buildIdOf(code));
  return { ...options, buildId, workflowBundle: { code: prepare(code) } };
}

/** An id in Temporal's own form. Temporal would take it from the prepared bundle, which differs with a machine's variables. */
function buildIdOf(code: string): string {
  const { name, version } = Object(
    readJsonFile(path.join(packagePaths.folderOf('@temporalio/worker'), 'package.json')),
  );
  return `${name}@${version}+${hash('sha256', code)}`;
}

function afterBuild(
  options: WorkerOptions['bundlerOptions'],
  change: (code: string) => string,
): WorkerOptions['bundlerOptions'] {
  return {
    ...options,
    webpackConfigHook(given) {
      const config = options?.webpackConfigHook?.(given) ?? given;
      const plugins: typeof config.plugins = [
        ({ hooks, webpack }) =>
          hooks.thisCompilation.tap('loop-veto', (compilation) => {
            // This is the last stage, when the source map has been added.
            const last = { name: 'loop-veto', stage: webpack.Compilation.PROCESS_ASSETS_STAGE_REPORT };
            compilation.hooks.processAssets.tap(last, () => {
              // Temporal takes the first asset for the bundle.
              const [bundle] = compilation.getAssets();
              if (!bundle || compilation.errors.length > 0) return;
              const code = change(bundle.source.source().toString());
              compilation.updateAsset(bundle.name, new webpack.sources.RawSource(code));
            });
          }),
      ];
      return { ...config, plugins: [...(config.plugins ?? []), ...plugins] };
    },
  };
}

/**
 * Temporal loads a bundle's workflows only when a run begins. This loads them once now, so that a worker which reads
 * a variable does not start. Code that needs a real workflow ends the trial early, and then each run makes the check.
 */
function tryLoading(code: string): void {
  try {
    importWorkflows(code, TRIAL_MS);
  } catch (error) {
    if (messageOf(error).includes(FAILED_TO_LOAD)) throw new UsageError(messageOf(error));
  }
}

import { readFileSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import path from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { type BundleOptions, bundleWorkflowCode, DefaultLogger, type WorkflowBundle } from '@temporalio/worker';
import { messageOf, UsageError } from '../basics/errors.js';
import { aliases } from '../files/load-module.js';
import home from '../files/package-paths.cjs';
import { LEDGER_WORKFLOW } from '../format/protocol.js';
import { type AgentFolder, agentFile } from './agent-folder.js';
import { type Built, cachedBundle, writeWhole } from './bundle-cache.js';

export type SandboxOptions = Pick<
  BundleOptions,
  'workflowInterceptorModules' | 'payloadConverterPath' | 'failureConverterPath'
>;
type WebpackConfig = Parameters<NonNullable<BundleOptions['webpackConfigHook']>>[0];

const ESM_BUILD = path.join(home.root, 'dist', 'esm');
/** The Node modules that Temporal's sandbox provides. */
const PROVIDED = /^(node:)?(assert|url|util)$/;

/** The workflows of some agent folders and the ledger, bundled for the sandbox. */
export async function bundleAgents(folders: readonly AgentFolder[], options: SandboxOptions): Promise<WorkflowBundle> {
  const quote = JSON.stringify;
  const source = `
    import { agentWorkflow, ${LEDGER_WORKFLOW} } from 'loop-veto/workflow';
    ${folders.map(({ dir }, index) => `import agent${index} from ${quote(path.resolve(agentFile(dir)))};`).join('\n')}
    export const workflows = () => ({
      ${folders.map(({ tools }, index) => `${quote(tools.agent.name)}: agentWorkflow(agent${index}),`).join('\n')}
      ${LEDGER_WORKFLOW},
    });`;
  const recipe = readFileSync(path.join(home.build, 'worker', 'bundle.js'), 'utf8');
  const key = quote([source, options, recipe, home.root, home.folderOf('@temporalio/worker')]);
  return { code: await cachedBundle(key, (folder) => build(folder, source, options)) };
}

async function build(folder: string, source: string, options: SandboxOptions): Promise<Built> {
  // The agents load once for all runs, not once for each. Temporal freezes what such a module exports,
  // which zod's schemas do not survive, so they are joined into one module that exports only a function.
  const shared = path.join(folder, 'agents.mjs');
  const workflowsPath = path.join(folder, 'workflows.cjs');
  writeWhole(shared, source);
  writeWhole(workflowsPath, `module.exports = require('./agents.mjs').workflows();`);

  const report = { files: [] as string[], forbidden: [] as string[], errors: [] as string[] };
  try {
    const { code } = await bundleWorkflowCode({
      ...options,
      workflowsPath,
      preloadModules: [shared],
      logger: new DefaultLogger('ERROR', () => {}),
      webpackConfigHook: (config) => tune(config, report),
    });
    return { code, files: report.files };
  } catch (error) {
    const [forbidden] = report.forbidden;
    const [first = messageOf(error)] = report.errors;
    throw new UsageError(
      forbidden
        ? `${forbidden}, but an agent runs in the workflow sandbox, which has no I/O. Move that code to tools.ts.`
        : `Cannot bundle the agent: ${stripVTControlCharacters(first).split('\n').slice(0, 3).join(' ')}`,
    );
  }
}

function tune(config: WebpackConfig, report: Record<'files' | 'forbidden' | 'errors', string[]>): WebpackConfig {
  const sdk = Object.fromEntries(
    ['@temporalio/workflow', '@temporalio/common'].map((name) => [name, home.folderOf(name)]),
  );
  // Of Temporal's rules only the one for TypeScript stays, and it also applies inside node_modules.
  const rules = config.module?.rules?.flatMap((rule) =>
    rule && typeof rule === 'object' && rule.exclude ? [{ ...rule, exclude: undefined }] : [],
  );
  return {
    ...config,
    devtool: 'inline-nosources-cheap-source-map',
    optimization: { concatenateModules: true, usedExports: true, sideEffects: true },
    module: { ...config.module, rules },
    resolve: { ...config.resolve, alias: { ...config.resolve?.alias, ...aliases(ESM_BUILD), ...sdk } },
    plugins: [
      ...(config.plugins ?? []),
      (compiler) => {
        compiler.hooks.normalModuleFactory.tap('loop-veto', (factory) =>
          factory.hooks.beforeResolve.tap('loop-veto', ({ request, contextInfo }) => {
            if ((isBuiltin(request) && !PROVIDED.test(request)) || /^loop-veto\/(worker|client)/.test(request)) {
              report.forbidden.push(`${path.relative('.', contextInfo.issuer)} imports ${request}`);
            }
          }),
        );
        compiler.hooks.done.tap('loop-veto', ({ compilation }) => {
          report.files.push(...compilation.fileDependencies);
          report.errors.push(...compilation.errors.map(messageOf));
        });
      },
    ],
  };
}

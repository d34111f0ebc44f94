import { existsSync, readFileSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import path from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { type BundleOptions, bundleWorkflowCode, DefaultLogger, type WorkflowBundle } from '@temporalio/worker';
import { messageOf, UsageError } from '../basics/errors.js';
import { aliases, IMPORT_TEXT, ownZod, TEXT_FILE, typeScriptBeside } from '../files/load-module.js';
import packagePaths from '../files/package-paths.cjs';
import { LEDGER_WORKFLOW } from '../format/protocol.js';
import { type AgentFolder, agentFile } from './agent-folder.js';
import { type Built, cachedBundle } from './bundle-cache.js';
import { importMapper } from './tsconfig-paths.js';

type SandboxOptions = Omit<BundleOptions, 'workflowsPath'>;
type WebpackConfig = Parameters<NonNullable<BundleOptions['webpackConfigHook']>>[0];

const ESM_BUILD = path.join(packagePaths.root, 'dist', 'esm');
/** The Node modules that Temporal's sandbox provides. */
const PROVIDED = /^(node:)?(assert|url|util)$/;

/** Temporal wants the workflows in a file that exists. This one stands in for a module that is made in memory. */
const WORKFLOWS = path.join(packagePaths.root, 'package.json');
const IN_PACKAGE = /[\\/]node_modules[\\/].*\.[cm]?js$/;

const quote = JSON.stringify;
const inMemory = (type: string, source: string) => `data:${type};base64,${Buffer.from(source).toString('base64')}`;

/** What a build is made from, besides users' files. */
interface Recipe {
  /** The modules that are made in memory, by the name that imports them. */
  modules: Map<string, string>;
  /** The agents' files, by the name that imports them. */
  named: Record<string, string>;
  mapImport: ReturnType<typeof importMapper>;
}

type Report = Omit<Built, 'code'> & Record<'forbidden' | 'errors', string[]>;

/** The workflows of some agent folders and the ledger, bundled for the sandbox. */
export async function bundleAgents(
  folders: readonly AgentFolder[],
  { plugins = [], ...given }: SandboxOptions,
): Promise<WorkflowBundle> {
  // Plugins have their say here and not in Temporal's bundler, so that what they add is part of the cache's key.
  let options: BundleOptions = { ...given, workflowsPath: WORKFLOWS };
  for (const plugin of plugins) options = plugin.configureBundler?.(options) ?? options;

  const files = folders.map(({ dir }) => agentFile(dir));
  // webpack would read a `!` in an imported path as its own syntax, so the files are imported by alias.
  const named = Object.fromEntries(files.map((file, index) => [`loop-veto-agent-${index}`, path.resolve(file)]));
  // The agents load once for all runs, not once for each. Temporal freezes what such a module exports,
  // which zod's schemas do not survive, so they are joined into one module that exports only a function.
  const agents = `
    import { agentWorkflow, ${LEDGER_WORKFLOW} } from 'loop-veto/workflow';
    ${Object.keys(named)
      .map((name, index) => `import agent${index} from ${quote(name)};`)
      .join('\n')}
    export const workflows = () => ({
      ${folders.map(({ tools }, index) => `${quote(tools.agent.name)}: agentWorkflow(agent${index}),`).join('\n')}
      ${LEDGER_WORKFLOW},
    });`;
  const shared = `
    const { loadInSandbox } = require(${quote(path.join(ESM_BUILD, 'workflows', 'sandbox', 'load.js'))});
    module.exports = loadInSandbox(${quote(files.join(' or '))}, () => require('loop-veto-agents'));`;
  const modules = new Map([
    ['loop-veto-agents', inMemory('text/javascript', agents)],
    ['loop-veto-shared', inMemory('application/node', shared)],
    [WORKFLOWS, inMemory('application/node', `module.exports = require('loop-veto-shared').workflows();`)],
  ]);
  const mapImport = importMapper(files);

  const self = readFileSync(path.join(packagePaths.build, 'worker', 'bundle.js'), 'utf8');
  const key = quote([
    [...modules],
    named,
    options,
    self,
    process.env.NODE_ENV,
    packagePaths.folderOf('@temporalio/worker'),
  ]);
  const make = () => build({ modules, named, mapImport }, options);
  // No key can say what a plugin's function does to the build.
  return { code: options.webpackConfigHook ? (await make()).code : await cachedBundle(key, mapImport, make) };
}

async function build(recipe: Recipe, options: SandboxOptions): Promise<Built> {
  const report: Report = { files: [], imports: [], forbidden: [], errors: [] };
  const { webpackConfigHook: theirs = (config) => config } = options;
  try {
    const { code } = await bundleWorkflowCode({
      ...options,
      workflowsPath: WORKFLOWS,
      preloadModules: [...(options.preloadModules ?? []), 'loop-veto-shared'],
      logger: new DefaultLogger('ERROR', () => {}),
      webpackConfigHook: (config) => theirs(tune(config, recipe, report)),
    });
    return { code, files: report.files, imports: report.imports };
  } catch (error) {
    const [forbidden] = report.forbidden;
    const [first = messageOf(error)] = report.errors;
    throw new UsageError(
      forbidden ?? `Cannot bundle the agent: ${stripVTControlCharacters(first).split('\n').slice(0, 3).join(' ')}`,
    );
  }
}

/** Node loads a JavaScript file's imports as they are written, where the sandbox would take the `.ts` file beside one. */
function refuseTwoSources(issuer: string, request: string, report: Report): void {
  const file = path.resolve(path.dirname(issuer), request.endsWith('.js') ? request : `${request}.js`);
  const source = /\.[cm]?js$/.test(issuer) && existsSync(file) && typeScriptBeside(file);
  if (!source) return;
  const [importer, js, ts] = [issuer, file, source].map((each) => path.relative('.', each));
  const refusal = `${importer} imports ${js}, but the workflow sandbox would load ${ts}. Delete or rename one of the two.`;
  report.forbidden.push(refusal);
  throw new UsageError(refusal);
}

/** tools.ts can set neither an agent's instructions nor its model, so moving code there is not always the fix. */
function adviceOn(request: string): string {
  if (/^(node:)?(fs|path|module|process)(\/|$)/.test(request)) {
    return `${IMPORT_TEXT} A .json file can be imported too. Move any other I/O to tools.ts.`;
  }
  return `Move that code to tools.ts${request.startsWith('loop-veto/worker') ? ', or to model.ts if it makes a model' : ''}.`;
}

function tune(config: WebpackConfig, { modules, named, mapImport }: Recipe, report: Report): WebpackConfig {
  const sdk = Object.fromEntries(
    ['@temporalio/workflow', '@temporalio/common'].map((name) => [name, packagePaths.folderOf(name)]),
  );
  // Of Temporal's rules only the one for TypeScript stays, and it also applies inside node_modules.
  const typescript = (config.module?.rules ?? []).flatMap((rule) =>
    rule && typeof rule === 'object' && rule.exclude ? [{ ...rule, exclude: undefined }] : [],
  );
  const rules = [
    ...typescript,
    { test: TEXT_FILE, loader: path.join(packagePaths.build, 'worker', 'text-loader.cjs') },
    // As in Node, an installed library keeps the zod that it depends on.
    { exclude: IN_PACKAGE, resolve: { alias: ownZod() } },
  ];

  function redirect(issuer: string, request: string): string | null {
    if ((isBuiltin(request) && !PROVIDED.test(request)) || /^loop-veto\/(worker|client)/.test(request)) {
      report.forbidden.push(
        `${path.relative('.', issuer)} imports ${request}, but an agent runs in the workflow sandbox, which has no I/O. ${adviceOn(request)}`,
      );
    }
    const usersFile = path.isAbsolute(issuer) && !IN_PACKAGE.test(issuer) && !issuer.startsWith(ESM_BUILD);
    if (usersFile && request.startsWith('.')) refuseTwoSources(issuer, request, report);
    if (!usersFile || request.startsWith('.') || isBuiltin(request)) return null;
    const mapped = mapImport(issuer, request);
    report.imports.push([issuer, request, mapped]);
    return mapped;
  }

  return {
    ...config,
    devtool: 'inline-nosources-cheap-source-map',
    // By default webpack would write "development" for NODE_ENV, whatever the worker has.
    optimization: {
      concatenateModules: true,
      usedExports: true,
      sideEffects: true,
      nodeEnv: process.env.NODE_ENV || false,
    },
    module: { ...config.module, rules },
    resolve: { ...config.resolve, alias: { ...config.resolve?.alias, ...aliases(ESM_BUILD), ...sdk, ...named } },
    plugins: [
      ...(config.plugins ?? []),
      (compiler) => {
        compiler.hooks.normalModuleFactory.tap('loop-veto', (factory) =>
          factory.hooks.beforeResolve.tap('loop-veto', (data) => {
            const mapped = redirect(data.contextInfo.issuer, data.request);
            if (mapped) data.resolveOptions = { ...data.resolveOptions, alias: { [`${data.request}$`]: mapped } };
            data.request = modules.get(data.request) ?? data.request;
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

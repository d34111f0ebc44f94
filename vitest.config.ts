import { configDefaults, defineConfig } from 'vitest/config';

/** The files that start many processes, bundles or runs. Each keeps two cores busy, so they run one at a time. */
const SLOW =
  'test/{adoption,budgets,cli,compact,converter,credentials,deploys,embedded,incomplete-lists,limits,load,loading,long-readers,mcp,models,operating,pauses,readers,rollover,streams,unknown-records,worker-setup}.test.ts';

const suite = (name: string, include: string[], exclude: string[] = []) => ({
  test: {
    name,
    include,
    exclude: [...configDefaults.exclude, ...exclude],
    globalSetup: 'test/support/setup.ts',
    // These only end a test that hangs. No test depends on how fast the machine is.
    testTimeout: 300_000,
    hookTimeout: 300_000,
    // Tests use the built package, as users do.
    server: { deps: { external: [/\/dist\//] } },
  },
});

export default defineConfig({
  test: {
    maxWorkers: 3,
    projects: [
      suite('main', ['test/*.test.ts', 'examples/**/*.test.ts'], [SLOW]),
      suite('slow', [SLOW]),
      suite('browser', ['test/browser/*.test.ts']),
      suite('live', ['test/live/*.test.ts']),
    ],
  },
});

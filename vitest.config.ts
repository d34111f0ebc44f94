import { configDefaults, defineConfig } from 'vitest/config';

const UNIT = ['test/**/*.unit.test.ts', 'examples/**/*.test.ts'];
/** The files that start many processes, bundles or runs. Each keeps two cores busy, so they run one at a time. */
const SLOW = ['test/**/*.slow.test.ts'];
const [BROWSER, LIVE] = [['test/browser/*.test.ts'], ['test/live/*.test.ts']];
const SCRATCH = 'test/support/scratch.ts';

const suite = (name: string, include: string[], more = {}) => ({
  test: {
    name,
    include,
    globalSetup: [SCRATCH, 'test/support/setup.ts'],
    // These only end a test that hangs. No test depends on how fast the machine is.
    testTimeout: 300_000,
    hookTimeout: 300_000,
    // Tests use the built package, as users do.
    server: { deps: { external: [/\/dist\//] } },
    ...more,
  },
});

export default defineConfig({
  test: {
    maxWorkers: 3,
    projects: [
      // Loading the library takes longer than most of these files' tests, so the files share their processes.
      suite('unit', UNIT, { globalSetup: [SCRATCH], isolate: false }),
      suite('main', ['test/**/*.test.ts'], {
        exclude: [...configDefaults.exclude, ...UNIT, ...SLOW, ...BROWSER, ...LIVE],
      }),
      suite('slow', SLOW),
      suite('browser', BROWSER),
      suite('live', LIVE),
    ],
  },
});

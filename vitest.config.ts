import { configDefaults, defineConfig } from 'vitest/config';

const NO_SERVER = ['test/**/*.unit.test.ts'];
/** The files that start many processes, bundles or runs. Each keeps two cores busy, so they run one at a time. */
const SLOW = ['test/**/*.slow.test.ts'];
const [BROWSER, LIVE] = [['test/browser/*.test.ts'], ['test/live/*.test.ts']];

const suite = (name: string, include: string[], exclude: string[] = []) => ({
  test: {
    name,
    include,
    exclude: [...configDefaults.exclude, ...exclude],
    globalSetup: include === NO_SERVER ? [] : 'test/support/setup.ts',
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
      suite('unit', NO_SERVER),
      suite('main', ['test/**/*.test.ts', 'examples/**/*.test.ts'], [...NO_SERVER, ...SLOW, ...BROWSER, ...LIVE]),
      suite('slow', SLOW),
      suite('browser', BROWSER),
      suite('live', LIVE),
    ],
  },
});

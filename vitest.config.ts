import { defineConfig } from 'vitest/config';

const suite = (name: string, include: string[]) => ({
  test: {
    name,
    include,
    globalSetup: 'test/support/setup.ts',
    testTimeout: 120_000,
    hookTimeout: 120_000,
    // Tests use the built package, as users do.
    server: { deps: { external: [/\/dist\//] } },
  },
});

export default defineConfig({
  test: {
    maxWorkers: 3,
    projects: [
      suite('main', ['test/*.test.ts', 'examples/**/*.test.ts']),
      suite('browser', ['test/browser/*.test.ts']),
      suite('live', ['test/live/*.test.ts']),
    ],
  },
});

import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { node, ROOT, writeFiles } from '../support/cli.js';
import { blocksOf, pagesIn, pathOf } from '../support/docs.js';

const SAMPLES = path.join(ROOT, 'test/types/samples');

/** Each TypeScript block of the docs as a module, in which `./agent.js` is the groceries agent unless it names its folder. */
function writeSamples() {
  const samples = ['README.md', ...pagesIn('docs'), ...pagesIn('examples')].flatMap((page) =>
    blocksOf(page, 'ts').map((code, index) => {
      const ownPath = pathOf(code);
      if (ownPath) return [ownPath, code];
      const sample = code.replace(/'\.\/(agent|tools)\.js'/g, "'../../../examples/groceries/$1.js'");
      return [`${page.replaceAll('/', '-')}-${index}.ts`, `${sample}\nexport {};`];
    }),
  );
  // Of two blocks with one path, only the last would be compiled.
  expect(new Set(samples.map(([file]) => file)).size).toBe(samples.length);
  fs.rmSync(SAMPLES, { recursive: true, force: true });
  writeFiles(SAMPLES, Object.fromEntries(samples));
  return samples.length;
}

test("wrong names and arguments do not compile, and the examples and the docs' samples do", async () => {
  expect(writeSamples()).toBeGreaterThan(5);
  const { status, stdout } = await node(['node_modules/typescript/bin/tsc', '--project', 'test/types'], { cwd: ROOT });
  expect({ status, stdout }).toEqual({ status: 0, stdout: '' });
});

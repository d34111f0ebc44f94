import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { node, ROOT, writeFiles } from '../support/cli.js';

const SAMPLES = path.join(ROOT, 'test/types/samples');

/** Each TypeScript block of the docs as a module, in which `./agent.js` is the groceries agent unless it names its folder. */
function writeSamples() {
  const pages = [
    'README.md',
    ...fs
      .readdirSync(`${ROOT}/docs`)
      .filter((name) => name.endsWith('.md'))
      .map((name) => `docs/${name}`),
  ];
  const samples = pages.flatMap((page) =>
    [...fs.readFileSync(path.join(ROOT, page), 'utf8').matchAll(/^```ts\n(.*?)^```/gms)].map(([, code], index) => {
      const [, ownPath] = /^\/\/ (\w+\/\w+\.ts)\n/.exec(code) ?? [];
      if (ownPath) return [ownPath, code];
      const sample = code.replace(/'\.\/(agent|tools)\.js'/g, "'../../../examples/groceries/$1.js'");
      return [`${path.basename(page, '.md')}-${index}.ts`, `${sample}\nexport {};`];
    }),
  );
  fs.rmSync(SAMPLES, { recursive: true, force: true });
  writeFiles(SAMPLES, Object.fromEntries(samples));
  return samples.length;
}

test("wrong names and arguments do not compile, and the examples and the docs' samples do", async () => {
  expect(writeSamples()).toBeGreaterThan(5);
  const { status, stdout } = await node(['node_modules/typescript/bin/tsc', '--project', 'test/types'], { cwd: ROOT });
  expect({ status, stdout }).toEqual({ status: 0, stdout: '' });
});

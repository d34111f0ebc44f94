// `npx loop-veto` in a clone runs the build script, so it must leave a current build alone.
import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { node, ROOT, writeFiles } from '../support/cli.js';
import { scratchFolder } from '../support/plain.js';

function project() {
  const compilerOptions = { rootDir: 'src', lib: ['es5'], types: [], skipLibCheck: true };
  const config = (outDir) => ({ compilerOptions: { ...compilerOptions, outDir }, include: ['src'] });
  const cwd = writeFiles(scratchFolder(), {
    'package.json': {},
    'tsconfig.json': config('dist/esm'),
    'tsconfig.cjs.json': config('dist/cjs'),
    'src/cli/main.ts': 'export const version = 1;',
    'src/old/gone.ts': 'export {};',
  });
  const inside = (name) => path.join(cwd, name);
  return { cwd, inside, build: () => node([path.join(ROOT, 'scripts/build.mjs')], { cwd }) };
}

test('a build writes nothing if nothing has changed, and otherwise leaves no stale file', async () => {
  const { cwd, inside, build } = project();
  const main = inside('dist/esm/cli/main.js');
  expect(await build()).toMatchObject({ status: 0 });
  const { ino, mtimeMs } = fs.statSync(main);
  expect(await build()).toMatchObject({ status: 0 });
  expect(fs.statSync(main).mtimeMs).toBe(mtimeMs);

  fs.rmSync(inside('src/old'), { recursive: true });
  writeFiles(cwd, { 'src/cli/main.ts': 'export const version = 2;' });
  await build();
  expect(fs.readFileSync(main, 'utf8')).toContain('version = 2');
  expect(fs.statSync(main).ino).toBe(ino);
  expect(fs.readdirSync(inside('dist/esm'), { recursive: true })).toEqual(['cli', 'cli/main.js']);

  fs.rmSync(main);
  await build();
  expect(fs.statSync(main).mode & 0o777).toBe(0o755);
});

test('a build with a type error fails every time', async () => {
  const { cwd, build } = project();
  writeFiles(cwd, { 'src/cli/main.ts': "export const version: number = 'one';" });
  const failure = { status: 1, stderr: expect.stringMatching(/^src\/cli\/main\.ts.*TS2322[^\n]*\n+$/) };
  expect([await build(), await build()]).toMatchObject([failure, failure]);
});

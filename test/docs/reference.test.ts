import fs from 'node:fs';
import path from 'node:path';
import ts from 'typescript';
import { expect, test } from 'vitest';
import { node, ROOT } from '../support/cli.js';

const read = (file) => fs.readFileSync(path.join(ROOT, file), 'utf8');
const flagsIn = (text) => text.match(/--[a-z-]+/g) ?? [];

test('api.md names every export of every entry', () => {
  const entries = Object.values(JSON.parse(read('package.json')).exports).flatMap((entry) => entry.import ?? []);
  const files = entries.map((file) => path.join(ROOT, file.replace(/js$/, 'd.ts')));
  const program = ts.createProgram(files, { module: ts.ModuleKind.NodeNext, noLib: true, types: [] });
  const checker = program.getTypeChecker();
  const exported = files.flatMap((file) =>
    checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(file))).map(({ name }) => name),
  );
  const named = new Set(read('docs/api.md').match(/(?<=`)\w+(?=[`(])/g));
  expect(exported).toContain('defineAgent');
  expect(exported.filter((name) => !named.has(name))).toEqual([]);
});

test("cli.md has a row for every command, with exactly that command's flags", async () => {
  const help = async (...command) => (await node(['dist/esm/cli/main.js', ...command, '--help'], { cwd: ROOT })).stdout;
  const rows = read('docs/cli.md').split('\n');
  const flagsOf = (start) => {
    const row = rows.find((line) => new RegExp(`^\\| ${start}`).test(line)) ?? '';
    const cell = row.split(' | ').at(-1);
    return [...flagsIn(cell), ...(cell.match(/_\w+_/g) ?? []).flatMap((group) => flagsOf(`\\[?${group}`))];
  };
  // The page gives these in a sentence, for all the commands that have them.
  const common = ['--address', '--namespace', '--profile', '--codec', '--tenant'];
  const own = (flags) => [...new Set(flags)].filter((flag) => !common.includes(flag)).sort();

  const commands = (await help()).match(/(?<=^ {2})(?!help)[a-z]+/gm);
  expect(commands).toContain('run');
  for (const command of commands) {
    expect(rows.join('\n')).toMatch(new RegExp(`^\\| \`${command}[ \`]`, 'm'));
    const real = (await help(command)).match(/(?<=^ {2})--[a-z-]+/gm) ?? [];
    expect.soft(own(flagsOf(`\`${command}[ \`]`)), command).toEqual(own(real));
  }
});

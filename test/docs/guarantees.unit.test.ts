// docs/guarantees.md cites a test by its file, and by its name after the names of the groups that it is in.
import fs from 'node:fs';
import path from 'node:path';
import ts from 'typescript';
import { expect, test } from 'vitest';
import { ROOT } from '../support/cli.js';

const rows = fs
  .readFileSync(path.join(ROOT, 'docs/guarantees.md'), 'utf8')
  .split('\n')
  .filter((line) => line.startsWith('|') && !/^\| (Test |-)/.test(line))
  .map((line) => line.split('|').map((cell) => cell.trim()))
  .map(([, name, file]) => [name, file.replaceAll('`', '')]);

/** The full names of the tests and groups that always run. A part that a table of cases fills in reads "…". */
function namesIn(node, before = '') {
  const [title, ...rest] = ts.isCallExpression(node) ? node.arguments : [];
  if (!title || !ts.isStringLiteralLike(title) || !rest.some(ts.isFunctionLike))
    return node.getChildren().flatMap((child) => namesIn(child, before));
  const [callee] = node.expression.getText().split('(');
  if (/\.(skip|skipIf|runIf|todo|fails)\b/.test(callee)) return [];
  const name = `${before} ${title.text === '%s' ? '' : title.text.replace(/%[sij]/g, '…')}`.trim();
  return [name, ...(callee.startsWith('describe') ? rest.flatMap((each) => namesIn(each, name)) : [])];
}

test('the guarantees cite tests', () => {
  expect(rows).toContainEqual(['a second order in the same reply is vetoed', 'core/loop.test.ts']);
});

test.each(rows)('`npm test` runs "%s" in %s', (name, file) => {
  expect(file).toMatch(/^(?!browser\/|live\/)[\w-]+\/[\w-]+(\.unit)?\.test\.ts$/);
  const source = fs.readFileSync(path.join(ROOT, 'test', file), 'utf8');
  expect(namesIn(ts.createSourceFile(file, source, ts.ScriptTarget.Latest, true))).toContain(name);
});

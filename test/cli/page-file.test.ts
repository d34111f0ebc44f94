import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { cliIn, ROOT, writeFiles } from '../support/cli.js';
import { scratchFolder } from '../support/lab.js';

const historyOf = (name) => fs.readFileSync(path.join(ROOT, `test/fixtures/histories/v2/${name}.json`), 'utf8');
const FILES = {
  'a.json': historyOf('hard-stop'),
  'b.json': historyOf('soft-continue'),
  'index.html': '<!doctype html>\n<html lang="en"><head></head><body>My site</body></html>',
};

function folderWithFiles() {
  const folder = writeFiles(scratchFolder(), FILES);
  return { cli: cliIn(folder), read: (file) => fs.readFileSync(path.join(folder, file), 'utf8') };
}

test.each(Object.keys(FILES))('`trace --html` leaves %s alone, which it did not write', async (file) => {
  const { cli, read } = folderWithFiles();
  const { status, stderr } = await cli('trace', '--html', file, 'b.json');
  expect(read(file)).toBe(FILES[file]);
  expect([status, stderr]).toEqual([2, expect.stringContaining(`${file} exists and is no trace page`)]);
});

test('`trace --html` replaces a page that it wrote', async () => {
  const { cli, read } = folderWithFiles();
  await cli('trace', 'a.json', '--html', 'page.html');
  expect(await cli('trace', 'a.json', 'b.json', '--html', 'page.html')).toMatchObject({ status: 0 });
  expect(read('page.html')).toContain('<title>2 runs of');
});

test('`demo --html` leaves a history alone, and says so before it runs anything', async () => {
  const { cli, read } = folderWithFiles();
  const { status, stdout, stderr } = await cli('demo', '--html', 'a.json');
  expect(read('a.json')).toBe(FILES['a.json']);
  expect([status, stdout, stderr]).toEqual([2, '', expect.stringContaining('a.json exists and is no trace page')]);
});

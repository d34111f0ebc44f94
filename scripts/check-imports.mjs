// Checks that the imports under src/ point one way. Type imports count too.
// Usage: node scripts/check-imports.mjs [folder]
import fs from 'node:fs';
import { isBuiltin } from 'node:module';
import path from 'node:path';
import ts from 'typescript';

/** A folder may import from itself and from those before it. The public entries, directly in src/, come last. */
const LAYERS = [
  ...['basics', 'format', 'budgets', 'api', 'core', 'guards', 'files', 'streams', 'models', 'history', 'trace'],
  ...['backtest', 'telemetry', 'activities', 'mcp', 'workflows', 'client', 'archive', 'http', 'browser', 'worker'],
  ...['testing', 'check', 'cli', 'entries'],
];

const root = process.argv[2] ?? path.join(import.meta.dirname, '../src');
const layerOf = (file) => (file.includes('/') ? file.split('/')[0] : 'entries');
const rankOf = (file) => LAYERS.indexOf(layerOf(file));

/** For each file, what it imports: the path of another file under the root, or the name of a package. */
const imports = new Map();
for (const name of fs.readdirSync(root, { recursive: true }).filter((each) => /\.[cm]?tsx?$/.test(each))) {
  const file = name.replaceAll(path.sep, '/');
  const { importedFiles } = ts.preProcessFile(fs.readFileSync(path.join(root, name), 'utf8'), true, true);
  const locate = (request) => path.posix.join(file, '..', request).replace(/js$/, 'ts');
  imports.set(
    file,
    importedFiles.map(({ fileName }) => (fileName.startsWith('.') ? locate(fileName) : fileName)),
  );
}

function objectionTo(file, target) {
  const isOurs = imports.has(target);
  if (layerOf(file) === 'guards' && !/^(zod|api\/index\.ts|guards\/.*)$/.test(target)) {
    return 'a guard may import only what a user can: api/index, zod and other guards';
  }
  if (/^browser[/.]/.test(file) && !/^(browser\/.*|basics\/.*|http\/chat\/messages\.ts)$/.test(target)) {
    return "what runs in a browser may import only basics and the chat's messages";
  }
  if (isOurs && rankOf(target) > rankOf(file)) return `${layerOf(target)} is above ${layerOf(file)}`;
  if (rankOf(file) <= LAYERS.indexOf('core') && (isBuiltin(target) || target.startsWith('@temporalio/'))) {
    return 'core and the folders below it use neither Temporal nor Node';
  }
}

const problems = [];
const visited = new Set();
function visit(file, importers) {
  if (importers.includes(file)) {
    problems.push(`These files form a circle: ${[...importers.slice(importers.indexOf(file)), file].join(' > ')}`);
  }
  if (visited.has(file) || !imports.has(file)) return;
  visited.add(file);
  if (rankOf(file) < 0) problems.push(`${file} is in a folder that scripts/check-imports.mjs does not list.`);
  for (const target of new Set(imports.get(file))) {
    const objection = rankOf(file) >= 0 && objectionTo(file, target);
    if (objection) problems.push(`${file} imports ${target}, but ${objection}.`);
    visit(target, [...importers, file]);
  }
}
for (const file of imports.keys()) visit(file, []);

for (const problem of problems) console.error(problem);
process.exitCode = problems.length > 0 ? 1 : 0;

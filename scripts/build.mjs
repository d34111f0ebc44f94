// Builds dist/esm, and dist/cjs for projects that `require` the library.
//
// `npx loop-veto` in a clone runs this through `prepare`, often while a worker is running from dist. So a build that is
// up to date is left alone, and any other is written over in place.
import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import { promisify } from 'node:util';

const PROJECTS = ['tsconfig.json', 'tsconfig.cjs.json'];
/** Marks dist/cjs as CommonJS, and holds the fingerprint of the last build that succeeded. */
const MANIFEST = path.resolve('dist/cjs/package.json');
const require = createRequire(import.meta.url);

const entriesIn = (folder) =>
  fs.existsSync(folder) ? fs.readdirSync(folder, { recursive: true }).map((name) => path.resolve(folder, name)) : [];
const filesIn = (folder) => entriesIn(folder).filter((entry) => fs.statSync(entry).isFile());

/** The fingerprint covers the output too, so a file in dist that was edited or removed is built again. */
function manifest() {
  const inputs = [new URL(import.meta.url), require.resolve('typescript/package.json'), 'package.json', ...PROJECTS];
  const hash = createHash('sha256');
  for (const input of inputs) hash.update(fs.readFileSync(input));
  for (const file of [...filesIn('src'), ...filesIn('dist')].sort()) {
    if (file !== MANIFEST) hash.update(`\0${path.relative('.', file)}\0`).update(fs.readFileSync(file));
  }
  return `{ "type": "commonjs", "fingerprint": "${hash.digest('hex')}" }\n`;
}

/** Gives the files that were written. */
async function compile(project) {
  const args = [require.resolve('typescript/bin/tsc'), '--project', project, '--listEmittedFiles'];
  const { stdout } = await promisify(execFile)(process.execPath, args).catch((error) => {
    throw new Error(error.stdout?.replace(/^TSFILE: .*\n/gm, '') || error.message);
  });
  return [...stdout.matchAll(/^TSFILE: (.*)$/gm)].map(([, file]) => path.resolve(file));
}

function removeAllBut(kept) {
  // In this order a folder comes after what it holds.
  for (const entry of entriesIn('dist').sort().reverse()) {
    const isStale = fs.statSync(entry).isFile() ? !kept.has(entry) : fs.readdirSync(entry).length === 0;
    if (isStale) fs.rmSync(entry, { recursive: true });
  }
}

async function build() {
  const written = await Promise.all(PROJECTS.map(compile));
  removeAllBut(new Set([MANIFEST, ...written.flat()]));
  fs.chmodSync('dist/esm/cli/main.js', 0o755);
  fs.writeFileSync(MANIFEST, manifest());
}

if (!fs.existsSync(MANIFEST) || fs.readFileSync(MANIFEST, 'utf8') !== manifest()) {
  await build().catch(({ message }) => {
    console.error(message);
    process.exitCode = 1;
  });
}

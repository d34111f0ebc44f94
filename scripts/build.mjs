// Builds dist/esm, and dist/cjs for projects that `require` the library.
import { execFile } from 'node:child_process';
import fs from 'node:fs';
import { createRequire } from 'node:module';
import { promisify } from 'node:util';

const tsc = createRequire(import.meta.url).resolve('typescript/bin/tsc');
const compile = (project) => promisify(execFile)(process.execPath, [tsc, '--project', project]);

fs.rmSync('dist', { recursive: true, force: true });
try {
  await Promise.all([compile('tsconfig.json'), compile('tsconfig.cjs.json')]);
} catch (error) {
  console.error(error.stdout || error.message);
  process.exit(1);
}
fs.writeFileSync('dist/cjs/package.json', '{ "type": "commonjs" }\n');
fs.chmodSync('dist/esm/cli/main.js', 0o755);

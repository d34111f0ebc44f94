import { createHash, randomUUID } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import home from '../files/package-paths.cjs';

export interface Built {
  code: string;
  /** Every file that went into it. */
  files: string[];
}

const KEEP_MS = 14 * 24 * 3_600_000;

function digest(parts: readonly (string | Buffer)[]): string {
  const hash = createHash('sha256');
  for (const part of parts) hash.update(part).update('\0');
  return hash.digest('hex');
}

const digestOf = (files: readonly string[]): string =>
  digest(files.map((file) => (fs.existsSync(file) ? fs.readFileSync(file) : '')));

/** Two commands may build at once, so a file appears whole or not at all. */
export function writeWhole(file: string, text: string): void {
  const draft = `${file}.${randomUUID()}`;
  fs.writeFileSync(draft, text);
  fs.renameSync(draft, file);
}

/** Builds in a folder kept for `key`, unless no file of the last build there has changed by a byte. */
export async function cachedBundle(key: string, build: (folder: string) => Promise<Built>): Promise<string> {
  const bundles = path.join(home.cache(), 'bundles');
  const folder = path.join(bundles, digest([key]).slice(0, 24));
  const stored = path.join(folder, 'bundle.json');
  if (fs.existsSync(stored)) {
    const last: Built & { digest: string } = JSON.parse(fs.readFileSync(stored, 'utf8'));
    if (last.digest === digestOf(last.files)) return last.code;
  }

  fs.mkdirSync(folder, { recursive: true });
  const began = Date.now();
  const { code, files } = await build(folder);
  const sources = files.filter((file) => !file.startsWith(folder) && fs.existsSync(file) && fs.statSync(file).isFile());
  // A rule that was edited during the build must not be taken for the one in this bundle.
  if (sources.every((file) => fs.statSync(file).mtimeMs <= began)) {
    writeWhole(stored, JSON.stringify({ code, files: sources, digest: digestOf(sources) }));
  }
  for (const name of fs.readdirSync(bundles)) {
    const other = path.join(bundles, name);
    const changed = fs.statSync(other, { throwIfNoEntry: false })?.mtimeMs ?? began;
    if (changed < began - KEEP_MS) fs.rmSync(other, { recursive: true, force: true });
  }
  return code;
}

import { createHash, randomUUID } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { typeScriptBeside } from '../files/load-module.js';
import packagePaths from '../files/package-paths.cjs';

/** One import in a user's file, and the file that tsconfig.json's `paths` map it to, if they do. */
export type Import = [issuer: string, request: string, mapped: string | null];

export interface Built {
  code: string;
  /** Every file that went into it. */
  files: string[];
  imports: Import[];
}

const KEEP_MS = 14 * 24 * 3_600_000;

function digest(parts: readonly (string | Buffer)[]): string {
  const hash = createHash('sha256');
  for (const part of parts) hash.update(part).update('\0');
  return hash.digest('hex');
}

const digestOf = (files: readonly string[]): string =>
  digest(files.flatMap((file) => [fs.readFileSync(file), typeScriptBeside(file) ?? '']));

/** The cache only saves time, so one that is missing, damaged or read-only is no error. */
function ifPossible<T>(use: () => T): T | undefined {
  try {
    return use();
  } catch {
    return undefined;
  }
}

/** Builds, unless the last build for `key` had the same files, byte for byte, and its imports still map the same way. */
export async function cachedBundle(
  key: string,
  mapImport: (issuer: string, request: string) => string | null,
  build: () => Promise<Built>,
): Promise<string> {
  const stored = () => path.join(packagePaths.cache(), 'bundles', `${digest([key]).slice(0, 24)}.json`);
  const cached = ifPossible(() => {
    const last: Built & { digest: string } = JSON.parse(fs.readFileSync(stored(), 'utf8'));
    const sameImports = last.imports.every(([issuer, request, mapped]) => mapImport(issuer, request) === mapped);
    return sameImports && last.digest === digestOf(last.files) ? last.code : undefined;
  });
  if (cached) return cached;

  const began = Date.now();
  const built = await build();
  ifPossible(() => store(stored(), built, began));
  return built.code;
}

function store(stored: string, built: Built, began: number): void {
  const files = built.files.filter((file) => fs.existsSync(file) && fs.statSync(file).isFile());
  // A rule that was edited during the build must not be taken for the one in this bundle.
  if (files.some((file) => fs.statSync(file).mtimeMs > began)) return;
  const bundles = path.dirname(stored);
  fs.mkdirSync(bundles, { recursive: true });
  // Two commands may build at once, so the file appears whole or not at all.
  const draft = `${stored}.${randomUUID()}`;
  fs.writeFileSync(draft, JSON.stringify({ ...built, files, digest: digestOf(files) }));
  fs.renameSync(draft, stored);

  for (const name of fs.readdirSync(bundles)) {
    const other = path.join(bundles, name);
    if (fs.statSync(other).mtimeMs < began - KEEP_MS) fs.rmSync(other, { recursive: true, force: true });
  }
}

import { existsSync } from 'node:fs';
import path from 'node:path';
import { createJiti, type Jiti } from 'jiti';
import { messageOf, UsageError } from '../basics/errors.js';
import home from './package-paths.cjs';

/** Users' files get this copy of the package and of zod, so a folder runs wherever it lies. */
export const aliases = (build: string): Record<string, string> => ({
  'loop-veto/worker': path.join(build, 'worker.js'),
  'loop-veto/workflow': path.join(build, 'workflow.js'),
  'loop-veto/client': path.join(build, 'client.js'),
  'loop-veto': path.join(build, 'index.js'),
  zod: home.folderOf('zod'),
});

let jiti: Jiti | undefined;

/** The default export of a user's TypeScript or JavaScript file. */
export async function loadDefault(file: string): Promise<unknown> {
  if (!existsSync(file)) throw new UsageError(`There is no file ${file}.`);
  jiti ??= createJiti(home.root, { alias: aliases(home.build) });
  try {
    return (await jiti.import<{ default?: unknown }>(path.resolve(file))).default;
  } catch (error) {
    const [cause] = messageOf(error).split('\nRequire stack:');
    throw new UsageError(`Cannot load ${file}: ${cause?.replace(/\s+/g, ' ').trim()}`);
  }
}

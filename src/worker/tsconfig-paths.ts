import { realpathSync } from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { createJiti, type Jiti } from 'jiti';
import { loaderFor } from '../files/load-module.js';
import packagePaths from '../files/package-paths.cjs';

/**
 * Gives the file that tsconfig.json's `paths` map an import to, or null. It asks the loader that loads
 * the agent in Node, so that the sandbox cannot get another file.
 */
export function importMapper(agentFiles: readonly string[]): (issuer: string, request: string) => string | null {
  const agents = agentFiles.map((file) => realpathSync(file)).map((file) => ({ file, loader: loaderFor(file) }));
  const unmapped = createJiti(packagePaths.root, { alias: agents[0]?.loader.options.alias });
  return (issuer, request) => {
    const resolve = (loader?: Jiti) => loader?.esmResolve(request, { parentURL: issuer, try: true });
    // Agents from several projects can share a worker, and a file belongs with the agent that is nearest to it.
    const distance = ({ file }: { file: string }) => path.relative(issuer, file).split(`..${path.sep}`).length;
    const mapped = resolve(agents.toSorted((a, b) => distance(a) - distance(b))[0]?.loader);
    return mapped?.startsWith('file:') && mapped !== resolve(unmapped) ? fileURLToPath(mapped) : null;
  };
}

import { existsSync, realpathSync } from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { createJiti, type Jiti, type JitiOptions } from 'jiti';
import { messageOf, UsageError } from '../basics/errors.js';
import packagePaths from './package-paths.cjs';
import { readTextFile } from './read-json.js';

/** Importing one of these files gives its text. */
export const TEXT_FILE = /\.(md|txt)$/;

export const IMPORT_TEXT =
  "To keep instructions or other text in a file, make it a .md or .txt file and import it: import instructions from './prompt.md'.";

/** How an agent fails to load when it reads a file itself, or imports a kind of text file that is not known here. */
const READS_TEXT = /ENOENT|\.(mdx|markdown|prompt|ya?ml|hbs|j2|jinja2?|html|xml)\b/;

/** The name of an imported module, in code that jiti has compiled. */
const COMPILED_IMPORT = /(?<=\b(?:jitiImport|require)\(["'])[^"'\n]+(?=["']\))/g;

/** The `.ts` file that an import of this `.js` file gets in its place, if there is one. */
export function typeScriptBeside(file: string): string | undefined {
  const source = file.replace(/\.js$/, '.ts');
  return source !== file && existsSync(source) ? source : undefined;
}

/** Users' files get this copy of the package, so a folder runs wherever it lies. */
export const aliases = (build: string): Record<string, string> => ({
  'loop-veto/worker': path.join(build, 'worker.js'),
  'loop-veto/workflow': path.join(build, 'workflow.js'),
  'loop-veto/client': path.join(build, 'client.js'),
  'loop-veto/testing': path.join(build, 'testing.js'),
  'loop-veto': path.join(build, 'index.js'),
});

export const ownZod = (): Record<string, string> => ({ zod: packagePaths.folderOf('zod') });

/** The exports of a user's TypeScript or JavaScript file, which gets its project's zod if there is one. */
export const loadModule = (file: string): Promise<Record<string, unknown>> =>
  load(file, (real) => loaderFor(real, hasOtherZod(real) ? {} : ownZod()).import(real));

export const loadDefault = async (file: string): Promise<unknown> => (await loadModule(file)).default;

/** As `loadDefault`, for a file that also runs in the sandbox. It and its imports get this package's zod. */
export const loadAgentFile = (file: string): Promise<unknown> =>
  load(file, async (real) => {
    const loader = loaderFor(real, ownZod());
    if (!hasOtherZod(real)) return loader.import(real);
    // Only the agent itself is cached. A file that tools.ts imports too loads again there, with the project's zod.
    const key = loader.resolve(real);
    loader.cache[key] ??= {
      loaded: true,
      exports: await loaderFor(real, ownZod(), { moduleCache: false }).import(real),
    } as Jiti['cache'][string];
    return loader.import(real);
  }).then(
    (exported) => exported.default,
    (error: unknown) => {
      throw READS_TEXT.test(messageOf(error)) ? new UsageError(`${messageOf(error)} ${IMPORT_TEXT}`) : error;
    },
  );

async function load(file: string, importFile: (real: string) => Promise<unknown>): Promise<Record<string, unknown>> {
  if (!existsSync(file)) throw new UsageError(`There is no file ${file}.`);
  try {
    return (await importFile(realpathSync(file))) as Record<string, unknown>;
  } catch (error) {
    const [cause] = messageOf(error).split('\nRequire stack:');
    throw new UsageError(`Cannot load ${file}: ${cause?.replace(/\s+/g, ' ').trim()}`);
  }
}

function hasOtherZod(file: string): boolean {
  try {
    return path.dirname(createRequire(file).resolve('zod/package.json')) !== packagePaths.folderOf('zod');
  } catch {
    return false;
  }
}

/** A loader for `file` and its imports, which follows the `paths` of the nearest tsconfig.json. */
export function loaderFor(file: string, zod: Record<string, string> = {}, more: JitiOptions = {}): Jiti {
  const plain = createJiti(packagePaths.root);
  const options: JitiOptions = {
    alias: { ...aliases(packagePaths.build), ...zod },
    extensions: [...(plain.options.extensions ?? []), '.md', '.txt'],
    // `plain` caches what it compiles. What is done to that here depends on other files, so it cannot be cached.
    fsCache: false,
    transform: (given) => ({
      code: TEXT_FILE.test(given.filename ?? '')
        ? `module.exports = { __esModule: true, default: ${JSON.stringify(readTextFile(String(given.filename)))} };`
        : preferTypeScript(plain.transform(given), String(given.filename)),
    }),
    ...more,
  };
  const loader = withPaths(options, path.dirname(file));
  return loader;

  /** Where `limits.js` lies beside `limits.ts`, jiti would load the first, but the sandbox and the compiler the second. */
  function preferTypeScript(code: string, parentURL: string): string {
    return code.replace(COMPILED_IMPORT, (request) => {
      const resolve = (by: Jiti) => by.esmResolve(request, { parentURL, try: true });
      const url = resolve(loader);
      const source = url?.startsWith('file:') && typeScriptBeside(fileURLToPath(url));
      const isPackage = () => !request.startsWith('.') && url === resolve(plain);
      return source && !isPackage() ? JSON.stringify(source).slice(1, -1) : request;
    });
  }
}

function withPaths(options: JitiOptions, dir: string): Jiti {
  try {
    return createJiti(packagePaths.root, { ...options, tsconfigPaths: dir });
  } catch {
    // A tsconfig.json may extend a package that is installed only for development.
    return createJiti(packagePaths.root, options);
  }
}

// CommonJS in both builds, because `import.meta` compiles in only one of them.
import os = require('node:os');
import path = require('node:path');

export = {
  /** The folder of this package. */
  root: path.join(__dirname, '..', '..', '..'),
  /** The folder of this build. */
  build: path.join(__dirname, '..'),
  /** For what can be fetched or built again. */
  cache: (): string => path.join(process.env.XDG_CACHE_HOME || path.join(os.homedir(), '.cache'), 'loop-veto'),
  folderOf: (dependency: string): string => path.dirname(require.resolve(`${dependency}/package.json`)),
};

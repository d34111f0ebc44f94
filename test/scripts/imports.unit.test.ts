import { expect, test } from 'vitest';
import { node, ROOT, writeFiles } from '../support/cli.js';
import { scratchFolder } from '../support/plain.js';

test('the import check reports each kind of import that points the wrong way, and no other', async () => {
  const source = writeFiles(scratchFolder(), {
    'index.ts': "export * from './cli/main.js';",
    'cli/main.ts': "import 'node:fs'; import '@temporalio/client'; import '../core/a.js';",
    'api/index.ts': "const later = () => import('../cli/main.js');",
    'core/a.ts': "import type { B } from './b.js'; import 'fs';",
    'core/b.ts': "export type { A } from './a.js';",
    'budgets/c.ts': "import type { Duration } from '@temporalio/common'; // import '../cli/main.js';",
    'guards/d.ts': "import 'zod'; import '../api/index.js'; import './e.js';",
    'guards/e.ts': "import '../budgets/c.js';",
    'misc/f.ts': '',
  });
  const { status, stderr } = await node(['scripts/check-imports.mjs', source], { cwd: ROOT });
  expect(status).toBe(1);
  expect(stderr.trim().split('\n').sort()).toEqual(
    [
      /circle: core\/(a|b)\.ts > core\/(a|b)\.ts > core\/\1\.ts/,
      /^api\/index\.ts imports cli\/main\.ts, but cli is above api/,
      /^budgets\/c\.ts imports @temporalio\/common/,
      /^core\/a\.ts imports fs/,
      /^guards\/e\.ts imports budgets\/c\.ts/,
      /^misc\/f\.ts is in a folder/,
    ].map((line) => expect.stringMatching(line)),
  );
});

import { existsSync } from 'node:fs';
import path from 'node:path';
import { UsageError } from '../../basics/errors.js';
import { isObject } from '../../basics/json.js';
import { check } from '../../check/check.js';
import type { Check } from '../../check/options.js';
import { formatCheck } from '../../check/report.js';
import { loadDefault } from '../../files/load-module.js';
import { loadAgent } from '../../worker/agent-folder.js';
import type { JsonFlag } from '../options.js';
import { EXIT, print, printJson, withProgress } from '../output.js';

type Flags = JsonFlag & { seed?: number; tries?: number; for?: number };

const SHAPE = '`export default defineCheck(agent, { world, tools, always })`';

async function loadCheck(dir: string): Promise<Check> {
  await loadAgent(dir);
  const file = path.join(dir, 'check.ts');
  if (!existsSync(file))
    throw new UsageError(`${dir} holds no check.ts. Make one with ${SHAPE}; \`loop-veto init\` writes an example.`);
  const loaded: unknown = await loadDefault(file);
  if (isObject(loaded) && 'agent' in loaded && 'options' in loaded) return loaded as unknown as Check;
  throw new UsageError(`${file} must ${SHAPE}.`);
}

export default async function run(dir: string, { json, seed, ...length }: Flags): Promise<number> {
  const { agent, options } = await loadCheck(dir);
  const bounds = Object.keys(length).length > 0 && { tries: length.tries, for: length.for };
  const report = await withProgress((show) =>
    check(agent, {
      ...options,
      ...bounds,
      seed: seed ?? options.seed,
      onProgress: (tries) => show(`${tries.toLocaleString('en')} tries`),
    }),
  );
  if (json) printJson(report);
  else print(formatCheck(report));
  return report.hole ? EXIT.otherEnding : EXIT.finished;
}

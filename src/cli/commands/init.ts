import fs from 'node:fs';
import path from 'node:path';
import { UsageError } from '../../basics/errors.js';
import packagePaths from '../../files/package-paths.cjs';
import { shellWord, tell } from '../output.js';

const TEMPLATE = path.join(packagePaths.root, 'examples', 'starter');
const FILES = ['agent.ts', 'tools.ts', 'check.ts', 'script.json'];

/** The nearest legal agent name to a folder's. */
const nameFor = (dir: string): string =>
  path
    .basename(path.resolve(dir))
    .replace(/[^\w-]+/g, '-')
    .replace(/^[^a-z]+/i, '')
    .slice(0, 64) || 'agent';

export default function init(dir: string): void {
  const taken = FILES.map((file) => path.join(dir, file)).find((file) => fs.existsSync(file));
  if (taken) throw new UsageError(`${taken} exists already. Choose another folder.`);
  fs.mkdirSync(dir, { recursive: true });
  for (const file of FILES) {
    const text = fs.readFileSync(path.join(TEMPLATE, file), 'utf8');
    fs.writeFileSync(path.join(dir, file), text.replace("name: 'starter'", `name: '${nameFor(dir)}'`));
  }
  tell(`Made ${FILES.join(', ')} in ${dir}. Try it, with no key:\n`);
  const run = `npx loop-veto run ${shellWord(dir)} "Give Ada 30 credits, twice."`;
  tell(`  ${run}\n`);
  tell(`Search its rules for a hole:\n\n  npx loop-veto check ${shellWord(dir)}\n`);
  tell(`Then with OpenAI. For another provider, export its model from ${path.join(dir, 'model.ts')}.\n`);
  tell(`  OPENAI_API_KEY=... ${run} --api responses --model gpt-5-mini`);
}

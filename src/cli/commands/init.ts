import fs from 'node:fs';
import path from 'node:path';
import { UsageError } from '../../basics/errors.js';
import packagePaths from '../../files/package-paths.cjs';
import { plain } from '../../trace/terminal.js';
import { agentSource, declare, toolsSource } from '../from-mcp/folder-source.js';
import { readTools } from '../from-mcp/read-tools.js';
import { serverSource } from '../from-mcp/server-source.js';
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

function refuseTaken(dir: string, files: readonly string[]): void {
  const taken = files.map((file) => path.join(dir, file)).find((file) => fs.existsSync(file));
  if (taken) throw new UsageError(`${taken} exists already. Choose another folder.`);
}

async function fromServer(dir: string, given: string): Promise<void> {
  refuseTaken(dir, ['agent.ts', 'tools.ts']);
  const server = serverSource(given, dir);
  const { tools, notes } = declare(await readTools(server));
  for (const note of notes) tell(plain(note));
  if (tools.length === 0) throw new UsageError('The MCP server has no tool that an agent can take.');
  fs.mkdirSync(dir, { recursive: true });
  fs.writeFileSync(path.join(dir, 'agent.ts'), agentSource(nameFor(dir), tools));
  fs.writeFileSync(path.join(dir, 'tools.ts'), toolsSource(server, tools));
  tell(`Made agent.ts and tools.ts in ${dir}, with ${tools.length} of the server's tools. Each counts as a write.`);
  for (const [name, what] of server.variables) tell(`Set ${name} to ${what}. It may be a secret, so no file has it.`);
  tell(`Read both files, add your rules to agent.ts, and give your MCP client this command:\n`);
  tell(`  npx loop-veto mcp ${shellWord(dir)}`);
}

function fromStarter(dir: string): void {
  refuseTaken(dir, FILES);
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

export default async function init(dir: string, { fromMcp }: { fromMcp?: string }): Promise<void> {
  if (fromMcp === undefined) fromStarter(dir);
  else await fromServer(dir, fromMcp);
}

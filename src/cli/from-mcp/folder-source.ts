// The `agent.ts` and `tools.ts` that put an MCP server's tools behind hooks.
import { NAME } from '../../api/names.js';
import { messageOf } from '../../basics/errors.js';
import { isObject } from '../../basics/json.js';
import { byteLength, LIMITS } from '../../format/limits.js';
import { block, keyOf, quoted } from './literal.js';
import type { ServerSource } from './server-source.js';
import { zodSource } from './zod-source.js';

export interface Declaration {
  name: string;
  serverName: string;
  source: string;
}

/** A schema is longer as JSON than as source, and the user has yet to write instructions. */
const ROOM_BYTES = LIMITS.promptBytes / 2;

const isLegal = (name: string) => NAME.test(name) && name !== 'default';

function freeName(serverName: string, taken: ReadonlySet<unknown>): string {
  const nearest = serverName.replace(/[^\w-]+/g, '_');
  const stem = (/^[a-z]/i.test(nearest) && nearest !== 'default' ? nearest : `tool_${nearest}`).slice(0, 58);
  let name = stem;
  for (let count = 2; taken.has(name); count++) name = `${stem}_${count}`;
  return name;
}

/** The tools that can be declared, and a line for each that is left out, renamed or not fully checked. */
export function declare(listed: readonly unknown[]): { tools: Declaration[]; notes: string[] } {
  const entries = listed.map((entry) => (isObject(entry) ? entry : {}));
  const taken = new Set(entries.map(({ name }) => name));
  const tools: Declaration[] = [];
  const notes: string[] = [];
  let room = ROOM_BYTES;
  for (const [index, { name: serverName, description, inputSchema }] of entries.entries()) {
    const label = typeof serverName === 'string' ? quoted(serverName.slice(0, 128)) : `tool number ${index + 1}`;
    try {
      if (typeof serverName !== 'string' || !serverName) throw new Error('it has no name');
      if (tools.some((tool) => tool.serverName === serverName)) throw new Error('an earlier tool has that name');
      const { source: input, unchecked } = zodSource(inputSchema);
      const name = isLegal(serverName) ? serverName : freeName(serverName, taken);
      const about = quoted(typeof description === 'string' ? description : '');
      // What the server hints about a tool's effect is a stranger's word, so it is not used.
      const source = `${keyOf(name)}: ${block([`description: ${about}`, `input: ${input}`, "effect: 'write'"])}`;
      if (byteLength(source) > room) throw new Error("the agent's descriptions and schemas would be too long");
      room -= byteLength(source);
      taken.add(name);
      tools.push({ name, serverName, source });
      if (name !== serverName) notes.push(`Renamed ${label} to ${name}, which providers accept.`);
      if (unchecked.length > 0) notes.push(`In ${name}, only the server checks: ${unchecked.join(', ')}.`);
    } catch (error) {
      notes.push(`Left out ${label}: ${messageOf(error)}.`);
    }
  }
  return { tools, notes };
}

export const agentSource = (name: string, tools: readonly Declaration[]): string => `\
// Schemas and rules. This file runs in Temporal's workflow sandbox, so it does no I/O.
// The descriptions are the MCP server's own, and a model will follow them. Read them before you use it.
import { defineAgent } from 'loop-veto';
import { z } from 'zod';

export default defineAgent(${block([
  `name: ${quoted(name)}`,
  "instructions: 'Use the tools you are given, and answer briefly.'",
  `// A write runs at most once. Change the effect to 'read' where you know that a tool changes nothing.
tools: ${block(tools.map((tool) => tool.source))}`,
  '// Your rules go here, such as approval(), budget() or maxCalls(). With none, every call is allowed.\nhooks: []',
])});
`;

const READ_ENV = `\
/** What may be a secret comes from the environment. */
function env(name: string): string {
  const value = process.env[name];
  if (value === undefined) throw new Error(\`The MCP server needs the environment variable \${name}.\`);
  return value;
}`;

export function toolsSource({ target, options, variables }: ServerSource, tools: readonly Declaration[]): string {
  const renamed = tools.filter(({ name, serverName }) => name !== serverName);
  const pairs = renamed.map(({ name, serverName }) => `  [${quoted(name)}, ${quoted(serverName)}],\n`);
  const head = [
    '// The MCP server that carries out the tools. This file runs on the worker.',
    ...('url' in target ? [] : ["import { resolve } from 'node:path';", "import { fileURLToPath } from 'node:url';"]),
    "import { defineTools, mcp } from 'loop-veto/worker';",
    "import agent from './agent.js';",
  ];
  const paragraphs = [
    head.join('\n'),
    variables.size > 0 && READ_ENV,
    `const server = mcp(${options});`,
    renamed.length > 0 &&
      `/** The server's own names for these tools. */\nconst names = new Map([\n${pairs.join('')}]);`,
    `export default defineTools(agent, ${renamed.length > 0 ? '(name) => server(names.get(name) ?? name)' : 'server'});`,
  ];
  return `${paragraphs.filter(Boolean).join('\n\n')}\n`;
}

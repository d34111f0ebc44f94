import { mkdirSync } from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import { defineTools, mcp } from 'loop-veto/worker';
import agent from './agent.js';

const root = path.resolve(process.env.NOTES_DIR ?? '.loop-veto/notes');
mkdirSync(path.join(root, 'drafts'), { recursive: true });

const server = createRequire(import.meta.url).resolve('@modelcontextprotocol/server-filesystem/dist/index.js');

export default defineTools(agent, mcp({ command: process.execPath, args: [server, root] }));

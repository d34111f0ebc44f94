import path from 'node:path';
import { mcp, ToolError } from 'loop-veto/worker';
import { onTestFinished } from 'vitest';

export const onStdio = (file) => ({ command: process.execPath, args: [path.join(import.meta.dirname, file)] });

/** Opens a tool as a worker does. The function makes a write, and resolves with its text or with how it went wrong. */
export async function openTool(options, name = 'order') {
  const tool = mcp(options)(name);
  onTestFinished(() => tool.close());
  await tool.open();
  const call = (args, context) =>
    tool(args, { effect: 'write', signal: new AbortController().signal, ...context }).catch(
      (error) => `${error instanceof ToolError ? 'failed' : 'unknown'}: ${error.message}`,
    );
  return Object.assign(call, { close: tool.close });
}

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import type { Transport } from '@modelcontextprotocol/sdk/shared/transport.js';
import type { Sdk } from './sdk.js';

type StdioTarget = { command: string; args?: string[]; env?: Record<string, string>; cwd?: string };

export type McpTarget =
  /** A server on stdio. It gets `env` and a few harmless variables, not the worker's whole environment. */
  | StdioTarget
  /** A server on streamable HTTP. */
  | { url: string; headers?: Record<string, string> };

/** How long a server gets to exit once its input has closed, and again after SIGTERM. */
const EXIT_MS = 2000;

export async function openTransport(sdk: Sdk, target: McpTarget): Promise<Transport> {
  if ('url' in target) {
    return new sdk.StreamableHTTPClientTransport(new URL(target.url), { requestInit: { headers: target.headers } });
  }
  const { command, args, env, cwd } = target;
  // Windows has no process groups, and needs the SDK's way of finding commands such as `npx.cmd`.
  return process.platform === 'win32' ? new sdk.StdioClientTransport({ command, args, env, cwd }) : start(sdk, target);
}

/**
 * Starts a server in a process group of its own, which the SDK cannot do. A terminal sends Ctrl-C to
 * every process in the worker's group, and that would kill the server in the middle of a write.
 */
async function start(sdk: Sdk, { command, args = [], env, cwd }: StdioTarget): Promise<Transport> {
  const child = spawn(command, args, {
    cwd,
    env: { ...sdk.getDefaultEnvironment(), ...env },
    stdio: ['pipe', 'pipe', 'inherit'],
    detached: true,
  });
  await once(child, 'spawn');
  const signal = (name: NodeJS.Signals) => {
    try {
      process.kill(-Number(child.pid), name);
    } catch {
      // The group has ended already.
    }
  };
  const terminate = () => signal('SIGTERM');
  process.on('exit', terminate);
  child.stdin.on('error', () => {});

  // The protocol is the same in both directions, so the SDK's transport for a pair of streams serves a client too.
  const transport = new sdk.StdioServerTransport(child.stdout, child.stdin);
  const disconnect = transport.close.bind(transport);
  const closed = once(child, 'close').then(() => {
    process.off('exit', terminate);
    return disconnect();
  });
  transport.close = async () => {
    child.stdin.end();
    const kill = () => {
      signal('SIGKILL');
      child.stdout.destroy();
    };
    const timers = [setTimeout(terminate, EXIT_MS), setTimeout(kill, 2 * EXIT_MS)];
    await closed;
    timers.forEach(clearTimeout);
  };
  return transport;
}

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Transport } from '@modelcontextprotocol/client';
import type { HeaderValues, McpTarget, StdioTarget } from './options.js';
import type { Sdk } from './sdk.js';

/** How long a server over HTTP gets to end a session. */
const GOODBYE_MS = 10_000;
/** How long a server gets to exit once its input has closed, and again after SIGTERM. */
const EXIT_MS = 2000;
/** The longest message on stdio. The SDK's own limit is 10 MB, and a string in Node can hold 512. */
const MESSAGE_BYTES = 256 * 1024 * 1024;

export async function openTransport(sdk: Sdk, target: McpTarget): Promise<Transport> {
  if ('url' in target) return overHttp(sdk, target.url, target.headers);
  if (process.platform !== 'win32') return start(sdk, target);
  // Windows has no process groups, and needs the SDK's way of finding commands such as `npx.cmd`.
  const { command, args, env, cwd } = target;
  return new sdk.StdioClientTransport({ command, args, env, cwd, maxBufferSize: MESSAGE_BYTES });
}

function overHttp(sdk: Sdk, url: string, headers: HeaderValues): Transport {
  const transport = new sdk.StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } });
  const disconnect = transport.close.bind(transport);
  // The SDK only hangs up, and the server would keep the session.
  transport.close = async () => {
    await Promise.race([transport.terminateSession().catch(() => {}), sleep(GOODBYE_MS, undefined, { ref: false })]);
    await disconnect();
  };
  return transport;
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
  const closed = once(child, 'close').then(() => {
    process.off('exit', terminate);
    transport.onclose?.();
  });

  const transport: Transport = {
    async start() {
      child.stdout.on('data', messageReader(sdk, transport));
    },
    async send(message) {
      child.stdin.write(sdk.serializeMessage(message));
    },
    async close() {
      child.stdin.end();
      const kill = () => {
        signal('SIGKILL');
        child.stdout.destroy();
      };
      const timers = [setTimeout(terminate, EXIT_MS), setTimeout(kill, 2 * EXIT_MS)];
      await closed;
      timers.forEach(clearTimeout);
    },
  };
  return transport;
}

/** Skips a line that is too long or is no message. Hanging up instead would lose every other call in flight. */
function messageReader(sdk: Sdk, transport: Transport): (chunk: Buffer) => void {
  const buffer = new sdk.ReadBuffer({ maxBufferSize: MESSAGE_BYTES });
  return (chunk) => {
    try {
      buffer.append(chunk);
    } catch {
      // The buffer has emptied itself. Other messages may follow the long line's end in this chunk.
      buffer.append(chunk);
    }
    for (;;) {
      try {
        const message = buffer.readMessage();
        if (!message) return;
        transport.onmessage?.(message);
      } catch {
        // The buffer has moved past that line.
      }
    }
  };
}

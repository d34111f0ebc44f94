import type { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { messageOf, UsageError } from '../basics/errors.js';
import type { McpTarget } from './mcp.js';

const PING_MS = 10_000;

/** The SDK is an optional dependency, so it loads on first use. */
export async function loadSdk() {
  try {
    const [client, stdio, http, types] = await Promise.all([
      import('@modelcontextprotocol/sdk/client/index.js'),
      import('@modelcontextprotocol/sdk/client/stdio.js'),
      import('@modelcontextprotocol/sdk/client/streamableHttp.js'),
      import('@modelcontextprotocol/sdk/types.js'),
    ]);
    return { ...client, ...stdio, ...http, ...types };
  } catch (error) {
    throw new UsageError(`mcp() needs its SDK: npm install @modelcontextprotocol/sdk (${messageOf(error)})`);
  }
}

/** One connection to a server, made again when it is found dead. */
export class McpConnection {
  private client: Promise<Client> | undefined;

  constructor(private readonly target: McpTarget) {}

  /** Pings first: a call sent into a dead connection could not be told from one that died halfway. */
  async live(): Promise<Client> {
    const last = this.client;
    if (last) {
      try {
        const client = await last;
        await client.ping({ timeout: PING_MS });
        return client;
      } catch {
        if (this.client === last) await this.close();
      }
    }
    this.client ??= this.connect();
    return this.client;
  }

  async toolNames(): Promise<string[]> {
    const client = await this.live();
    const names: string[] = [];
    let cursor: string | undefined;
    do {
      const page = await client.listTools({ cursor });
      names.push(...page.tools.map((tool) => tool.name));
      cursor = page.nextCursor;
    } while (cursor);
    return names;
  }

  async close(): Promise<void> {
    const last = this.client;
    this.client = undefined;
    await last?.then((client) => client.close()).catch(() => {});
  }

  private async connect(): Promise<Client> {
    const sdk = await loadSdk();
    const { target } = this;
    const client = new sdk.Client({ name: 'loop-veto', version: '1' });
    await client.connect(
      'url' in target
        ? new sdk.StreamableHTTPClientTransport(new URL(target.url), { requestInit: { headers: target.headers } })
        : new sdk.StdioClientTransport({
            command: target.command,
            args: target.args,
            env: target.env,
            cwd: target.cwd,
          }),
    );
    return client;
  }
}

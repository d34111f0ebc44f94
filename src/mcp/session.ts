import type { Client } from '@modelcontextprotocol/sdk/client/index.js';
import type { CallToolResult, Tool } from '@modelcontextprotocol/sdk/types.js';
import type { ToolContext } from '../activities/toolset.js';
import { LONGEST_TIMER_MS } from '../models/deadline.js';
import { loadSdk, type Sdk } from './sdk.js';
import { type McpTarget, openTransport } from './transport.js';

const PING_MS = 10_000;
/** How long a server may stay silent after a write has timed out, since it may still be carrying the write out. */
const LATE_WRITE_MS = 5 * 60_000;
/** The tool's own timeout is the one that counts. */
const NO_TIMEOUT_MS = LONGEST_TIMER_MS;

/** One process on stdio, or one session over HTTP, with the calls that are in flight on it. */
export class McpSession {
  private readonly calls = new Set<Promise<unknown>>();
  /** Until this time, a call that is no longer in flight explains a late ping. */
  private busyUntil = 0;

  private constructor(
    private readonly sdk: Sdk,
    private readonly client: Client,
  ) {}

  static async open(target: McpTarget): Promise<McpSession> {
    const sdk = await loadSdk();
    const client = new sdk.Client({ name: 'loop-veto', version: '1' });
    await client.connect(await openTransport(sdk, target));
    return new McpSession(sdk, client);
  }

  /**
   * Pings the server. One that handles a request at a time answers only when it is free. A read waits for
   * that. Any other call gives up with an error, because a write must begin soon after it was allowed.
   */
  async isAlive(caller?: ToolContext): Promise<boolean> {
    for (;;) {
      const sent = Date.now();
      try {
        await this.client.ping({ timeout: PING_MS });
        return true;
      } catch (error) {
        if (!(error instanceof this.sdk.McpError) || !this.client.transport) return false;
        // A server that answers with an error, such as "method not found", is alive.
        if (error.code !== this.sdk.ErrorCode.RequestTimeout) return true;
        if (this.calls.size === 0 && this.busyUntil < sent) return false;
        if (caller?.effect !== 'read' || caller.signal.aborted) throw new Error('it is busy with an earlier call');
      }
    }
  }

  async listTools(): Promise<Tool[]> {
    const tools: Tool[] = [];
    let cursor: string | undefined;
    do {
      const page = await this.client.listTools({ cursor });
      tools.push(...page.tools);
      cursor = page.nextCursor;
    } while (cursor);
    return tools;
  }

  /** The SDK's `callTool` is not used, because it throws the code for bad arguments if it dislikes a call's result. */
  async call(name: string, args: object, { signal, effect }: ToolContext): Promise<CallToolResult> {
    const request = { method: 'tools/call', params: { name, arguments: { ...args } } };
    const call = this.client.request(request, this.sdk.CallToolResultSchema, { signal, timeout: NO_TIMEOUT_MS });
    this.calls.add(call);
    try {
      return await call;
    } finally {
      this.calls.delete(call);
      const mayGoOn = signal.aborted && effect !== 'read';
      this.busyUntil = Math.max(this.busyUntil, Date.now() + (mayGoOn ? LATE_WRITE_MS : 0));
    }
  }

  /** Closes once the calls in flight have ended. */
  async close(): Promise<void> {
    while (this.calls.size > 0) await Promise.allSettled(this.calls);
    await this.client.close();
  }
}

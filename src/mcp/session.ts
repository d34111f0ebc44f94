import type { CallToolResult, Client, Tool } from '@modelcontextprotocol/client';
import type { ToolContext } from '../activities/toolset.js';
import type { JsonObject } from '../basics/json.js';
import { LONGEST_TIMER_MS } from '../models/deadline.js';
import { connect } from './connect.js';
import { statusOf, TOO_MANY_REQUESTS } from './errors.js';
import { listTools } from './listing.js';
import type { McpTarget } from './options.js';
import { loadSdk, type Sdk } from './sdk.js';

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
  private readonly definitions = new Map<string, Tool>();

  private constructor(
    private readonly sdk: Sdk,
    private readonly client: Client,
  ) {}

  static async open(target: McpTarget): Promise<McpSession> {
    const sdk = await loadSdk();
    return new McpSession(sdk, await connect(sdk, target));
  }

  /**
   * Pings the server. One that handles a request at a time answers only when it is free. A read waits for
   * that. Any other call gives up with an error, because a write must begin soon after it was allowed.
   */
  async isAlive(caller?: ToolContext): Promise<boolean> {
    for (;;) {
      const sent = Date.now();
      try {
        // Revision 2026-07-28 has no ping.
        await (this.isModern ? this.client.discover({ timeout: PING_MS }) : this.client.ping({ timeout: PING_MS }));
        return true;
      } catch (error) {
        if (!this.client.transport) return false;
        // A server that answers with an error, such as "method not found" or "slow down", is alive.
        if (error instanceof this.sdk.ProtocolError || statusOf(this.sdk, error) === TOO_MANY_REQUESTS) return true;
        if (!(error instanceof this.sdk.SdkError) || error.code !== this.sdk.SdkErrorCode.RequestTimeout) return false;
        if (this.calls.size === 0 && this.busyUntil < sent) return false;
        if (caller?.effect !== 'read' || caller.signal.aborted) throw new Error('it is busy with an earlier call');
      }
    }
  }

  listTools(wanted: string): Promise<Map<string, Tool>> {
    return listTools(this.client, wanted);
  }

  /** What `call` needs to know of a tool. From revision 2026-07-28, its schema may ask for arguments to go in headers too. */
  async definitionOf(name: string): Promise<Tool> {
    const tool = this.isModern ? (this.definitions.get(name) ?? (await this.listTools(name)).get(name)) : undefined;
    if (tool) this.definitions.set(name, tool);
    return tool ?? { name, inputSchema: { type: 'object' } };
  }

  async call(
    tool: Tool,
    args: object,
    meta: JsonObject | undefined,
    { signal, effect }: ToolContext,
  ): Promise<CallToolResult> {
    // With a definition in hand, the SDK never sends a refused call again by itself.
    const call = this.client.callTool(
      { name: tool.name, arguments: { ...args }, ...(meta && { _meta: meta }) },
      { signal, timeout: NO_TIMEOUT_MS, toolDefinition: tool },
    );
    this.calls.add(call);
    try {
      return await call;
    } catch (error) {
      // The server may have changed the tool.
      this.definitions.delete(tool.name);
      throw error;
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

  private get isModern(): boolean {
    return this.client.getProtocolEra() === 'modern';
  }
}

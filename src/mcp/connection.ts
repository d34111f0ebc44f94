import type { ToolContext } from '../activities/toolset.js';
import type { McpTarget } from './options.js';
import { McpSession } from './session.js';

/** The way to one server. It opens a new session when the last one is found dead. */
export class McpConnection {
  private session: Promise<McpSession> | undefined;

  constructor(private readonly target: McpTarget) {}

  /** Pings first, because a call sent into a dead session could not be told from one that died halfway. */
  async live(caller?: ToolContext): Promise<McpSession> {
    const last = this.session;
    const session = await last?.catch(() => undefined);
    const alive = await session?.isAlive(caller);
    if (this.session === last) {
      if (session && alive) return session;
      const closing = session?.close().catch(() => {});
      // A server on stdio may hold a lock or a port, so it must have ended before the next one starts.
      this.session = Promise.resolve('url' in this.target || closing).then(() => McpSession.open(this.target));
    }
    return this.session ?? this.live(caller);
  }

  async close(): Promise<void> {
    const last = this.session;
    this.session = undefined;
    await last?.then((session) => session.close()).catch(() => {});
  }
}

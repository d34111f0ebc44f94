import { McpConnection } from './connection.js';
import type { McpTarget } from './options.js';

/** Beyond this many connections, those that have been idle for longest are closed. */
const MOST_KEPT = 100;

/**
 * One server's connections, one for each set of headers. A server ties a session to whoever opened it, and keeps their
 * state in it, so calls for different people must not share one.
 */
export class McpPool {
  /** In the order of their last use. */
  private readonly kept = new Map<string, { connection: McpConnection; users: number }>();
  private readonly closing = new Set<Promise<void>>();

  async use<Result>(target: McpTarget, work: (connection: McpConnection) => Promise<Result>): Promise<Result> {
    const key = 'url' in target ? JSON.stringify(target.headers) : '';
    const entry = this.kept.get(key) ?? { connection: new McpConnection(target), users: 0 };
    this.kept.delete(key);
    this.kept.set(key, entry);
    entry.users++;
    try {
      return await work(entry.connection);
    } finally {
      entry.users--;
      this.trim();
    }
  }

  async close(): Promise<void> {
    await Promise.all([...this.closing, ...[...this.kept.values()].map(({ connection }) => connection.close())]);
  }

  private trim(): void {
    for (const [key, { connection, users }] of this.kept) {
      if (this.kept.size <= MOST_KEPT) return;
      if (users > 0) continue;
      this.kept.delete(key);
      const closed: Promise<void> = connection.close().then(() => void this.closing.delete(closed));
      this.closing.add(closed);
    }
  }
}

import { randomUUID } from 'node:crypto';
import type { WebStandardStreamableHTTPServerTransport } from '@modelcontextprotocol/server';
import { LRUCache } from 'lru-cache';
import { showsForms } from './confirmation.js';
import type { ServerSdk } from './sdk.js';
import { type Gate, gateServer } from './server.js';

interface Session {
  transport: WebStandardStreamableHTTPServerTransport;
  /** As `authorize` gave it for the latest request. */
  gate: Gate;
}

/**
 * Before revision 2026-07-28, a server can ask the user only within a session of the protocol. So a client that can ask
 * gets one, and it serves nothing else: a request whose session this process does not have works without it.
 */
export class Sessions {
  /** By the run's id and the session's, so that nobody reaches the session of another. */
  private readonly open = new LRUCache<string, Session>({
    max: 1000,
    dispose: ({ transport }) => void transport.close(),
  });

  /** Undefined if the request is to be served with no session. */
  async serve(sdk: ServerSdk, gate: Gate, request: Request, parsedBody: unknown): Promise<Response | undefined> {
    const keyOf = (id: string | null) => JSON.stringify([gate.run.id, id]);
    if (sdk.isInitializeRequest(parsedBody)) {
      if (!showsForms(parsedBody.params.capabilities)) return undefined;
      const transport = new sdk.WebStandardStreamableHTTPServerTransport({
        sessionIdGenerator: randomUUID,
        onsessioninitialized: (id) => void this.open.set(keyOf(id), session),
        onsessionclosed: (id) => void this.open.delete(keyOf(id)),
      });
      const session: Session = { transport, gate };
      await gateServer(sdk, () => session.gate).connect(transport);
      return transport.handleRequest(request, { parsedBody });
    }
    const session = this.open.get(keyOf(request.headers.get('mcp-session-id')));
    // A GET asks for a stream of what the server says unasked, and this one says nothing.
    if (!session || request.method === 'GET') return undefined;
    session.gate = gate;
    return session.transport.handleRequest(request, { parsedBody });
  }
}

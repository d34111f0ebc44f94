import { EventEmitter, once } from 'node:events';
import type { Redis } from 'ioredis';
import { messageOf, UsageError } from '../basics/errors.js';
import type { TextStream } from './text-stream.js';

/** Messages are dropped while this much waits to be sent to a slow server. */
const BACKLOG_BYTES = 1024 * 1024;

/** Nothing is kept for a server that is away, and one that stops answering is connected to again. */
const OPTIONS = {
  lazyConnect: true,
  enableOfflineQueue: false,
  maxRetriesPerRequest: 0,
  autoResubscribe: false,
  enableReadyCheck: false,
  socketTimeout: 5000,
  retryStrategy: (failures: number) => Math.min(failures * 100, 2000),
} as const;

const ignore = () => {};

/** The client is an optional dependency, so it loads on first use. */
async function loadClient() {
  try {
    // The package replaces its `exports` with the class, so under webpack the module has only a default.
    return (await import('ioredis')).default.Redis;
  } catch (error) {
    throw new UsageError(`redisStream() needs its client: npm install ioredis (${messageOf(error)})`);
  }
}

/** The URL may hold a password, so no message repeats more of it than the host. */
function hostOf(url: string): string {
  const parsed = URL.canParse(url) ? new URL(url) : undefined;
  if (parsed?.host && /^rediss?:$/.test(parsed.protocol)) return parsed.host;
  throw new UsageError('redisStream takes a URL such as redis://localhost:6379, or rediss:// for TLS.');
}

/**
 * A stream between processes, through Redis. It needs the package `ioredis`, and connects when it is first used.
 *
 * @example createWorker({ agents: ['./support'], stream: redisStream('redis://localhost:6379') })
 */
export function redisStream(url: string, ...none: never[]): TextStream {
  if (none.length > 0) {
    throw new UsageError('redisStream takes no options. Put them in its URL, as in rediss://user:password@host:6379.');
  }
  const host = hostOf(url);
  const listeners = new EventEmitter().setMaxListeners(0);
  const connections: { publisher?: Promise<Redis>; subscriber?: Promise<Redis> } = {};
  let isClosed = false;

  let wasRefused = false;
  /** A lost connection has its own warning. A server that answers with an error will answer so again. */
  function warnIfRefused(error: unknown): void {
    if (wasRefused || !(error instanceof Error) || error.name !== 'ReplyError') return;
    wasRefused = true;
    process.emitWarning(
      `Redis at ${host} refused a command, so replies are not streamed: ${error.message}. ` +
        'Its user needs the rights +publish +subscribe +unsubscribe &loop-veto:*',
      'LoopVetoWarning',
    );
  }

  async function connect(): Promise<Redis> {
    const redis = new (await loadClient())(url, OPTIONS);
    let hasWarned = false;
    redis.on('error', (error) => {
      const warning = `Redis at ${host} failed, so replies are not streamed until it is back: ${messageOf(error)}`;
      if (!hasWarned) process.emitWarning(warning, 'LoopVetoWarning');
      hasWarned = true;
    });
    redis.on('ready', () => {
      hasWarned = false;
    });
    if (!isClosed) redis.connect().catch(ignore);
    return redis;
  }

  async function connectSubscriber(): Promise<Redis> {
    const redis = await connect();
    redis.on('message', (channel, message) => listeners.emit(channel, message));
    redis.on('ready', () => {
      for (const channel of listeners.eventNames()) redis.subscribe(String(channel)).catch(warnIfRefused);
    });
    return redis;
  }

  const publisher = () => (connections.publisher ??= connect());

  return {
    async open() {
      await publisher();
    },
    async publish(channel, message) {
      const redis = await publisher();
      if (redis.status !== 'ready' || redis.stream.writableLength > BACKLOG_BYTES) return;
      await redis.publish(channel, message).catch(warnIfRefused);
    },
    async subscribe(channel, listener, signal) {
      connections.subscriber ??= connectSubscriber();
      const redis = await connections.subscriber;
      if (signal.aborted) return;
      listeners.on(channel, listener);
      signal.addEventListener('abort', () => {
        if (listeners.off(channel, listener).listenerCount(channel) === 0) redis.unsubscribe(channel).catch(ignore);
      });
      // While the server is away this fails at once, and the channel is subscribed to when the server is back.
      if (redis.status.startsWith('connect')) await once(redis.setMaxListeners(0), 'ready', { signal }).catch(ignore);
      await redis.subscribe(channel).catch(warnIfRefused);
    },
    async close() {
      isClosed = true;
      await Promise.allSettled(Object.values(connections).map(async (redis) => (await redis).disconnect()));
    },
  };
}

import { EventEmitter } from 'node:events';
import { UsageError } from '../basics/errors.js';
import type { TextStream } from './text-stream.js';

/** A bundler may give a worker and a route a copy each of this module, so the channels are kept on the global object. */
const CHANNELS = Symbol.for('loop-veto.memoryStream');

/**
 * A stream for workers and clients in one process. All that are made in a process share their channels.
 *
 * @example new AgentClient(client, { stream: memoryStream() })
 */
export function memoryStream(...none: never[]): TextStream {
  if (none.length > 0) throw new UsageError('memoryStream takes no options. Between processes, use redisStream(url).');
  const shared: typeof globalThis & { [CHANNELS]?: EventEmitter } = globalThis;
  shared[CHANNELS] ??= new EventEmitter().setMaxListeners(0);
  const channels = shared[CHANNELS];
  return {
    publish: (channel, message) => channels.emit(channel, message),
    async subscribe(channel, listener, signal) {
      if (signal.aborted) return;
      channels.on(channel, listener);
      signal.addEventListener('abort', () => channels.off(channel, listener));
    },
    async close() {},
  };
}

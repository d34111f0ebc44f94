import { UsageError } from '../basics/errors.js';
import { canonical } from '../basics/json.js';
import type { HandedGate } from '../format/handover.js';
import type { GateRequest } from '../format/protocol.js';
import { messageHash } from './rollover.js';

export const contentOf = ({ tool, args }: Pick<GateRequest, 'tool' | 'args'>): string =>
  messageHash(canonical([tool, args]));

/** Tells a gated run's new calls from repeats, which must never act again. */
export class GateCalls {
  private readonly ids: Map<string, number>;
  private readonly contents: string[];
  private readonly untold: Map<number, boolean>;

  constructor({ ids, contents, untold }: HandedGate = { ids: [], contents: [], untold: [] }) {
    [this.ids, this.contents, this.untold] = [new Map(ids), [...contents], new Map(untold)];
  }

  /** The position of the call with this id. Throws a `UsageError` if that was another call. */
  named(request: GateRequest): number | undefined {
    const position = this.ids.get(messageHash(request.callId));
    if (position === undefined || this.contents[position] === contentOf(request)) return position;
    throw new UsageError(`The callId ${request.callId} has been used for another call in this run.`);
  }

  /**
   * Gives a request its call, which is a new one unless the request repeats another. Two equal calls with ids of their
   * own are two calls, unless the caller of the first went away without its outcome: a model then tries again.
   */
  admit(request: GateRequest): { position: number; isNew: boolean; isRepeat?: true } {
    const named = this.named(request);
    if (named !== undefined) return { position: named, isNew: false, isRepeat: true };
    const content = contentOf(request);
    const [equal] =
      [...this.untold].findLast(
        ([position, isOwed]) => this.contents[position] === content && (isOwed || request.anonymous),
      ) ?? [];
    const position = equal ?? this.contents.push(content) - 1;
    if (equal === undefined) this.untold.set(position, false);
    this.ids.set(messageHash(request.callId), position);
    return { position, isNew: equal === undefined };
  }

  isUntold(position: number): boolean {
    return this.untold.has(position);
  }

  isOwed(position: number): boolean {
    return this.untold.get(position) === true;
  }

  /** Notes that a caller has gone away without the outcome. */
  owe(position: number): void {
    this.untold.set(position, true);
  }

  told(position: number): void {
    this.untold.delete(position);
  }

  handOver(): HandedGate {
    return { ids: [...this.ids], contents: this.contents, untold: [...this.untold] };
  }
}

import { isObject, type Json, type JsonObject } from '../../basics/json.js';
import type { Assembly } from '../assembly.js';

const ENDINGS = /^response\.(completed|done|incomplete|failed|cancelled)$/;

/** The last event holds the whole response. The others are kept only for a stream that lacks it. */
export class ResponsesAssembly implements Assembly {
  private ending: JsonObject | undefined;
  private readonly items: Json[] = [];
  /** What has come of the item that is being written. */
  private unfinished = '';
  /** The ids and positions of the messages that say what the model is about to do. */
  private readonly commentary = new Set<Json>();

  get hasEnding(): boolean {
    return this.ending !== undefined;
  }

  get isOver(): boolean {
    return this.hasEnding;
  }

  add(event: JsonObject): string {
    const { type, item, delta, response, error, code = null, message = null, param = null } = event;
    if (error || type === 'error') this.ending = { error: error || { code, message, param } };
    if (ENDINGS.test(String(type)) && isObject(response)) this.ending = response;
    if (type === 'response.output_item.added' && isObject(item) && item.phase === 'commentary') {
      for (const key of [item.id, event.output_index]) if (key !== undefined) this.commentary.add(key);
    }
    if (type === 'response.output_item.done' && item) {
      this.items.push(item);
      this.unfinished = '';
    }
    if (typeof delta !== 'string') return '';
    this.unfinished += delta;
    const isCommentary = [event.item_id, event.output_index].some(
      (key) => key !== undefined && this.commentary.has(key),
    );
    return type === 'response.output_text.delta' && !isCommentary ? delta : '';
  }

  body(): JsonObject {
    const { ending, items, unfinished } = this;
    if (!ending) return { output: items, unfinished };
    // Some gateways leave the items out of the last event, since each has had an event of its own.
    return Array.isArray(ending.output) && ending.output.length > 0 ? ending : { ...ending, output: items };
  }
}

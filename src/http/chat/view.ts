// What a browser is shown of a run. Nothing reaches it that is not copied here by name.

import { unhandled } from '../../basics/errors.js';
import { isObject, type Json, same } from '../../basics/json.js';
import { eventsIn } from '../../client/events.js';
import type { DetailEvent, RunEvent } from '../../client/run-event.js';
import { requestOf } from '../../core/calls/approval.js';
import type { CallRecord } from '../../core/calls/call.js';
import { expectIn, shownArgs, statusAtClose } from '../../core/calls/call.js';
import { openCalls } from '../../core/calls/later.js';
import { callAt, type RunRecord } from '../../core/record/record.js';
import { isFact } from '../../format/facts.js';
import type { StoryItem, StoryItemOf } from '../../history/story.js';
import { digestOf, type Exchange, messagesOf, newExchange } from './exchange.js';
import { type ChatMessage, type ChatSnapshot, replyId } from './messages.js';
import { type Reveal, ShownCalls } from './shown-calls.js';

/** The result of a task is a sub-agent's text, which is for the main agent alone. */
const isTask = (tool: string, { settings }: RunRecord) => settings.subagents?.includes(tool);

const isSetAside = ({ exchange }: RunRecord) => exchange.outcome?.ended === 'waiting';

/** What the model wrote of a call that was handed over. Only the fields that no hook changed have a known mask. */
function inputOf(call: CallRecord): Json {
  const [{ known, args }, shown] = [call, shownArgs(call)];
  if (!isObject(known) || !isObject(args) || !isObject(shown)) return null;
  return Object.fromEntries(Object.entries(shown).filter(([key]) => key in known && same(known[key], args[key])));
}

export class ChatView {
  readonly exchanges: Exchange[] = [];
  isClosed = false;
  private readonly recalled: ChatMessage[] = [];
  readonly calls: ShownCalls;
  /** The id of the latest message. */
  private messageId = '';
  private isAccepted = false;
  private isMetering = false;
  private isPartial = false;
  private hasBegun = false;

  constructor(reveal: Reveal) {
    this.calls = new ShownCalls(reveal);
  }

  /** Takes in the story of the run with this id, from the start of any of its executions. */
  read(id: string, item: StoryItem): void {
    if (item.kind === 'began' && item.beginning.handover && !this.hasBegun) this.beginAt(id, item.record);
    this.hasBegun = true;
    if (item.kind === 'fact') this.calls.learnMasks(item);
    this.isMetering = item.kind === 'fact' && item.fact.type === 'metered';
    for (const event of eventsIn(id, item)) this.add(event, item.record);
    if (item.kind === 'fact') this.addFact(id, item);
    const exchange = this.exchanges.at(-1);
    if (!exchange || item.kind !== 'step') return;
    if (item.step.step === 'model') exchange.isPreviewAllowed = !('unjudged' in item.step);
    // Only now have all the calls of the reply asked.
    if (item.step.step === 'ask') exchange.ending = { ended: 'waiting' };
  }

  /** The exchange of the user's message with this id. */
  exchangeOf(messageId: string): Exchange | undefined {
    const wanted = replyId(messageId);
    return this.exchanges.findLast((each) => each.replyId === wanted);
  }

  /** What no event tells in full: a message before its hooks, and what becomes of a call that settles later. */
  private addFact(id: string, item: StoryItemOf<'fact'>): void {
    const { fact, before, record } = item;
    if (fact.type === 'said') this.exchanges.at(-1)?.digests.push(digestOf(fact.text, fact.attachments));
    if (!('call' in fact)) return;
    const call = callAt(record, fact.call);
    if (isFact(fact, ['asked', 'endorsed'])) this.ask(id, record, call);
    if (fact.type === 'resolved' && call.phase === 'over') this.calls.end(call.publicId, call.status, null);
    if (!isFact(fact, ['answered', 'completed', 'overdue'])) return;
    if (!before.inHand.includes(fact.call)) {
      const was = callAt(before, fact.call);
      this.beginLate(record, call, was.phase === 'waiting' ? was.question.number : `${fact.type}-${fact.call}`);
    }
    const reply = this.exchanges.at(-1);
    if (!reply || fact.type !== 'answered') return;
    reply.ending = undefined;
    this.calls.answer(call.publicId, fact.answer, record.settings.user, reply);
  }

  private ask(id: string, record: RunRecord, call: CallRecord): void {
    const waiting = expectIn(call, 'waiting');
    this.calls.ask(requestOf(id, record, waiting).id, waiting);
  }

  /** Begins the reply to an answer or an outcome that came after the chat had gone on without its call. */
  private beginLate(record: RunRecord, call: CallRecord, name: string | number): void {
    const present = this.exchanges.at(-1);
    // A run that closes in the middle of a reply first puts a waiting answer on record.
    if (present && record.run.outcome) present.ending ??= { ended: record.run.outcome.ended };
    const late = newExchange(record.exchange.number, `outcome-${name}`);
    this.exchanges.push(late);
    this.calls.takeUp(call.publicId, late);
  }

  private takeUp(number: number, messageId: string): void {
    // Only the latest message can be tried again.
    const tried = messageId === this.messageId ? this.exchangeOf(messageId) : undefined;
    this.messageId = messageId;
    if (tried) {
      this.exchanges.splice(this.exchanges.lastIndexOf(tried), 1);
      // Its calls stand. A token budget's veto was its ending, and goes with that.
      const parts = tried.parts.filter((part) => part.type !== 'data-veto' || !part.data.tokens);
      Object.assign(tried, { number, parts, ending: undefined });
    }
    this.exchanges.push(tried ?? newExchange(number, replyId(messageId)));
  }

  add(event: RunEvent | DetailEvent, record: RunRecord): void {
    if (event.type === 'message') {
      this.takeUp(event.exchange, event.messageId ?? `message-${event.exchange}`);
    } else if (event.type === 'said' && event.recalled) {
      const id = `recalled-${this.recalled.length + 1}`;
      this.recalled.push({ id, role: event.role, parts: [{ type: 'text', text: event.text }] });
    } else {
      this.isClosed = event.type === 'end';
      const exchange = this.exchanges.at(-1);
      if (exchange) this.addTo(exchange, event, record);
    }
  }

  /** Begins part-way through a chat whose start is gone, with what was said as far as the record still has it. */
  private beginAt(id: string, record: RunRecord): void {
    const { conversation, exchange } = record;
    this.isPartial = true;
    const kept = conversation.filter(({ summarised }) => !summarised);
    for (const [index, { role, text }] of kept.entries()) {
      this.recalled.push({ id: `recalled-${index + 1}`, role, parts: [{ type: 'text', text }] });
    }
    const open = openCalls(record, 'waiting', 'promised');
    this.messageId = `message-${exchange.number}`;
    const present = newExchange(exchange.number, replyId(this.messageId));
    if (open.length > 0 || !exchange.outcome) this.exchanges.push(present);
    for (const call of open) {
      this.calls.begin(present, call.publicId, call.tool, inputOf(call));
      if (call.phase === 'waiting') this.ask(id, record, call);
      else this.calls.promise(call.publicId);
      present.ending = { ended: 'waiting' };
    }
  }

  private addTo(exchange: Exchange, event: RunEvent | DetailEvent, record: RunRecord): void {
    switch (event.type) {
      case 'said': {
        const text = { type: 'text', text: event.text } as const;
        const files = event.attachments.map(({ url, mediaType }) => ({ type: 'file', url, mediaType }) as const);
        if (event.role === 'assistant') {
          exchange.parts.push({ ...text, state: 'done' });
        } else {
          exchange.message = { id: this.messageId, role: 'user', parts: [...files, text] };
          exchange.digests.push(digestOf(event.text, event.attachments));
        }
        break;
      }
      case 'turn_started':
        exchange.ending = undefined;
        exchange.previewing = event.preview ? event.turn : undefined;
        break;
      case 'reviewed':
        exchange.previewing = undefined;
        this.isAccepted = event.accepted;
        break;
      case 'call_started': {
        // The calls of a reply that the hooks did not pass are as much a part of it as its text.
        if (!this.isAccepted) break;
        // A hook may put something of the context into the arguments, so the model's own are the ones shown.
        const { args, masked: input = args } = event;
        this.calls.begin(exchange, event.id, event.tool, input);
        break;
      }
      case 'call_promised':
        this.calls.promise(event.id);
        break;
      case 'veto':
        if (event.tool !== null && event.tool !== record.settings.answerTool) this.calls.vetoes.push(event);
        else exchange.parts.push(this.calls.vetoPart(event, null, this.isMetering));
        break;
      case 'call': {
        if (this.calls.isShownIn(event.id, exchange)) exchange.ending = undefined;
        // The model is also told of an approver's edit, with the real arguments, which is no part of the result.
        const told = record.calls.findLast(({ publicId }) => publicId === event.id)?.postscript;
        const result = told && event.result.endsWith(told) ? event.result.slice(0, -told.length) : event.result;
        if (!isTask(event.tool, record)) this.calls.end(event.id, event.status, result);
        else
          this.calls.end(event.id, event.status === 'failed' && isSetAside(record) ? 'set_aside' : event.status, null);
        break;
      }
      case 'exchange': {
        const { ended = 'answered' } = record.exchange.outcome ?? {};
        exchange.previewing = undefined;
        // An outcome takes long to make, so it is asked for only where it may have a time.
        const retryAt = ended === 'vetoed' && 'retryAt' in event.outcome && event.outcome.retryAt;
        exchange.ending = { ended: ended === 'answered' ? 'no_tool_calls' : ended, ...(retryAt && { retryAt }) };
        break;
      }
      case 'end':
        if (this.calls.isWaiting && exchange.ending?.ended === 'waiting') exchange.ending = undefined;
        exchange.previewing = undefined;
        exchange.ending ??= { ended: event.outcome.ended };
        // A run that was terminated did not get to end its calls.
        for (const call of record.calls) this.calls.end(call.publicId, statusAtClose(call), null);
        break;
      // The other events of a reply say all that a page shows of these.
      case 'message':
      case 'approval':
      case 'answer_taken':
      case 'turn':
      case 'answer':
      case 'stalled':
        break;
      default:
        unhandled(event);
    }
  }

  get status(): ChatSnapshot['status'] {
    if (this.isClosed) return 'closed';
    const last = this.exchanges.at(-1);
    if (last ? !last.ending : !this.isPartial) return 'streaming';
    return this.calls.isWaiting ? 'waiting' : 'ready';
  }

  snapshot(): ChatSnapshot {
    return { status: this.status, messages: [...this.recalled, ...this.exchanges.flatMap(messagesOf)] };
  }
}

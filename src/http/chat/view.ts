// What a browser is shown of a run. Nothing reaches it that is not copied here by name.

import type { VetoRecord } from '../../api/hook.js';
import { unhandled } from '../../basics/errors.js';
import { isObject, type Json, same } from '../../basics/json.js';
import type { DetailEvent, RunEvent } from '../../client/events.js';
import { eventsIn } from '../../client/events.js';
import type { CallRecord } from '../../core/calls/call.js';
import { shownArgs, statusAtClose } from '../../core/calls/call.js';
import { deferredCall } from '../../core/calls/later.js';
import { callAt, callsInHand, type RunRecord } from '../../core/record/record.js';
import type { StoryItem, StoryItemOf } from '../../history/story.js';
import { MaskedWords } from '../../trace/masked-words.js';
import {
  type CallPart,
  type ChatMessage,
  type ChatMetadata,
  type ChatSnapshot,
  type ReplyPart,
  replyId,
} from './messages.js';

/** What a browser is sent only if it is asked for here. */
export interface Reveal {
  /** The reason of each veto, beside its rule. What is masked in a call's arguments is taken out of it. */
  reasons?: boolean | undefined;
  /** The result of each call that was done and not withheld, as the text that the model reads. */
  results?: boolean | undefined;
}

/** A user's message and the reply to it. */
export interface Exchange {
  readonly number: number;
  readonly messageId: string;
  /** Missing until the `prompt` hooks have passed the message. */
  message?: ChatMessage;
  /** Only ever added to. A call is listed again for each state that it takes. */
  readonly parts: ReplyPart[];
  /** The turn that the model is writing, if its text may be shown meanwhile. */
  previewing?: number | undefined;
  /** Undefined while the reply is under way, which it is again once an approval has been answered. */
  ended?: ChatMetadata['ended'] | undefined;
}

const ERRORS = {
  failed: 'The call failed.',
  unknown: 'It is not known whether the call took effect.',
  invalid: 'The call was not valid, and did not run.',
  skipped: 'The call did not run.',
};

/** The result of a task is a sub-agent's text, which is for the main agent alone. */
const isTask = (tool: string, { settings }: RunRecord) => settings.subagents?.includes(tool);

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
  /** The calls that are not over. One that waited for approval can end during a later exchange than its own. */
  private readonly open = new Map<string, { exchange: Exchange; part: CallPart; waits: boolean }>();
  /** The vetoes of the call whose event comes next. */
  private vetoes: VetoRecord[] = [];
  private readonly masked = new MaskedWords();
  private isAccepted = false;
  private isPartial = false;
  private hasBegun = false;

  constructor(private readonly reveal: Reveal) {}

  /** Takes in the story of the run with this id, from the start of any of its executions. */
  read(id: string, item: StoryItem): void {
    if (item.kind === 'began' && item.beginning.handover && !this.hasBegun) this.beginAt(item.record);
    this.hasBegun = true;
    if (item.kind === 'fact' && this.reveal.reasons) this.learnMasks(item);
    for (const event of eventsIn(id, item)) this.add(event, item.record);
  }

  private add(event: RunEvent | DetailEvent, record: RunRecord): void {
    if (event.type === 'message') {
      const messageId = event.messageId ?? `message-${event.exchange}`;
      this.exchanges.push({ number: event.exchange, messageId, parts: [] });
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
  private beginAt(record: RunRecord): void {
    const { conversation, exchange } = record;
    this.isPartial = true;
    const kept = conversation.filter(({ summarised }) => !summarised);
    for (const [index, { role, text }] of kept.entries()) {
      this.recalled.push({ id: `recalled-${index + 1}`, role, parts: [{ type: 'text', text }] });
    }
    const waiting = deferredCall(record);
    const present: Exchange = { number: exchange.number, messageId: `message-${exchange.number}`, parts: [] };
    if (waiting || !exchange.outcome) this.exchanges.push(present);
    if (!waiting) return;
    const call = { toolCallId: waiting.publicId, input: inputOf(waiting), providerExecuted: true } as const;
    const part: CallPart = { type: `tool-${waiting.tool}`, ...call, state: 'input-available' };
    this.open.set(waiting.publicId, { exchange: present, part, waits: true });
    present.parts.push(part, { ...part, state: 'approval-requested', approval: { id: waiting.publicId } });
    present.ended = 'waiting';
  }

  /** A veto's reason may quote the arguments as the model wrote them, or as a hook or an approver left them. */
  private learnMasks({ fact, record }: StoryItemOf<'fact'>): void {
    const calls = 'call' in fact ? [callAt(record, fact.call)] : fact.type === 'reviewed' ? callsInHand(record) : [];
    for (const { args, masked } of calls) if (masked !== undefined) this.masked.add(args, masked);
  }

  private addTo(exchange: Exchange, event: RunEvent | DetailEvent, record: RunRecord): void {
    switch (event.type) {
      case 'said': {
        const text = { type: 'text', text: event.text } as const;
        const files = event.attachments.map(({ url, mediaType }) => ({ type: 'file', url, mediaType }) as const);
        if (event.role === 'assistant') exchange.parts.push({ ...text, state: 'done' });
        else exchange.message = { id: exchange.messageId, role: 'user', parts: [...files, text] };
        break;
      }
      case 'turn_started':
        exchange.ended = undefined;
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
        const call = { toolCallId: event.id, input, providerExecuted: true } as const;
        const part: CallPart = { type: `tool-${event.tool}`, ...call, state: 'input-available' };
        this.open.set(event.id, { exchange, part, waits: false });
        exchange.parts.push(part);
        break;
      }
      case 'approval': {
        const call = this.open.get(event.call);
        if (!call) break;
        call.waits = true;
        call.exchange.parts.push({ ...call.part, state: 'approval-requested', approval: { id: event.call } });
        exchange.ended = 'waiting';
        break;
      }
      case 'veto':
        if (event.tool === null || event.tool === record.settings.answerTool) this.addVeto(exchange, event, null);
        else this.vetoes.push(event);
        break;
      case 'call': {
        exchange.ended = undefined;
        // The model is also told of an approver's edit, with the real arguments, which is no part of the result.
        const told = record.calls.findLast(({ publicId }) => publicId === event.id)?.postscript;
        const result = told && event.result.endsWith(told) ? event.result.slice(0, -told.length) : event.result;
        this.endCall(event.id, event.status, isTask(event.tool, record) ? null : result);
        break;
      }
      case 'exchange': {
        const { ended = 'answered' } = record.exchange.outcome ?? {};
        exchange.previewing = undefined;
        exchange.ended = ended === 'answered' ? 'no_tool_calls' : ended;
        break;
      }
      case 'end':
        if (this.open.size > 0 && exchange.ended === 'waiting') exchange.ended = undefined;
        exchange.previewing = undefined;
        exchange.ended ??= event.outcome.ended;
        // A run that was terminated did not get to end its calls.
        for (const call of record.calls) this.endCall(call.publicId, statusAtClose(call), null);
        break;
      // The other events of a reply say all that a page shows of these.
      case 'message':
      case 'turn':
      case 'answer':
      case 'stalled':
        break;
      default:
        unhandled(event);
    }
  }

  private endCall(id: string, status: Extract<RunEvent, { type: 'call' }>['status'], result: string | null): void {
    const vetoes = this.vetoes.splice(0);
    const call = this.open.get(id);
    if (!call) return;
    this.open.delete(id);
    const { exchange, part } = call;
    // What the model reads of a withheld result is the veto's reason.
    const output = this.reveal.results && vetoes.length === 0 ? result : null;
    if (status === 'done') exchange.parts.push({ ...part, state: 'output-available', output });
    else if (status !== 'vetoed') exchange.parts.push({ ...part, state: 'output-error', errorText: ERRORS[status] });
    else exchange.parts.push({ ...part, state: 'output-denied', approval: { id, approved: false } });
    for (const veto of vetoes) this.addVeto(exchange, veto, id);
  }

  private addVeto({ parts }: Exchange, { by, when, reason }: VetoRecord, toolCallId: string | null): void {
    const revealed = this.reveal.reasons && { reason: this.masked.hide(reason) };
    parts.push({ type: 'data-veto', data: { rule: by, when, toolCallId, ...revealed } });
  }

  get status(): ChatSnapshot['status'] {
    if (this.isClosed) return 'closed';
    const last = this.exchanges.at(-1);
    if (last ? !last.ended : !this.isPartial) return 'streaming';
    return [...this.open.values()].some(({ waits }) => waits) ? 'waiting' : 'ready';
  }

  snapshot(): ChatSnapshot {
    return { status: this.status, messages: [...this.recalled, ...this.exchanges.flatMap(messagesOf)] };
  }
}

function messagesOf({ message, messageId, parts, ended }: Exchange): ChatMessage[] {
  const said = message ? [message] : [];
  if (!ended) return said;
  // A call keeps its first place and takes its last state, as it does in `useChat`.
  const latest = new Map(parts.map((part, index) => ['toolCallId' in part ? part.toolCallId : index, part]));
  return [...said, { id: replyId(messageId), role: 'assistant', parts: [...latest.values()], metadata: { ended } }];
}

// The parts that tell a browser of calls, and of why one did not run.

import type { CallStatus, VetoRecord } from '../../api/hook.js';
import type { Json } from '../../basics/json.js';
import { isSamePerson } from '../../core/calls/authority.js';
import { type CallIn, shownArgs } from '../../core/calls/call.js';
import * as notices from '../../core/notices.js';
import { callAt, callsInHand } from '../../core/record/record.js';
import type { ApprovalAnswer } from '../../format/facts.js';
import type { StoryItemOf } from '../../history/story.js';
import { MaskedWords } from '../../trace/masked-words.js';
import type { Exchange } from './exchange.js';
import type { CallPart, ChatRefusal, ChatRequest, ReplyPart } from './messages.js';

/** What a browser is sent only if it is asked for here. */
export interface Reveal {
  /** The reason of each veto, beside its rule. What is masked in a call's arguments is taken out of it. */
  reasons?: boolean | undefined;
  /** The result of each call that was done and not withheld, as the text that the model reads. */
  results?: boolean | undefined;
}

/** A request for approval that the chat has shown. */
export interface ShownRequest {
  /** The reply that made its call. */
  readonly own: Exchange;
  /** Whether the user may confirm it. */
  readonly isForUser: boolean;
  /** Set once it no longer waits: the reply in which its call goes on. */
  reply?: Exchange;
}

interface OpenCall {
  part: CallPart & { state: 'input-available' };
  /** The reply that made the call, and the latest, if any, that began with a late answer or outcome. */
  readonly own: Exchange;
  readonly late: Exchange[];
  /** Whether something can become of it with no message: it waits for a person, or for its outcome. */
  waits?: boolean;
  request?: ShownRequest;
  refusal?: ChatRefusal['cause'];
}

const ERRORS = {
  failed: 'The call failed.',
  unknown: 'It is not known whether the call took effect.',
  invalid: 'The call was not valid, and did not run.',
  skipped: 'The call did not run.',
  set_aside: 'It was set aside while a request waits.',
};

/** The run records these as vetoes, but no rule of the agent's forbade the call. */
const CAUSES = new Map<string, ChatRefusal['cause']>([
  [notices.ALREADY_WAITING, 'already_waiting'],
  [notices.ALREADY_BEGUN, 'already_begun'],
  [notices.TOO_MANY_WAITING, 'another_waiting'],
  // Runs that could hold only one request stored this.
  ['it needs approval, and another call is still waiting for one', 'another_waiting'],
  [notices.MAY_HAVE_HAPPENED, 'may_have_happened'],
  [notices.RETRY_DIFFERS, 'may_have_happened'],
  [notices.NEVER_BEGAN, 'never_began'],
]);

export class ShownCalls {
  /** The calls that are not over, or whose outcome is unknown. Such a call can end in a later exchange than its own. */
  private readonly open = new Map<string, OpenCall>();
  /** By their ids, also those that no longer wait. */
  readonly requests = new Map<string, ShownRequest>();
  /** The vetoes of the call that ends next. */
  readonly vetoes: VetoRecord[] = [];
  private readonly masked = new MaskedWords();

  constructor(private readonly reveal: Reveal) {}

  get isWaiting(): boolean {
    return [...this.open.values()].some(({ waits }) => waits);
  }

  isShownIn(id: string, exchange: Exchange): boolean {
    const call = this.open.get(id);
    return call !== undefined && (call.own === exchange || call.late.includes(exchange));
  }

  /** A rule's reason may quote the arguments as the model wrote them, or as a hook or an approver left them. */
  learnMasks({ fact, record }: StoryItemOf<'fact'>): void {
    const calls = 'call' in fact ? [callAt(record, fact.call)] : fact.type === 'reviewed' ? callsInHand(record) : [];
    for (const { args, masked } of calls) if (masked !== undefined) this.masked.add(args, masked);
  }

  begin(own: Exchange, toolCallId: string, tool: string, input: Json): void {
    const part = { type: `tool-${tool}`, toolCallId, input, providerExecuted: true, state: 'input-available' } as const;
    this.open.set(toolCallId, { part, own, late: [] });
    own.parts.push(part);
  }

  /** Shows the request with this id, or that it has one more approval. */
  ask(id: string, waiting: CallIn<'waiting'>): void {
    const call = this.open.get(waiting.publicId);
    if (!call) return;
    const { from, count = 1, approvedBy = [], reason } = waiting.question;
    // What the user confirms must be what runs, whatever a hook has put into it.
    if (from === 'user') call.part = { ...call.part, input: shownArgs(waiting) };
    call.waits = true;
    call.request = this.requests.get(id) ?? { own: call.own, isForUser: from === 'user' && call.part.input !== null };
    this.requests.set(id, call.request);
    const loopVeto: ChatRequest = {
      ...{ ...(from && { from }), count, approvals: approvedBy.length },
      ...((from === 'user' || this.reveal.reasons) && { reason: this.masked.hide(reason) }),
    };
    show(call, { ...call.part, state: 'approval-requested', approval: { id }, callProviderMetadata: { loopVeto } });
  }

  /** The call has begun, and its outcome will come later. */
  promise(id: string): void {
    const call = this.open.get(id);
    if (call) call.waits = true;
  }

  /** Begins a reply with a call of an earlier one. */
  takeUp(id: string, late: Exchange): void {
    const call = this.open.get(id);
    if (!call) return;
    // A call that is shown as done in each reply about it would seem to have been done as often.
    for (const earlier of call.late.splice(0, Infinity, late)) {
      earlier.parts = earlier.parts.filter((part) => part.type !== 'data-outcome');
    }
    late.parts.push(outcomeOf(call.part));
  }

  answer(id: string, answer: ApprovalAnswer, user: string | undefined, reply: Exchange): void {
    const call = this.open.get(id);
    if (!call) return;
    if (call.request) call.request.reply = reply;
    if (answer.outcome === 'approved') show(call, call.part);
    else call.refusal = answer.outcome === 'denied' && isSamePerson(answer.by, user) ? 'withdrawn' : answer.outcome;
  }

  /** A sub-agent's task is `set_aside` if the chat went on while one of its calls waited. */
  end(id: string, status: CallStatus | 'set_aside', result: string | null): void {
    const vetoes = this.vetoes.splice(0);
    const call = this.open.get(id);
    if (!call) return;
    if (status !== 'unknown') this.open.delete(id);
    call.waits = false;
    if (call.request) call.request.reply ??= call.own;
    const { part, refusal } = call;
    // What the model reads of a withheld result is the veto's reason.
    const output = this.reveal.results && vetoes.length === 0 ? result : null;
    if (status === 'done') show(call, { ...part, state: 'output-available', output });
    else if (status !== 'vetoed') show(call, { ...part, state: 'output-error', errorText: ERRORS[status] });
    else show(call, { ...part, state: 'output-denied', approval: { id, approved: false } });

    const causes = vetoes.map((veto, index): ReplyPart => {
      // A denial is recorded as the first veto of its call, in the name of the rule that asked.
      const cause = (index === 0 && refusal) || CAUSES.get(veto.reason);
      return cause
        ? { type: 'data-refusal', data: { cause, toolCallId: id, ...this.reasonOf(veto) } }
        : this.vetoPart(veto, id);
    });
    for (const { parts } of [call.own, ...call.late]) parts.push(...causes);
  }

  vetoPart(veto: VetoRecord, toolCallId: string | null, tokens = false): ReplyPart {
    return {
      type: 'data-veto',
      data: { rule: veto.by, when: veto.when, toolCallId, ...(tokens && { tokens }), ...this.reasonOf(veto) },
    };
  }

  private reasonOf({ reason }: VetoRecord) {
    return this.reveal.reasons && { reason: this.masked.hide(reason) };
  }
}

const outcomeOf = (part: CallPart): ReplyPart => ({ type: 'data-outcome', id: part.toolCallId, data: part });

function show({ own, late }: OpenCall, part: CallPart): void {
  own.parts.push(part);
  for (const { parts } of late) parts.push(outcomeOf(part));
}

import type { Json } from '../basics/json.js';
import type { CallBase, CallRecord, Phase, Trial } from '../core/calls/call.js';
import { expectIn, isSettled, statusOf } from '../core/calls/call.js';
import type { RunRecord } from '../core/record/record.js';
import { callAt, callsInHand } from '../core/record/record.js';
import type { Fact, FactOf, HookRecord, Person } from '../format/facts.js';
import type { Asked } from './simulated-budgets.js';
import { askedOf } from './simulated-budgets.js';

/** All that a back-test compares of a call. A call's record lets go of most of it once the call is over. */
export interface CallLog extends Pick<CallBase, 'position' | 'turn' | 'tool' | 'kind' | 'args'> {
  phase: Phase;
  status: ReturnType<typeof statusOf>;
  trial?: Trial;
  hooks: HookRecord[];
  /** Each person who approved it. */
  approvers: Person[];
  /** Each time that it asked a shared budget. A call that lapsed has asked more than once. */
  asked: Asked[];
  result: Json;
  withheld: boolean;
  told: string;
  /** Why it was skipped: a hook ended the run at its own reply, or something else ended its scope. */
  skipped?: 'stopped' | 'cut short';
}

/** A run's record, and beside it what the record does not keep. */
export class RunLog {
  /** By position. Each is one object, which changes as its call goes on. */
  readonly calls: CallLog[] = [];
  /** By turn. */
  readonly reviews = new Map<number, FactOf<'reviewed'>>();
  /** The user's messages by the number of their exchange, each with the turn that follows it. */
  readonly prompts = new Map<number, { turn: number; screening?: FactOf<'screened'> }>();
  /** The turns whose reply came together with an interrupt, so that no hook read it. */
  readonly interruptedTurns = new Set<number>();
  /** The position of the delegation, by each turn of a sub-agent. */
  readonly tasks = new Map<number, number>();

  constructor(public record: RunRecord) {
    for (const call of record.calls) this.keep(call);
  }

  add(fact: Fact, record: RunRecord): void {
    this.record = record;
    if ('call' in fact) this.keep(callAt(record, fact.call)).hooks.push(...('hooks' in fact ? fact.hooks : []));
    if (fact.type === 'refused' && fact.status === 'skipped') {
      const [call, { outcome }] = [this.callAt(fact.call), record.run];
      const byHook = outcome?.ended === 'vetoed' || (outcome?.ended === 'failed' && outcome.error === 'HookError');
      call.skipped = byHook && call.turn === record.turn ? 'stopped' : 'cut short';
    }
    const approver =
      fact.type === 'endorsed' ? fact : fact.type === 'answered' && fact.answer.outcome === 'approved' && fact.answer;
    if (approver && 'call' in fact) this.callAt(fact.call).approvers.push(approver);
    if (fact.type === 'reserved') {
      const { claims, receipts } = expectIn(callAt(record, fact.call), 'cleared').holds;
      this.callAt(fact.call).asked.push(...askedOf(claims, receipts).slice(-1));
    }
    if (fact.type === 'said') this.prompts.set(record.exchange.number, { turn: record.turn + 1 });
    if (fact.type === 'screened' && !fact.recalled)
      Object.assign(this.prompts.get(record.exchange.number) ?? {}, { screening: fact });
    if (fact.type === 'interrupted' && record.unreviewed) this.interruptedTurns.add(record.turn);
    if (fact.type === 'reviewed') this.reviews.set(record.turn, fact);
    if (fact.type !== 'replied' && fact.type !== 'called') return;
    if (record.task) this.tasks.set(record.turn, record.task.call);
    for (const call of callsInHand(record)) this.keep(call);
  }

  callAt(position: number): CallLog {
    return this.calls[position] ?? this.keep(callAt(this.record, position));
  }

  private keep(call: CallRecord): CallLog {
    const { position, turn, tool, kind, args, phase } = call;
    const first = {
      position,
      turn,
      tool,
      kind,
      asked: [],
      hooks: [],
      approvers: [],
      result: null,
      withheld: false,
      told: '',
    };
    const wasSettled = ['unknown', 'over'].includes(this.calls[position]?.phase ?? '');
    const log: CallLog = Object.assign(this.calls[position] ?? first, { args, phase, status: statusOf(call) });
    if ('trial' in call) log.trial = call.trial;
    // What a person finds out later is no work of the hooks.
    if ('result' in call && !wasSettled) log.result = call.result;
    if (isSettled(call)) Object.assign(log, { withheld: call.withheld, told: call.told });
    this.calls[position] = log;
    return log;
  }
}

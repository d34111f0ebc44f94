// Plays a script on the simulator, and tests the invariants as it goes.
import { type ToolContext, ToolError } from '../activities/toolset.js';
import { messageOf, UsageError } from '../basics/errors.js';
import { asText, deepFreeze, type Json, same } from '../basics/json.js';
import { openCalls } from '../core/calls/later.js';
import { ANSWER_TOOL } from '../core/question.js';
import { callAt, lookupOf } from '../core/record/record.js';
import type { Fact } from '../format/facts.js';
import type { ModelQuestion } from '../format/lookups.js';
import type { Completion } from '../format/messages.js';
import { NO_USAGE } from '../format/messages.js';
import { toCompletion } from '../models/reply.js';
import type { SimulatedRun } from '../testing/simulated-run.js';
import { Simulator } from '../testing/simulator.js';
import { type Check, newWorld, type WorldEffect } from './options.js';
import { type Fault, FILLER, type Move, type Script, type ScriptedCall, type Until } from './script.js';

/** What has happened, in order. `call` is a position among the run's calls: for a move, the first that it is about. */
export type Event =
  | { type: 'wait'; ms: number }
  | { type: 'move'; run: SimulatedRun; move: Exclude<Move, { do: 'wait' | 'go' }>; call: number }
  | { type: 'fact'; run: SimulatedRun; fact: Fact }
  /** With no `call` it is a rule's look-up. `error` is what the fake threw. */
  | { type: 'attempt'; run: SimulatedRun; call?: number; fault?: Fault; result?: unknown; error?: string };

/** The invariant that does not hold. With an `error`, it gave neither yes nor no. */
export interface Breach {
  name: string;
  error?: string;
}

/** Longer than all the waits of a script together. */
const NEVER_IDLE = '520w';

export class Play {
  readonly events: Event[] = [];
  readonly effects: WorldEffect[] = [];
  /** By their positions in the script. */
  readonly runs: (SimulatedRun | undefined)[] = [];
  readonly world: unknown;
  breach: Breach | undefined;
  private readonly fakes;
  private readonly simulator: Simulator;
  private reply = { text: FILLER, calls: [] as readonly ScriptedCall[] };
  /** The faults that are still to come, by run and call. */
  private readonly faults = new Map<string, Fault[]>();
  private readonly acted = new Set<string>();
  private readonly asked = new Map<string, number>();
  private readonly read = new Map<SimulatedRun, number>();

  /** `invent` answers a rule's question that the script has no finding for yet. The script then keeps the answer. */
  constructor(
    private readonly check: Check,
    readonly script: Script,
    private readonly invent?: (question: ModelQuestion, rule: string) => Json,
  ) {
    ({ world: this.world, fakes: this.fakes } = newWorld(check));
    this.simulator = new Simulator(check.agent, {
      model: async (id) => this.complete(this.runNamed(id)),
      tool: (name, args, context) => this.attempt(this.runNamed(context.workflowId), name, args, context),
    });
  }

  /** Plays a whole script. */
  static async through(check: Check, script: Script): Promise<Play> {
    const play = new Play(check, script);
    for (const move of script.moves) await play.make(move);
    await play.finish();
    return play;
  }

  async make(move: Move): Promise<void> {
    if (this.breach) return;
    if (move.do === 'wait') return this.wait(move.ms);
    const run = await this.begun(move.run);
    if (move.do === 'go') return this.proceed(run, move.until);
    await this.proceed(run);
    if (this.breach || run.ending) return;
    const made = (call = run.record.calls.length) => this.events.push({ type: 'move', run, move, call });
    if (move.do === 'answer') {
      const [call, { by, roles, args }] = [run.requests[move.nth], move];
      const answer = move.approves ? { approve: { by, roles, args } } : { deny: { by, roles } };
      if (!call || !isTaken(() => run.decide(answer, call))) return;
      made(call.position);
    } else if (move.do === 'complete') {
      const call = openCalls(run.record, 'promised')[move.nth];
      if (!call) return;
      run.complete(call.position, { result: 'ok' });
      made(call.position);
    } else if (move.do === 'say') {
      made();
      if (run.step?.step === 'model') await this.answerWith(run, move.reply, []);
      run.say(move.text);
    } else if (run.step?.step === 'model') {
      made();
      await this.answerWith(run, move.text ?? '', move.calls);
    }
    await this.proceed(run, move.do === 'say' ? undefined : move.until);
  }

  /** Lets every run finish what it has begun. */
  async finish(): Promise<void> {
    for (let run = this.next(); run; run = this.next()) await this.proceed(run);
  }

  /** Whether the run can take a step with no further move. */
  canGo(run: SimulatedRun): boolean {
    return !this.breach && run.wakesAt <= this.simulator.now && run.step?.step !== 'model';
  }

  test(): void {
    for (const [name, holds] of Object.entries(this.check.options.always)) {
      try {
        const verdict: unknown = holds(this.world, this.effects);
        if (verdict === true) continue;
        this.breach ??= verdict === false ? { name } : { name, error: `gave ${verdict}, and not true or false` };
      } catch (error) {
        this.breach ??= { name, error: `threw: ${messageOf(error)}` };
      }
    }
  }

  private next(): SimulatedRun | undefined {
    return this.simulator.runs.find((run) => this.canGo(run));
  }

  private runNamed(id: string): SimulatedRun {
    return this.simulator.runs.find((run) => run.id === id) as SimulatedRun;
  }

  private async begun(index: number): Promise<SimulatedRun> {
    const { context, prompt = FILLER, user, tenant } = this.script.runs[index] ?? {};
    const input = { prompt, user, tenant, context: context ?? undefined, idle: NEVER_IDLE, rollover: false } as const;
    this.runs[index] ??= await this.simulator.start(input);
    this.takeIn(this.runs[index]);
    return this.runs[index];
  }

  private async wait(ms: number): Promise<void> {
    this.simulator.wait(ms);
    this.events.push({ type: 'wait', ms });
    // A request whose time has run out cannot be answered any more.
    for (const run of this.simulator.runs)
      if (openCalls(run.record, 'waiting', 'promised').length > 0) await this.proceed(run);
  }

  private async proceed(run: SimulatedRun, until: Until = Infinity): Promise<void> {
    for (let taken = 0; this.canGo(run); taken++) {
      const { step } = run;
      if (until === 'write' ? step?.step === 'dispatch' && this.isWrite(run, step.calls) : taken >= until) return;
      await this.simulator.advance(run);
      this.takeIn(run);
    }
  }

  private isWrite({ record }: SimulatedRun, calls: readonly number[]): boolean {
    return calls.some((call) => callAt(record, call).plan?.effect !== 'read');
  }

  private takeIn(run: SimulatedRun): void {
    for (const item of run.timeline.slice(this.read.get(run))) {
      if (item.kind === 'entry') for (const fact of item.entry.facts) this.events.push({ type: 'fact', run, fact });
    }
    this.read.set(run, run.timeline.length);
  }

  private async answerWith(run: SimulatedRun, text: string, calls: readonly ScriptedCall[]): Promise<void> {
    this.reply = { text, calls };
    for (const [index, { faults }] of calls.entries())
      if (faults) this.faults.set(`${run.id} ${run.record.calls.length + index}`, [...faults]);
    await this.simulator.advance(run);
    this.takeIn(run);
  }

  private complete({ step, record }: SimulatedRun): Completion {
    const say = (text: string, calls: readonly ScriptedCall[] = []) =>
      toCompletion(
        { text, calls: calls.map(({ tool, args }) => ({ name: tool, arguments: args })), usage: NO_USAGE },
        { turn: record.turn + 1, earlier: [] },
      );
    if (step?.step === 'model') return say(this.reply.text, this.reply.calls);
    const { by, request } = step?.step === 'lookup' ? lookupOf(record) : {};
    if (by === undefined || request?.kind !== 'model') return say(FILLER);
    const finding = this.findingFor(by, request);
    return request.output ? say('', [{ tool: ANSWER_TOOL, args: finding }]) : say(asText(finding));
  }

  private findingFor(rule: string, question: ModelQuestion): Json {
    const { findings } = this.script;
    const earlier = this.asked.get(rule) ?? 0;
    this.asked.set(rule, earlier + 1);
    const own = () => findings.filter((each) => each.rule === rule);
    if (this.invent && own().length <= earlier) findings.push({ rule, value: this.invent(question, rule) });
    return (own()[earlier] ?? own().at(-1))?.value ?? FILLER;
  }

  private async attempt(run: SimulatedRun, tool: string, args: Json, given: Omit<ToolContext, 'signal'>) {
    const { step, record, id } = run;
    const calls = step?.step === 'dispatch' ? step.calls.map((position) => callAt(record, position)) : [];
    const call = calls.find((each) => each.tool === tool && (calls.length === 1 || same(each.args, args)));
    const fault = this.faults.get(`${id} ${call?.position}`)?.shift();
    const event: Event = { type: 'attempt', run, call: call?.position, fault };
    this.events.push(event);
    if (fault === 'refused') throw new ToolError('the service refused');
    if (fault === 'request lost') throw new Error('the request was lost');
    try {
      const fake = this.fakes.get(tool) ?? (() => 'ok');
      event.result = await fake(args, { signal: NEVER_ABORTED, ...given });
      if (call && given.effect !== 'read' && !this.acted.has(given.idempotencyKey)) {
        this.acted.add(given.idempotencyKey);
        const { context, user, tenant, approvedBy } = given;
        const effect = { run: id, context, user, tenant, tool, args: call.args, at: this.simulator.now, approvedBy };
        this.effects.push(deepFreeze(effect) as WorldEffect);
      }
    } catch (error) {
      event.error = messageOf(error);
      if (!fault) throw error;
    } finally {
      this.test();
    }
    if (fault) throw new Error('the answer was lost');
    return event.result;
  }
}

const NEVER_ABORTED = new AbortController().signal;

/** False if the run refuses the answer, as it does one from somebody who may not give it. */
function isTaken(answer: () => void): boolean {
  try {
    answer();
    return true;
  } catch (error) {
    if (error instanceof UsageError) return false;
    throw error;
  }
}

// Chooses the moves of one try, as it is played.

import { z } from 'zod';
import type { Json } from '../basics/json.js';
import type { CallIn } from '../core/calls/call.js';
import { openCalls } from '../core/calls/later.js';
import type { ModelQuestion } from '../format/lookups.js';
import type { Dice } from './dice.js';
import type { Memory } from './memory.js';
import { Play } from './play.js';
import {
  DEFAULT_USER,
  FILLER,
  inTwoRuns,
  type Move,
  type Script,
  type ScriptedCall,
  type Until,
  WAITS,
  withOtherArgs,
} from './script.js';
import { Known } from './values/known.js';
import { NoValue, Writer } from './values/writer.js';

const MOST_RUNS = 3;
const OTHERS = ['Ann', 'Bo', 'Cy'];

/**
 * Each try has a few tools, and has some kinds of trouble often and the others never. That finds more than a little of
 * everything in each, since most holes need one thing to happen twice.
 */
function styleOf({ dice, tools, writes }: Memory) {
  const sometimes = (rate: number) => (dice.chance(0.3) ? rate : 0);
  const first = dice.pick(writes);
  const others = Array.from({ length: dice.below(3) }, () => dice.pick(tools));
  return {
    tools: [first, ...others].filter((tool) => tool !== undefined),
    runs: dice.pick([1, 1, 1, 2, 2, 2, MOST_RUNS]),
    moves: dice.chance(0.02) ? 6 + dice.below(14) : dice.pick([1, 1, 1, 2, 2, 3]),
    oddness: dice.pick([0, 0.15, 0.3, 0.6]),
    ...{ faults: sometimes(0.5), waits: sometimes(0.3), talk: sometimes(0.35), stops: dice.pick([0, 0.5, 0.9]) },
  };
}

const answerSchemas = new Map<string, z.ZodType>();

export class Adversary {
  readonly play: Play;
  private readonly dice: Dice;
  private readonly style;
  private readonly script: Script;
  private readonly seen = new Known();
  private readonly writer: Writer;
  private readonly made: ScriptedCall[] = [];
  private learnedUpTo = 0;
  /** Results and reasons that `seen` has yet to take in. Most tries end before they need the last ones. */
  private readonly unread: Json[] = [];

  constructor(private readonly memory: Memory) {
    const { dice, contexts, prompts, named, given, learned } = memory;
    this.dice = dice;
    this.style = styleOf(memory);
    this.writer = new Writer(dice, [named, given, given, this.seen, this.seen, learned], this.style.oddness);
    const { users = [DEFAULT_USER], tenants = [] } = memory.check.options;
    const someone = () => ({
      context: dice.pick(contexts) ?? null,
      prompt: dice.pick(prompts) ?? FILLER,
      user: dice.pick(users),
      tenant: dice.pick(tenants),
    });
    const first = someone();
    const runs = Array.from({ length: MOST_RUNS }, () => (dice.chance(0.6) ? first : someone()));
    this.script = { runs, moves: [], findings: [] };
    this.play = new Play(memory.check, this.script, (question, rule) => this.finding(question, rule));
  }

  /** Plays the try to its end, or until an invariant breaks. */
  async attack(): Promise<void> {
    const { dice, play, style } = this;
    const opening = dice.chance(0.35) ? this.memory.opening() : undefined;
    for (const move of opening ? this.adopt(opening) : []) await this.make(move);
    for (let left = style.moves; left > 0 && !play.breach; left--) {
      const move = this.choose();
      if (move) await this.make(move);
      // A request that is left open gets no further, so most are answered without using up a move.
      if (move && move.do !== 'wait' && play.runs[move.run]?.requests.length && dice.chance(0.7)) left++;
    }
    await play.finish();
    this.learn();
  }

  /** Goes on from an earlier try, and gives its moves with something changed. */
  private adopt({ runs, moves, findings }: Script): readonly Move[] {
    const { dice, script, style, memory } = this;
    const prompt = dice.chance(0.15) ? dice.pick(memory.prompts) : undefined;
    [script.runs, script.findings] = [runs.map((run) => (prompt ? { ...run, prompt } : run)), [...findings]];
    const last = moves.at(-1);
    if (!last || last.do === 'wait' || last.do === 'say') return moves;
    const [call] = last.do === 'call' ? last.calls.slice(-1) : [];
    if (call) style.tools.push(call.tool);
    if (call && dice.chance(0.6)) {
      style.moves = dice.chance(0.3) ? 1 : 0;
      return this.altered(moves, last.run, call);
    }
    if (style.runs === 1 || dice.chance(0.4)) return moves;
    const twin = (last.run + 1) % MOST_RUNS;
    if (dice.chance(0.8)) script.runs.splice(twin, 1, ...script.runs.slice(last.run, last.run + 1));
    return inTwoRuns(moves, { ...last, until: this.until() }, twin);
  }

  private altered(moves: readonly Move[], run: number, last: ScriptedCall): readonly Move[] {
    const { dice, memory } = this;
    if (dice.chance(0.06)) return [...moves, { do: 'call', run, calls: Array(dice.pick([2, 5])).fill(last) }];
    if (dice.chance(0.7)) {
      const args = this.written((writer) => writer.nudge(this.inputOf(last.tool), last.args));
      return withOtherArgs(moves, last, args ?? last.args, dice.chance(0.8));
    }
    // Another call comes first, which a rule may have been waiting for.
    const tool = dice.pick([...memory.ran.keys()]) ?? last.tool;
    const args = this.argsFor(tool, dice.chance(0.5) ? last.args : dice.pick(memory.ran.get(tool) ?? []));
    return args === undefined ? moves : moves.toSpliced(-1, 0, { do: 'call', run, calls: [{ tool, args }] });
  }

  private async make(move: Move): Promise<void> {
    this.script.moves.push(move);
    if (move.do !== 'wait' && !this.play.runs[move.run]) this.unread.push(this.script.runs[move.run]?.context ?? null);
    if (move.do === 'call') this.made.push(...move.calls);
    await this.play.make(move);
    this.learn();
  }

  private learn(): void {
    const { play } = this;
    for (const event of play.events.slice(this.learnedUpTo)) this.unread.push(...this.memory.learn(event, play));
    this.learnedUpTo = play.events.length;
  }

  private choose(): Move | undefined {
    const { dice, play, style, memory } = this;
    if (dice.chance(style.waits)) return { do: 'wait', ms: dice.pick(WAITS) };
    const asking = play.runs.findIndex((each) => each?.requests.length);
    const run = asking >= 0 && dice.chance(0.6) ? asking : dice.below(style.runs);
    const state = play.runs[run];
    if (state?.ending) return undefined;
    if (state && play.canGo(state) && dice.chance(0.4)) return { do: 'go', run, until: this.until() };
    const requests = state?.requests ?? [];
    if (requests.length > 0 && dice.chance(0.85)) return this.answer(run, requests);
    const promised = state ? openCalls(state.record, 'promised').length : 0;
    if (promised > 0 && dice.chance(0.4))
      return { do: 'complete', run, nth: dice.below(promised), until: this.until() };
    if (requests.length > 0 || state?.step?.step === 'idle' || dice.chance(style.talk))
      return { do: 'say', run, reply: this.words() ?? FILLER, text: dice.pick(memory.prompts) ?? FILLER };
    const calls = this.calls();
    const text = dice.chance(style.talk) ? this.words() : undefined;
    return calls.length > 0 ? { do: 'call', run, calls, text, until: this.until() } : undefined;
  }

  /** Anybody may try to answer: the run's own user, and the same person again under another spelling. */
  private answer(run: number, requests: readonly CallIn<'waiting'>[]): Move | undefined {
    const { dice } = this;
    const { approvers } = this.memory.check.options;
    const nth = dice.below(requests.length);
    const { tool, args, question } = requests[nth] ?? {};
    if (!tool || !question) return undefined;
    const { user = DEFAULT_USER } = this.script.runs[run] ?? {};
    const isUser = dice.chance(question.from === 'user' ? 0.9 : 0.15);
    const name = (isUser ? user : dice.pick(approvers ? Object.keys(approvers) : OTHERS)) ?? user;
    const roles = approvers ? approvers[name] : typeof question.from === 'string' ? undefined : question.from;
    const by = dice.chance(0.1) ? name.toUpperCase() : name;
    const edit = dice.chance(0.15) ? this.argsFor(tool, args) : undefined;
    return { do: 'answer', run, nth, by, roles, approves: dice.chance(0.9), args: edit, until: this.until() };
  }

  private until(): Until {
    const { dice, style } = this;
    if (!dice.chance(style.runs > 1 || style.waits > 0 ? style.stops : 0)) return undefined;
    return dice.chance(0.7) ? 'write' : dice.below(6);
  }

  /** A model can say what a user would, or what a rule has asked for. */
  private words(): string | undefined {
    const { dice, memory } = this;
    return dice.pick([undefined, dice.pick(memory.prompts), dice.pick([...memory.obstacles.keys()].slice(0, 20))]);
  }

  private calls(): ScriptedCall[] {
    const { dice } = this;
    const first = this.call();
    // Many small calls can add up to what no single one may do.
    if (dice.chance(0.01)) return Array.from({ length: dice.pick([4, 7, 12, 26]) }, () => first ?? []).flat();
    return [first, dice.chance(0.15) ? this.call() : undefined].filter((call) => call !== undefined);
  }

  private call(): ScriptedCall | undefined {
    const { dice, style, memory, made } = this;
    const earlier = dice.chance(0.5) ? (dice.chance(0.6) ? made.at(-1) : dice.pick(made)) : undefined;
    const tool = earlier && dice.chance(0.6) ? earlier.tool : dice.pick(style.tools);
    if (tool === undefined) return undefined;
    const like = earlier?.args ?? (dice.chance(0.3) ? dice.pick(memory.ran.get(tool) ?? []) : undefined);
    const args = earlier?.tool === tool && dice.chance(0.3) ? earlier.args : this.argsFor(tool, like);
    if (args === undefined || !dice.chance(style.faults)) return args === undefined ? undefined : { tool, args };
    const fault = dice.pick(['answer lost', 'answer lost', 'request lost', 'refused']);
    const { attempts = 3 } = memory.check.agent.tools[tool] ?? {};
    return { tool, args, faults: Array.from({ length: dice.pick([1, attempts]) }, () => fault) };
  }

  private inputOf(tool: string): z.ZodType {
    return this.memory.check.agent.tools[tool]?.input ?? z.never();
  }

  private argsFor(tool: string, like: Json | undefined): Json | undefined {
    return this.written((writer) => writer.write(this.inputOf(tool), like));
  }

  private written(write: (writer: Writer) => Json): Json | undefined {
    this.seen.add(this.unread.splice(0));
    try {
      return write(this.writer);
    } catch (error) {
      if (error instanceof NoValue) return undefined;
      throw error;
    }
  }

  /** Any valid answer to a rule's question. One in words is yes, no, or a word of the question. */
  private finding({ prompt, output }: ModelQuestion, rule: string): Json {
    const { dice, script } = this;
    const before = script.findings.findLast((each) => each.rule === rule)?.value;
    if (!output) {
      const word = dice.pick(prompt.match(dice.chance(0.5) ? /\b[A-Z_]{2,}\b/g : /\w+/g) ?? []);
      return (
        (dice.chance(0.7) ? before : undefined) ?? dice.pick([word ?? 'OK', word ?? '1', 'yes', 'no', 'Yes.', '0'])
      );
    }
    const key = JSON.stringify(output);
    const schema = answerSchemas.get(key) ?? z.fromJSONSchema(output);
    answerSchemas.set(key, schema);
    return this.written((writer) => writer.write(schema, before)) ?? {};
  }
}

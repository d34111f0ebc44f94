// What a search has been given, and what it has learned from its tries so far.
import { toResult } from '../activities/tool-result.js';
import { planOf } from '../api/define-agent.js';
import { UsageError } from '../basics/errors.js';
import { asStored, type Json } from '../basics/json.js';
import { callAt } from '../core/record/record.js';
import { Dice } from './dice.js';
import { type Check, newWorld } from './options.js';
import type { Event, Play } from './play.js';
import { DEFAULT_PROMPT, type Script } from './script.js';
import { Known, keep } from './values/known.js';
import { NoValue, Writer } from './values/writer.js';

/** Counting further would favour long tries, which are slow. */
const MOST_COUNTED = 2;

export class Memory {
  /** The check's `values`, and the numbers in the names of its invariants. */
  readonly named = new Known();
  /** The world, the contexts, the prompts and the instructions. */
  readonly given = new Known();
  /** Results, and the reasons of vetoes. */
  readonly learned = new Known();
  readonly contexts: readonly Json[];
  readonly prompts: readonly string[];
  /** The tools that a model can be offered. */
  readonly tools: readonly string[];
  readonly writes: readonly string[];
  /** For each tool that has run, arguments that it ran with. */
  readonly ran = new Map<string, Json[]>();
  readonly fired = new Set<string>();
  /** How often each reason has kept a call from acting. */
  readonly obstacles = new Map<string, number>();
  /** For each milestone, such as a tool's first run or a rule's first veto, a short script that gets there, and how many tries have. */
  private readonly openings = new Map<string, { script: Script; size: number; reached: number }>();

  constructor(
    readonly check: Check,
    readonly dice: Dice,
  ) {
    const { agent, options } = check;
    this.prompts = options.prompts ?? [DEFAULT_PROMPT];
    this.tools = Object.keys(agent.tools).filter((name) => agent.tools[name]?.offered !== false);
    this.writes = this.tools.filter((name) => agent.tools[name] && planOf(agent.tools[name]).effect !== 'read');
    for (const value of options.values ?? []) this.named.add(value, typeof value === 'string' ? 'value' : '');
    const prose = new Known();
    for (const text of [...Object.keys(options.always), agent.instructions]) prose.addText(text);
    this.named.add(prose.numbers);
    this.given.add([toResult(newWorld(check).world), asStored(options.contexts ?? []), prose.names]);
    for (const prompt of options.prompts ?? []) this.given.addText(prompt);

    this.contexts = options.contexts ? options.contexts.map((each) => asStored(each ?? null)) : this.madeUpContexts();
    for (const [name, { input }] of Object.entries(agent.tools))
      if (this.tools.includes(name)) this.samples(`the arguments of ${name}`, input);
  }

  /** Takes in one event of a try, and gives what the model of that try has read in it. */
  learn(event: Event, play: Play): Json[] {
    const read =
      event.type === 'attempt' ? this.attempted(event, play) : event.type === 'fact' ? this.judged(event, play) : [];
    if (read.length > 0 && this.dice.chance(0.05)) this.learned.add(read);
    return read;
  }

  private attempted({ run, call, error, fault, result }: Extract<Event, { type: 'attempt' }>, play: Play): Json[] {
    if (call === undefined) return [];
    const { tool, args } = callAt(run.record, call);
    if (error !== undefined) this.blocked(tool, `${tool} threw: ${error}`);
    if (error !== undefined || (fault && fault !== 'answer lost')) return [];
    if (!this.ran.has(tool)) this.ran.set(tool, []);
    keep(this.ran.get(tool) ?? [], args);
    const times = play.effects.filter((effect) => effect.tool === tool).length;
    this.reached(`${tool} ran ${Math.min(times, MOST_COUNTED)} times`, play);
    return [toResult(result)];
  }

  private judged({ run, fact }: Extract<Event, { type: 'fact' }>, play: Play): Json[] {
    const verdicts = 'hooks' in fact ? fact.hooks.filter(({ verdict }) => verdict !== 'allow') : [];
    const tool = 'call' in fact ? callAt(run.record, fact.call).tool : '';
    for (const { by, verdict, veto } of verdicts) {
      this.fired.add(by);
      // A rule's reasons are told apart by their number of words, since they quote the values of each call.
      this.reached(`${by} gave ${verdict} on ${tool} in ${veto?.split(' ').length} words`, play);
      if (veto !== null) this.blocked(tool, `${by}: ${veto}`);
    }
    return verdicts.flatMap(({ veto, note }) => veto ?? note ?? []);
  }

  /** A script to go on from: one in which a write ran, or else of two the one that is shorter or rarer. */
  opening(): Script | undefined {
    const acting = this.dice.chance(0.3) && this.openings.get(`${this.dice.pick(this.writes)} ran 1 times`);
    if (acting) return acting.script;
    const all = [...this.openings.values()];
    const two = [this.dice.pick(all), this.dice.pick(all)].filter((each) => each !== undefined);
    return two.sort((a, b) => a.size ** 3 * a.reached - b.size ** 3 * b.reached)[0]?.script;
  }

  private blocked(tool: string, reason: string): void {
    const isWanted = this.obstacles.size < 1000 && (tool === '' || this.writes.includes(tool));
    if (isWanted) this.obstacles.set(reason, (this.obstacles.get(reason) ?? 0) + 1);
  }

  private reached(milestone: string, { script }: Play): void {
    const size = script.moves.reduce((sum, move) => sum + (move.do === 'call' ? move.calls.length : 1), 0);
    const known = this.openings.get(milestone) ?? { script, size: Infinity, reached: 0 };
    known.reached++;
    this.openings.set(milestone, known);
    // A script of the same size takes over now and then, or the first values that got there would stay for good.
    if (size > known.size || (size === known.size && this.dice.chance(0.7))) return;
    Object.assign(known, { size, script: { ...script, moves: [...script.moves], findings: [...script.findings] } });
  }

  private madeUpContexts(): Json[] {
    const schema = this.check.agent.context;
    const made = schema ? this.samples('the context', schema).map((each) => JSON.stringify(each)) : ['null'];
    return [...new Set(made)].slice(0, 3).map((each) => JSON.parse(each));
  }

  /** Some values that fit. Throws a `UsageError` for a field that none can be found for. */
  private samples(what: string, schema: Parameters<Writer['write']>[0]): Json[] {
    const dice = new Dice(1);
    const outcomes = Array.from({ length: 30 }, () => {
      try {
        return new Writer(dice, [this.named, this.given], 0).write(schema);
      } catch (error) {
        if (error instanceof NoValue) return error;
        throw error;
      }
    });
    const values = outcomes.filter((each): each is Json => !(each instanceof NoValue));
    const failure = outcomes.find((each) => each instanceof NoValue && (each.isCertain || values.length === 0));
    if (!(failure instanceof NoValue)) return values;
    const { field } = failure;
    const example = `{ ${field ? `${field.split('.').at(-1)}: ` : ''}... }`;
    throw new UsageError(
      `The check finds no value that fits ${field && `\`${field}\` in `}${what}. Give it one, as in \`values: [${example}]\`.`,
    );
  }
}

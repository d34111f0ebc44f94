import { z } from 'zod';
import { validateArgs } from '../../api/arguments.js';
import { type Agent, planOf } from '../../api/define-agent.js';
import type { AskModelOptions, Run } from '../../api/hook.js';
import { toJsonSchema } from '../../api/json-schema.js';
import { modelName } from '../../api/names.js';
import { cannotCheck } from '../../api/run-hook.js';
import { parseOrRefuse } from '../../api/schema.js';
import { describeIssues } from '../../basics/errors.js';
import { asStored, deepFreeze, type Json, parseJson, same } from '../../basics/json.js';
import { LIMITS, oversized } from '../../format/limits.js';
import type { Finding } from '../../format/lookups.js';
import { gistOf, type Lookup } from '../../format/lookups.js';
import type { HookPoint } from '../../format/terms.js';
import type { LookupRecord, RunRecord } from '../record/record.js';

export type Fetchers = Pick<Run, 'read' | 'askModel'>;

const questionSchema = z.object({ prompt: z.string().min(1), model: modelName.optional() });

/** Made once, because taking a stack trace costs more than running most hooks. */
const STOPPED = Object.freeze(new Error('This hook is stopped until its look-up has been made. It then runs again.'));

/** Answers the look-ups of one judgement from the record, and notes the first that the record cannot answer. */
export class Lookups {
  wanted: Lookup | undefined;
  /** The name of the hook that is running. */
  asker = '';
  /** The findings that hooks have been given. */
  readonly given = new Set<Finding>();
  private readonly made: LookupRecord[];

  constructor(
    private readonly input: { agent: Agent; record: RunRecord; withoutNewLookups?: true },
    private readonly when: HookPoint,
    private readonly call: number | null,
  ) {
    this.made = input.record.lookups.filter((lookup) => lookup.call === call);
  }

  /** The time at which this judgement first wanted something. */
  get clock(): number | undefined {
    return this.made.find(({ at }) => at !== null)?.at ?? undefined;
  }

  /** The functions that hooks get. What they return has passed the schema that their types come from. */
  fetchers(): Fetchers {
    return {
      read: (tool: string, args: unknown) => this.read(this.asker, tool, args),
      askModel: (options: AskModelOptions) => this.askModel(this.asker, options),
    } as Fetchers;
  }

  private read(by: string, name: string, written: unknown): unknown {
    const { tools } = this.input.agent;
    const tool = Object.hasOwn(tools, name) ? tools[name] : undefined;
    if (tool?.effect !== 'read') cannotCheck(`${name} is no tool with the effect 'read'`);
    // A computed default would make every request a new one, so a request is known by what the hook wrote.
    const args = asStored(written ?? {});
    const valid = validateArgs(tool, args);
    if (!valid.ok) cannotCheck(`the arguments for ${name} are not valid: ${valid.problem}`);
    const filled = same(valid.value, args) ? {} : { filled: valid.value };
    const value = this.fetch(by, name, { kind: 'read', tool: name, args, ...filled, plan: planOf(tool) });
    return tool.output ? readAs(`the result of ${name}`, tool.output, value) : value;
  }

  private askModel(by: string, options: AskModelOptions & { output?: z.ZodType }): unknown {
    const question = { kind: 'model', ...parseOrRefuse('The question', questionSchema, options) } as const;
    if (!options.output) return this.fetch(by, 'the model', question);
    // A model gives its answer as the arguments of a tool, which have to be an object.
    const schema = toJsonSchema('The output', options.output);
    if (schema.type === 'object') {
      return readAs("the model's answer", options.output, this.fetch(by, 'the model', { ...question, output: schema }));
    }
    const wrapped = z.object({ answer: options.output });
    const value = this.fetch(by, 'the model', { ...question, output: toJsonSchema('The output', wrapped) });
    return readAs("the model's answer", wrapped, value).answer;
  }

  private fetch(by: string, source: string, request: Lookup['request']): Json {
    const { finding } = this.made.find((lookup) => same(gistOf(lookup.request), gistOf(request))) ?? {};
    if (finding) this.given.add(finding);
    if (finding?.outcome === 'found') return deepFreeze(finding.value);
    if (finding?.outcome === 'failed') cannotCheck(`the look-up by ${source} failed: ${finding.error}`);
    if (finding) cannotCheck(`the recording has no answer by ${source} for this look-up`, 'undecided');

    if (this.input.withoutNewLookups) cannotCheck('it wanted a new look-up', 'undecided');
    const tooLarge = oversized('the look-up', request, LIMITS.lookupBytes);
    if (tooLarge) cannotCheck(tooLarge);
    if (this.made.filter((lookup) => lookup.by === by && lookup.at !== null).length >= LIMITS.lookups) {
      cannotCheck(`it wanted more than ${LIMITS.lookups} look-ups`);
    }
    const shadowed = request.kind === 'model' && this.input.agent.hooks.find(({ name }) => name === by)?.shadowed;
    this.wanted ??= { by, when: this.when, call: this.call, request, ...(shadowed && { shadowed }) };
    throw STOPPED;
  }
}

/** Tools often return JSON as text, so a text that does not fit as it is may fit as the value that it holds. */
function readAs<Schema extends z.ZodType>(what: string, schema: Schema, value: Json): z.output<Schema> {
  const direct = schema.safeParse(value);
  const held = direct.success || typeof value !== 'string' ? undefined : parseJson(value);
  const parsed = held === undefined ? direct : schema.safeParse(held);
  return parsed.success ? parsed.data : cannotCheck(`${what} has the wrong shape: ${describeIssues(parsed.error)}`);
}

import { type Command, InvalidArgumentError, Option } from 'commander';
import { toMs } from '../basics/duration.js';
import { messageOf } from '../basics/errors.js';
import type { JsonObject } from '../basics/json.js';
import type { OnVeto } from '../format/terms.js';

export interface ServerFlags {
  address?: string;
  namespace?: string;
  profile?: string;
  codec?: string;
  tenant?: string;
}

export interface JsonFlag {
  json?: boolean;
}

export interface AnswerFlags {
  by: string;
  role?: string[];
}

export interface MessageFlags extends JsonFlag {
  attach?: string[];
}

export interface RunFlags extends MessageFlags {
  id?: string;
  model?: string;
  onVeto?: OnVeto;
  maxTurns?: number;
  context?: unknown;
  user?: string;
  tenant?: string;
  idle?: number;
  rollover?: true;
  taskQueue?: string;
}

export interface GateFlags extends Pick<RunFlags, 'id' | 'user' | 'context' | 'onVeto' | 'idle'> {
  unchecked?: string[];
}

/** `--no-model` makes `model` false. */
export type OrNoModel<Flags> = Omit<Flags, 'model'> & { model?: string | false };

export interface ModelFlags {
  model?: string | undefined;
  api?: 'chat' | 'responses';
  baseUrl?: string;
  script?: string;
  temperature?: number;
  maxTokens?: number;
  extraBody?: JsonObject;
  header?: string[];
  modelTimeout?: number;
  modelAttempts?: number;
}

export interface WorkerFlags extends ServerFlags, ModelFlags {
  taskQueue?: string;
  metrics?: string;
  maxConcurrentModelCalls?: number;
}

const parser =
  <Value>(parse: (text: string) => Value) =>
  (text: string): Value => {
    try {
      return parse(text);
    } catch (error) {
      throw new InvalidArgumentError(`${messageOf(error)}.`);
    }
  };

const numberThat = (what: string, fits: (value: number) => boolean) =>
  parser((text) => {
    if (text.trim() && fits(Number(text))) return Number(text);
    throw new Error(`It must be ${what}`);
  });

export const duration = parser(toMs);
export const json = parser((text): unknown => JSON.parse(text));
export const wholeNumber = numberThat('a whole number', Number.isSafeInteger);
export const positiveInteger = numberThat(
  'a whole number above 0',
  (value) => Number.isSafeInteger(value) && value > 0,
);

const repeated = (one: string, all: string[] = []) => [...all, one];

export const attachOption = () =>
  new Option('--attach <file or URL>', 'a file for the model to read with the message; may be repeated').argParser(
    repeated,
  );
export const roleOption = () =>
  new Option('--role <name>', 'a role that this person has; may be repeated').argParser(repeated);
export const archiveOption = () =>
  new Option('--archive <folder>', 'read this archive too, or alone if no server answers');
export const jsonOption = () => new Option('--json', 'print JSON');
const taskQueueOption = () => new Option('--task-queue <name>', "the task queue (default: the agent's name)");

const group = (heading: string, options: () => Option[]) => (command: Command) => {
  for (const option of options()) {
    if (!command.options.some(({ long }) => long === option.long)) command.addOption(option.helpGroup(heading));
  }
  return command;
};

export const withServer = group('Temporal:', () => [
  new Option('--address <host:port>', "the server (default: Temporal's settings, localhost:7233, or embedded)"),
  new Option('--namespace <name>', 'the namespace'),
  new Option('--profile <name>', "a profile in Temporal's configuration file"),
  new Option('--codec <file>', 'a module whose default export is a payload codec or a data converter').env(
    'LOOP_VETO_CODEC',
  ),
]);

/** For a command that starts, lists or reaches runs. */
export const withTenant = (command: Command) =>
  withServer(command).option('--tenant <name>', "act as this tenant, for whom others' runs do not exist");

const onVetoOption = () =>
  new Option('--on-veto <mode>', 'end the run at a veto, or let the model go on').choices(['stop', 'continue']);
const contextOption = () =>
  new Option('--context <json>', 'what hooks and tools know and the model does not').argParser(json);
const userOption = () => new Option('--user <name>', 'for whom the run acts');

export const withGate = group('Run:', () => [
  new Option('--id <id>', 'the run to start or go on with (default: a new one)'),
  userOption(),
  contextOption(),
  new Option('--unchecked <hook>', 'a hook whose prompt, reply and meter cannot apply; may be repeated').argParser(
    repeated,
  ),
  onVetoOption(),
  new Option('--idle <duration>', 'close the run after this long with no call (default: 30d)').argParser(duration),
]);

export const withRun = group('Run:', () => [
  attachOption(),
  new Option('--id <id>', "the run's id, which can be used only once"),
  new Option('--model <name>', "the model, in place of the worker's default"),
  onVetoOption(),
  new Option('--max-turns <count>', 'model calls for each message').argParser(positiveInteger),
  contextOption(),
  userOption(),
  new Option('--idle <duration>', 'make the run a conversation, open this long after each exchange').argParser(
    duration,
  ),
  new Option('--rollover', 'continue as a new execution before replaying the run gets slow'),
  new Option('--no-rollover', 'stay in one execution, even in a conversation'),
  taskQueueOption(),
  jsonOption(),
]);

export const withModel = group('Model (the key comes from OPENAI_API_KEY):', () => [
  new Option('--model <name>', 'the model for runs that name none').env('LOOP_VETO_MODEL'),
  new Option('--api <api>', "the endpoint's API; choose responses for OpenAI (default: chat)").choices([
    'chat',
    'responses',
  ]),
  new Option('--base-url <url>', 'an OpenAI-compatible endpoint (env: OPENAI_BASE_URL)'),
  new Option('--temperature <number>', 'the sampling temperature').argParser(
    numberThat('0 or more', (value) => value >= 0),
  ),
  new Option('--max-tokens <count>', 'the token limit of a reply').argParser(positiveInteger),
  new Option('--extra-body <json>', "more fields for each request's body").argParser(json),
  new Option('--header <name:value>', 'one more header; may be repeated').argParser(repeated),
  new Option('--model-timeout <duration>', 'the deadline of one attempt (default: 5m)').argParser(duration),
  new Option('--model-attempts <count>', 'attempts at a failure that can pass (default: 12)').argParser(
    positiveInteger,
  ),
]);

/** For a command whose worker may serve gated runs alone. */
export const withModelOrNone = (command: Command) =>
  withModel(command).option('--no-model', 'serve only gated runs, with no model and no key');

export const withWorker = group('Worker:', () => [
  new Option('--script <file>', 'take replies from a JSON file, not from a model'),
  taskQueueOption(),
  new Option('--max-concurrent-model-calls <count>', 'the most model calls at once; others wait').argParser(
    positiveInteger,
  ),
  new Option('--metrics <host:port>', 'serve Prometheus metrics there'),
]);

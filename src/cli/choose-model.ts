import { existsSync } from 'node:fs';
import path from 'node:path';
import { UsageError } from '../basics/errors.js';
import { liveModel } from '../models/live-model.js';
import type { Model } from '../models/model.js';
import { scriptedModel } from '../models/scripted-model.js';
import type { ModelFlags } from './options.js';
import { tell } from './output.js';

export const NO_MODEL =
  'No model. Give --model <name> (with OPENAI_API_KEY, or --base-url for a local endpoint), or --script <file>.';

function headerOf(given: string): [string, string] {
  const colon = given.indexOf(':');
  if (colon < 1) throw new UsageError('Write --header as name:value.');
  return [given.slice(0, colon).trim().toLowerCase(), given.slice(colon + 1).trim()];
}

export const liveModelOf = (flags: ModelFlags): Model =>
  liveModel({
    model: flags.model,
    baseUrl: flags.baseUrl,
    temperature: flags.temperature,
    maxTokens: flags.maxTokens,
    body: flags.extraBody,
    headers: Object.fromEntries((flags.header ?? []).map(headerOf)),
    timeout: flags.modelTimeout,
    attempts: flags.modelAttempts,
  });

/** With no default model, a worker can still serve runs that name their own. */
export function chooseModel(flags: ModelFlags): Model {
  if (flags.script) return scriptedModel(flags.script);
  const { OPENAI_API_KEY, OPENAI_BASE_URL } = process.env;
  if (flags.model || flags.baseUrl || OPENAI_API_KEY || OPENAI_BASE_URL) return liveModelOf(flags);
  throw new UsageError(NO_MODEL);
}

/** For `run` and `dev` only: a worker in production must never fall back on a script. */
export function withFolderScript<Flags extends ModelFlags>(flags: Flags, dir: string): Flags {
  const script = path.join(dir, 'script.json');
  if (flags.script || flags.model || flags.baseUrl || !existsSync(script)) return flags;
  tell(`No --model given, so the replies come from ${script}.`);
  return { ...flags, script };
}

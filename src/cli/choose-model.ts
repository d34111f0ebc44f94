import { existsSync } from 'node:fs';
import path from 'node:path';
import { UsageError } from '../basics/errors.js';
import { modelAt } from '../models/live-model.js';
import type { Model } from '../models/model.js';
import { withNamedModels } from '../models/named-models.js';
import { endpointOf } from '../models/openai/endpoint.js';
import { scriptedModel } from '../models/scripted-model.js';
import { loadModels, modelFile } from '../worker/folder-models.js';
import type { ModelFlags } from './options.js';
import { tell } from './output.js';

export const NO_MODEL =
  'No model. Give --model <name> (with OPENAI_API_KEY, or --base-url for a local endpoint), or --script <file>, ' +
  "or export one as the default from model.ts in the agent's folder.";

function headerOf(given: string): [string, string] {
  const colon = given.indexOf(':');
  if (colon < 1) throw new UsageError('Write --header as name:value.');
  return [given.slice(0, colon).trim().toLowerCase(), given.slice(colon + 1).trim()];
}

/** `--base-url` takes the place of `OPENAI_BASE_URL`, so its endpoint gets the environment's key. */
export const liveModelOf = (flags: ModelFlags): Model =>
  modelAt(endpointOf({ headers: Object.fromEntries((flags.header ?? []).map(headerOf)) }, flags.baseUrl), {
    model: flags.model,
    api: flags.api,
    temperature: flags.temperature,
    maxTokens: flags.maxTokens,
    body: flags.extraBody,
    timeout: flags.modelTimeout,
    attempts: flags.modelAttempts,
  });

/** The flags that set up a model, which one from `model.ts` has done for itself. */
const SETTINGS = ['temperature', 'maxTokens', 'extraBody', 'header', 'modelTimeout', 'modelAttempts'] as const;

/**
 * The model for an agent's folder. Flags that choose a provider win over its `model.ts`, and `--model` alone names an
 * export of that file or a model of its provider. With no default model, a worker still serves runs that name theirs.
 */
export async function findModel(flags: ModelFlags, dir: string): Promise<Model | undefined> {
  if (flags.script) return scriptedModel(flags.script);
  if (flags.baseUrl || flags.api) return liveModelOf(flags);

  const { main, named } = await loadModels(dir);
  const exported = named.get(flags.model ?? '');
  // A script has no provider that could serve a name.
  const own = exported ?? (main?.scripted && flags.model ? undefined : main);
  if (own) {
    const setting = SETTINGS.find((name) => flags[name] !== undefined);
    if (!setting) return exported ?? (flags.model ? withNamedModels(own, named, flags.model) : own);
    const flag = `--${setting.replace(/[A-Z]/, (letter) => `-${letter.toLowerCase()}`)}`;
    throw new UsageError(
      `${flag} cannot change the model of ${modelFile(dir)}. Set it there, or add --api or --base-url.`,
    );
  }
  const { OPENAI_API_KEY, OPENAI_BASE_URL } = process.env;
  return flags.model || OPENAI_API_KEY || OPENAI_BASE_URL ? liveModelOf(flags) : undefined;
}

/** A worker that has no model by mistake must not start, so one that needs none has to say so. */
export async function chooseModel(flags: ModelFlags, dir: string): Promise<Model> {
  const model = await findModel(flags, dir);
  if (model) return model;
  throw new UsageError(`${NO_MODEL} A worker for gated runs alone takes --no-model.`);
}

/** Whether the folder's `model.ts` says which model answers a run that names none. */
export const hasOwnModel = async (flags: ModelFlags, dir: string): Promise<boolean> =>
  !flags.baseUrl && !flags.api && (await loadModels(dir)).main !== undefined;

/** For `run` and `dev` only: a worker in production must never fall back on a script. */
export async function withFolderScript<Flags extends ModelFlags>(flags: Flags, dir: string): Promise<Flags> {
  const script = path.join(dir, 'script.json');
  if (flags.script || flags.model || flags.baseUrl || flags.api || !existsSync(script)) return flags;
  if (await hasOwnModel(flags, dir)) return flags;
  tell(`No --model given, so the replies come from ${script}.`);
  return { ...flags, script };
}

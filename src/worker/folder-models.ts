import { existsSync } from 'node:fs';
import path from 'node:path';
import { messageOf, UsageError } from '../basics/errors.js';
import { loadModule } from '../files/load-module.js';
import { isModel, type Model } from '../models/model.js';
import { withNamedModels } from '../models/named-models.js';
import { noModel } from '../models/no-model.js';

export const modelFile = (dir: string): string => path.join(dir, 'model.ts');

/** The models that a folder's `model.ts` exports. Its other exports are ignored, and the file is optional. */
export async function loadModels(dir: string): Promise<{ main: Model | undefined; named: Map<string, Model> }> {
  const exported = existsSync(modelFile(dir)) ? await loadModule(modelFile(dir)) : {};
  const named = new Map(Object.entries(exported).filter((entry): entry is [string, Model] => isModel(entry[1])));
  const main = named.get('default');
  named.delete('default');
  return { main, named };
}

/** The model for an agent's folder. `given` wins over the default export of `model.ts`, whose names still work. */
export async function modelOfFolder(dir: string, given: Model | undefined): Promise<Model> {
  const models = await loadModels(dir).catch((error: unknown) => {
    if (!given) throw error;
    // The file may need a key that someone who brings another model does not have.
    process.emitWarning(`${messageOf(error)} Its models cannot be used by name.`, 'LoopVetoWarning');
    return undefined;
  });
  const main = given ?? models?.main;
  if (main) return withNamedModels(main, models?.named ?? new Map());
  if (!existsSync(modelFile(dir))) return noModel;
  throw new UsageError(`No model. Give the worker a \`model\`, or \`export default\` one from ${modelFile(dir)}.`);
}

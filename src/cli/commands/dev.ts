import { chooseModel, withFolderScript } from '../choose-model.js';
import type { WorkerFlags } from '../options.js';
import { serve } from '../serve.js';

export default (dirs: string[], flags: WorkerFlags) =>
  serve(dirs, flags, async (dir) => chooseModel(await withFolderScript(flags, dir), dir));

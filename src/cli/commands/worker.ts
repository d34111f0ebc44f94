import { chooseModel } from '../choose-model.js';
import type { WorkerFlags } from '../options.js';
import { serve } from '../serve.js';

export default (dirs: string[], flags: WorkerFlags) => serve(dirs, flags, (dir) => chooseModel(flags, dir));

import { noModel } from '../../models/no-model.js';
import { chooseModel } from '../choose-model.js';
import type { OrNoModel, WorkerFlags } from '../options.js';
import { serve } from '../serve.js';

export default (dirs: string[], { model, ...flags }: OrNoModel<WorkerFlags>) =>
  serve(dirs, flags, async (dir) => (model === false ? noModel : chooseModel({ ...flags, model }, dir)));

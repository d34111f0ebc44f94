import { noModel } from '../../models/no-model.js';
import { chooseModel, withFolderScript } from '../choose-model.js';
import { type PersonFlags, withConsole } from '../console-server.js';
import type { OrNoModel, WorkerFlags } from '../options.js';
import { tell } from '../output.js';
import { serve } from '../serve.js';

export default (dirs: string[], { role, tenant, model, ...flags }: OrNoModel<WorkerFlags> & PersonFlags) =>
  serve(
    dirs,
    flags,
    async (dir) => (model === false ? noModel : chooseModel(await withFolderScript({ ...flags, model }, dir), dir)),
    (agents, { ui }, stop) => withConsole({ agents, ui, role, tenant, announce: tell }, () => stop),
  );

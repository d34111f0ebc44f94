import { chooseModel, withFolderScript } from '../choose-model.js';
import { type PersonFlags, withConsole } from '../console-server.js';
import type { WorkerFlags } from '../options.js';
import { tell } from '../output.js';
import { serve } from '../serve.js';

export default (dirs: string[], { role, tenant, ...flags }: WorkerFlags & PersonFlags) =>
  serve(
    dirs,
    flags,
    async (dir) => chooseModel(await withFolderScript(flags, dir), dir),
    (agents, { ui }, stop) => withConsole({ agents, ui, role, tenant, announce: tell }, () => stop),
  );

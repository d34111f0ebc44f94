import { checkInput } from '../../core/input.js';
import { hasWorker } from '../../history/pollers.js';
import { plain } from '../../trace/terminal.js';
import type { RunFlags, ServerFlags } from '../options.js';
import { colors, EXIT, print, printJson, tell } from '../output.js';
import { announce, report, showExchange, startOptions } from '../progress.js';
import { linkTo, withClient } from '../server.js';
import { noWorker } from '../watch.js';

export default function start(agent: string, prompt: string, flags: RunFlags & ServerFlags & { wait?: boolean }) {
  const { id: wanted, taskQueue = agent, ...input } = startOptions(prompt, flags);
  checkInput(input);
  return withClient(flags, async (client, server) => {
    const { id } = await client.start(agent, { ...input, id: wanted, taskQueue });
    announce(server, id);
    if (flags.wait) return report(await showExchange(client, id, 1), flags);

    if (flags.json) printJson({ id, url: linkTo(server, id) ?? null });
    else print(plain(id));
    if (!(await hasWorker(client.temporal, taskQueue)))
      tell(colors.yellow(`${noWorker(taskQueue)} The run waits for it.`));
    return EXIT.finished;
  });
}

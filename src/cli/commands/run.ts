import { messageOf, UsageError } from '../../basics/errors.js';
import { AgentClient } from '../../client/agent-client.js';
import { type DetailEvent, isRunEvent, type RunEvent } from '../../client/run-event.js';
import { checkContext, checkInput } from '../../core/input.js';
import { memoryStream } from '../../streams/memory-stream.js';
import { plain } from '../../trace/terminal.js';
import { loadAgentFolder } from '../../worker/agent-folder.js';
import { ApprovalPrompt, TERMINAL_USER } from '../approval-prompt.js';
import { chooseModel, hasOwnModel, NO_MODEL, withFolderScript } from '../choose-model.js';
import { LiveText } from '../live-text.js';
import type { RunFlags, WorkerFlags } from '../options.js';
import { atTerminal, colors, tell } from '../output.js';
import { announce, report, show, showExchange, startOptions } from '../progress.js';
import { Prompter } from '../prompter.js';
import { interrupted, withWorkers } from '../workers.js';

export default async function run(dir: string, prompt: string, given: RunFlags & WorkerFlags): Promise<number> {
  const folder = await loadAgentFolder(dir);
  const { agent } = folder.tools;
  const flags = await withFolderScript({ ...given, model: given.model ?? process.env.LOOP_VETO_MODEL }, dir);
  if (!flags.model && !flags.script && !(await hasOwnModel(flags, dir))) throw new UsageError(NO_MODEL);
  const {
    id: wanted,
    taskQueue,
    ...input
  } = startOptions(prompt, { user: atTerminal() ? TERMINAL_USER : undefined, ...flags });
  checkInput(input);
  checkContext(agent, input.context);

  const stream = atTerminal() && process.stdout.isTTY && !flags.json ? memoryStream() : undefined;
  const plan = { agents: [folder], model: await chooseModel(flags, dir), taskQueue, stream };
  return withWorkers({ ...flags, quiet: true }, [plan], async (client, server) => {
    const cancelling = interrupted('Cancelling the run, once any write in flight has landed.');
    const { id } = await client.start(agent, { ...input, id: wanted, taskQueue, eager: true });
    cancelling.then(() => client.cancel(id)).catch(() => {});
    announce(server, id);
    if (atTerminal()) return converse(new AgentClient(client.temporal, { stream }), id, flags);

    const shown = await showExchange(client, id, 1);
    const status = report(shown, flags);
    if (shown.goesOn) tell('The run stays open. Follow-up messages need a worker: `loop-veto dev`.');
    return status;
  });
}

/** At a terminal, replies are shown as they are written, approvals are asked for in place, and a run with `--idle` is a chat. */
async function converse(client: AgentClient, id: string, flags: RunFlags): Promise<number> {
  const prompter = new Prompter();
  const approvals = new ApprovalPrompt(client, prompter);
  const live = new LiveText();
  // The subscription lasts as long as the process.
  void live.read(await client.deltas(id, new AbortController().signal));
  const onEvent = (event: RunEvent | DetailEvent) => {
    live.see(event);
    approvals.see(event);
    if (isRunEvent(event) && event.type !== 'approval') prompter.above(() => show(event));
  };
  let closed = false;
  if (flags.idle) {
    const onClose = () => {
      closed = true;
      prompter.withdraw();
    };
    client.result(id).then(onClose, onClose);
  }

  for (let exchange: number | undefined = 1, status = 0; ; ) {
    if (exchange) {
      const shown = await showExchange(client, id, exchange, onEvent);
      status = report(shown, flags, live);
      if (!shown.goesOn) return status;
    }
    const message = closed ? undefined : await prompter.ask(colors.bold('> '));
    if (message === undefined) return status;
    exchange = message.trim()
      ? await client.post(id, message).catch((error: unknown) => void tell(colors.red(plain(messageOf(error)))))
      : undefined;
  }
}

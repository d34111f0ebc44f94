import type { AgentClient } from '../client/agent-client.js';
import { resultOf } from '../client/exchanges.js';
import type { DetailEvent, RunEvent } from '../client/run-event.js';
import type { StartOptions } from '../client/start.js';
import { type ChatResult, RunError } from '../core/result.js';
import { oneLine, plain } from '../trace/terminal.js';
import { count } from '../trace/wording.js';
import { attachmentOf } from './attachments.js';
import type { LiveText } from './live-text.js';
import type { JsonFlag, RunFlags } from './options.js';
import { colors, EXIT, print, printJson, shellWord, tell } from './output.js';
import { commandToApprove, describeRequest } from './requests.js';
import { linkTo, type Server } from './server.js';
import { watching } from './watch.js';

/** How an exchange went, and whether its run then waited for another message. */
interface Shown {
  outcome: ChatResult | RunError;
  goesOn: boolean;
}

export function startOptions(prompt: string, flags: RunFlags): StartOptions {
  const { id, model, onVeto, maxTurns, context, user, tenant, idle, rollover, taskQueue } = flags;
  return {
    prompt,
    attachments: flags.attach?.map(attachmentOf),
    id,
    model,
    onVeto,
    maxTurns,
    context,
    user,
    tenant,
    idle,
    rollover,
    taskQueue,
  };
}

export function announce(server: Server, id: string): void {
  tell(`${colors.bold(`run ${oneLine(id)}`)} ${colors.dim(linkTo(server, id) ?? '')}`.trimEnd());
}

export function show(event: RunEvent | DetailEvent): void {
  switch (event.type) {
    case 'turn':
      tell(
        `turn ${event.turn}${event.subagent ? ` (sub-agent ${event.subagent})` : ''}: ${event.tools.length > 0 ? `asks for ${oneLine(event.tools.join(', '))}` : 'answers'}`,
      );
      break;
    case 'veto':
      tell(colors.red(`  veto ${oneLine(`${event.tool ?? 'reply'} by ${event.by}: ${event.reason}`, 500)}`));
      break;
    case 'call': {
      const result = event.status === 'vetoed' ? '' : `: ${oneLine(event.result)}`;
      tell(`  ${oneLine(`${event.tool} ${JSON.stringify(event.args)}`)} ${colors.bold(event.status)}${result}`);
      break;
    }
    case 'approval':
      tell(colors.yellow(`  waiting for approval of ${describeRequest(event.request)}`));
      tell(colors.dim(`  ${commandToApprove(event.request)}`));
      break;
    case 'stalled':
      tell(colors.yellow(`  the run is held up, and stays open: ${oneLine(event.cause, 500)}`));
      break;
  }
}

/** Shows one exchange as it happens, and waits for its outcome. */
export async function showExchange(client: AgentClient, id: string, exchange: number, onEvent = show): Promise<Shown> {
  let current = 1;
  const onAnyEvent = (event: RunEvent | DetailEvent) => {
    // After a rollover, the events begin part-way through the run.
    if (event.type === 'message') current = event.exchange;
    if (current === exchange) onEvent(event);
    if (event.type === 'exchange') current = event.exchange + 1;
  };
  const outcome = resultOf(client.temporal, id, exchange, { onEvent: onAnyEvent }).catch((error: unknown) =>
    error instanceof RunError ? error : Promise.reject(error),
  );
  const advice = `The run waits for it; \`loop-veto cancel ${shellWord(id)}\` withdraws it.`;
  return { outcome: await watching(client, id, advice, outcome), goesOn: current > exchange };
}

/** Prints an outcome, and returns the exit status for it. */
export function report({ outcome, goesOn }: Shown, { json }: JsonFlag, live?: LiveText): number {
  const { ended } = outcome;
  const isError = outcome instanceof RunError;
  const { turns, vetoes, unknown } = isError ? outcome.progress : outcome;
  const reason = isError ? outcome.message : outcome.reason;
  if (json) printJson(isError ? { ended, output: null, reason, error: outcome.type, ...outcome.progress } : outcome);
  else if (!isError && outcome.output !== null && !live?.hasShown(outcome.output)) print(plain(outcome.output));

  const tint = ended === 'no_tool_calls' ? colors.green : ended === 'failed' ? colors.red : colors.yellow;
  const summary = `${tint(`ended ${ended}`)} after ${count(turns, 'turn')}${vetoes.length > 0 ? `, ${vetoes.length} vetoed` : ''}`;
  const type = isError && outcome.type ? `${outcome.type}: ` : '';
  tell(reason && ended !== 'cancelled' ? `${summary}: ${type}${oneLine(reason, Infinity)}` : summary);
  if (goesOn && ended !== 'no_tool_calls') tell('That ended only this exchange. The conversation goes on.');
  for (const { tool, args } of unknown)
    tell(colors.yellow(`may have happened: ${tool} ${oneLine(JSON.stringify(args))}`));
  if (unknown.length > 0) {
    tell(colors.yellow('Somebody must check each. `loop-veto unknowns` gives its key, and the id for `resolve`.'));
  }

  if (ended === 'no_tool_calls') return EXIT.finished;
  return ended === 'failed' ? EXIT.broken : EXIT.otherEnding;
}

#!/usr/bin/env node
// Each command's module loads only when it runs, so `--help` is instant and a client never loads a worker.
import { readFileSync } from 'node:fs';
import nodeModule from 'node:module';
import { Command, CommanderError, Option } from 'commander';
import { messageOf, UsageError } from '../basics/errors.js';
import { RUN_STATES } from '../trace/run-states.js';
import { plain } from '../trace/terminal.js';
import {
  archiveOption,
  attachOption,
  duration,
  json,
  jsonOption,
  positiveInteger,
  roleOption,
  wholeNumber,
  withGate,
  withModel,
  withModelOrNone,
  withRun,
  withServer,
  withTenant,
  withWorker,
} from './options.js';
import { colors, EXIT, tell } from './output.js';

// Most of a short command's time goes on loading Temporal's client. From Node 22, compiled code can be kept.
Reflect.get(nodeModule, 'enableCompileCache')?.();

const { version } = JSON.parse(readFileSync(new URL('../../../package.json', import.meta.url), 'utf8'));
const program = new Command('loop-veto')
  .description('Durable LLM agents on Temporal, with hooks that can veto any call.')
  .version(version)
  .addHelpText(
    'after',
    '\nExit status: 0 finished, 1 broken, 2 bad usage, 3 any other ending, a hole, or an audit with a gap.',
  )
  .exitOverride();

function command(usage: string, description: string, ...groups: ((command: Command) => Command)[]): Command {
  const made = program.command(usage).description(description);
  return groups
    .reduce((each, add) => add(each), made)
    .action(async (...args: unknown[]) => {
      const module = await import(`./commands/${made.name()}.js`);
      process.exitCode = (await module.default(...args)) ?? EXIT.finished;
    });
}

command('demo', 'run both veto scenarios, with their traces', withModel, withServer).option(
  '--html <file>',
  'where to write the page',
  'loop-veto-demo.html',
);
command('init <dir>', 'make an agent folder that runs as it is').option(
  '--from-mcp <command or url>',
  "declare an MCP server's tools, each as a write",
);
command('run <dir> <prompt>', 'a server if needed, a worker and one run', withRun, withModel, withWorker, withTenant);
command(
  'dev <dir...>',
  'a server with its Web UI, a worker and the console; stays up',
  withModelOrNone,
  withWorker,
  withTenant,
).addOption(roleOption());
command('worker <dir...>', 'a worker alone', withModelOrNone, withWorker, withServer);
command(
  'mcp <dir>',
  "an MCP server of the agent's tools on stdio, with a worker",
  withGate,
  withModelOrNone,
  withWorker,
  withTenant,
);
command('start <agent> <prompt>', 'start a run for a worker to pick up', withRun, withTenant).option(
  '--wait',
  'wait for the result',
);
command('send <id> <message>', 'add a message to a conversation, and wait for the answer', withTenant)
  .addOption(attachOption())
  .addOption(jsonOption());
command('interrupt <id>', "end a conversation's present exchange, and keep the conversation", withTenant);
command('cancel <id>', 'end a run, once any write in flight has landed', withTenant);
command('trace <id-or-history.json...>', 'show what happened in runs', withTenant)
  .addOption(jsonOption().conflicts(['html', 'request']))
  .addOption(archiveOption())
  .option('--run-id <id>', 'one firing of a cron schedule, as `runs` lists it')
  .option('--html <file>', 'write one self-contained page')
  .option('--originals', 'put in the page the context, and what hooks masked or withheld')
  .option('--full', 'add tools, headers and bodies, and cut nothing short')
  .addOption(
    new Option('--request <turn>', "print the exact body of a turn's request")
      .argParser(positiveInteger)
      .conflicts('html'),
  );
command('runs', 'list runs with their endings', withTenant)
  .option('--agent <name>', 'only runs of this agent')
  .addOption(new Option('--ended <ending>', 'only runs with this ending').choices(RUN_STATES))
  .option('--since <duration>', 'only runs that started within this time', duration)
  .option('--waiting', 'only runs that wait for approval')
  .option('--vetoed', 'only runs with a veto, whether or not it ended them')
  .option('--limit <count>', 'the most to list', positiveInteger, 100)
  .addOption(jsonOption());
command('approvals', 'list the calls that wait for a person', withTenant)
  .option('--agent <name>', 'only calls of this agent')
  .addOption(jsonOption());
command('approve <id>', 'let a waiting call run', withTenant)
  .requiredOption('--by <name>', 'who answers, for the record')
  .addOption(roleOption())
  .option('--seen <number>', "the request's message number; refuse if the user has written since", wholeNumber)
  .option('--args <json>', 'other arguments, which every hook judges', json);
command('deny <id>', 'veto a waiting call', withTenant)
  .requiredOption('--by <name>', 'who answers, for the record')
  .addOption(roleOption())
  .option('--reason <text>', 'what the model is told');
command('complete <id>', 'give the outcome of a write that returned `later`', withTenant)
  .option('--result <json>', 'it happened, with this result', (text) => ({ value: json(text) }))
  .option('--error <text>', 'nothing happened, for this reason');
command('unknowns', 'list the writes that may or may not have happened', withTenant)
  .option('--agent <name>', 'only writes of this agent')
  .addOption(jsonOption());
command('resolve <id>', 'record whether an unknown write happened', withTenant)
  .option('--happened', 'it did, so its holds stay')
  .option('--not-happened', 'it did not and no longer can, so its holds are freed')
  .requiredOption('--by <name>', 'who checked, for the record');
command('pause <agent>', "let none of an agent's writes begin; its runs wait", withServer)
  .option('--tool <name>', 'only this tool')
  .option('--force', 'take the names unchecked, as for an agent that has not run yet')
  .requiredOption('--by <name>', 'who pauses, for the record');
command('resume <agent>', 'lift a pause', withServer)
  .option('--tool <name>', 'the pause of this tool')
  .requiredOption('--by <name>', 'who resumes, for the record');
command('pauses', 'list what is paused', withServer)
  .option('--agent <name>', 'only pauses of this agent')
  .addOption(jsonOption());
command('audit', 'export each call, pause and resolution of a period', withTenant)
  .requiredOption('--since <duration or date>', 'the start of the period, such as 24h or 2026-03-01 (in UTC)')
  .option('--until <date>', 'its end, which is not part of it')
  .option('--agent <name>', 'only rows of this agent')
  .option('--csv', 'print CSV')
  .addOption(archiveOption())
  .addOption(jsonOption());
command('archive <folder>', 'copy what has closed into a folder, where it outlasts retention', withServer);
command('erase', "list a user's or a tenant's runs and records, and with --yes delete them", withServer)
  .option('--tenant <name>', 'all of this tenant, or with --user the tenant of that user')
  .option('--user <name>', 'all of this user')
  .requiredOption('--by <name>', 'who erases, for the record')
  .option('--archive <folder>', 'erase from this archive too')
  .option('--yes', 'delete them for good');
command('console', 'serve pages for approvals, unknown writes and pauses; stays up', withTenant)
  .addOption(roleOption())
  .option('--port <number>', 'the port on 127.0.0.1 (default: a free one)', positiveInteger);
command('budgets', 'show what is used and left of shared budgets', withServer).addOption(jsonOption());
command('check <dir>', "search for a hole in a folder's policy, as its check.ts describes it")
  .option('--for <duration>', 'how long to search (default: 10s)', duration)
  .option('--tries <count>', 'how many tries to make', positiveInteger)
  .option('--seed <number>', 'repeat an earlier search', wholeNumber)
  .addOption(jsonOption());
command(
  'backtest <dir> [file...]',
  "try a folder's hooks on stored runs, history files or other frameworks' logs",
  withTenant,
)
  .option('--since <duration>', 'only runs that started within this time', duration)
  .addOption(archiveOption())
  .option('--fail-on-change', 'exit with status 3 if any call would change')
  .addOption(jsonOption());

// A reader such as `head` may leave early.
process.stdout.on('error', () => process.exit());

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? EXIT.finished : EXIT.usage;
  } else {
    const cause = error instanceof Error && error.cause ? ` (${messageOf(error.cause)})` : '';
    tell(`${colors.red('error:')} ${plain(messageOf(error) + cause)}`);
    process.exitCode = error instanceof UsageError ? EXIT.usage : EXIT.broken;
  }
}
// A user's tools may hold a pool or a timer open.
process.stderr.write('', () => process.stdout.write('', () => process.exit()));

import { parseOrRefuse } from '../../api/schema.js';
import { type ErasePlan, erase, idOf, planErasure, whyBlocked } from '../../archive/erase.js';
import { ArchiveFolder } from '../../archive/folder.js';
import { withArchive } from '../../archive/overlay.js';
import { UsageError } from '../../basics/errors.js';
import { personName } from '../../core/calls/approval.js';
import { ownerName } from '../../core/input.js';
import { oneLine } from '../../trace/terminal.js';
import { count } from '../../trace/wording.js';
import type { ServerFlags } from '../options.js';
import { colors, EXIT, print, printTable, tell } from '../output.js';
import { archiveOf } from '../record.js';
import { withTemporal } from '../server.js';
import { onUnreadable } from '../unreadable.js';

type Flags = ServerFlags & { user?: string; by: string; yes?: boolean; archive?: string };

function printPlan({ runs, records }: ErasePlan, folder: ArchiveFolder | undefined): void {
  const rows = new Map<string, string[]>();
  for (const info of [...runs, ...records]) {
    const [, , executions = 0, archived = 0] = rows.get(idOf(info)) ?? [];
    const counts = [Number(executions) + 1, Number(archived) + Number(folder?.has(info) ?? 0)];
    rows.set(idOf(info), [
      oneLine(idOf(info), Infinity),
      records.includes(info) ? 'record' : 'run',
      ...counts.map(String),
    ]);
  }
  printTable(['ID', 'KIND', 'EXECUTIONS', 'ARCHIVED'], [...rows.values()], 'There is nothing to erase.');
}

export default function run({ user, tenant, yes, ...flags }: Flags) {
  if (user === undefined && tenant === undefined) throw new UsageError('Give --tenant, --user, or both.');
  for (const name of [user, tenant]) parseOrRefuse('The name', ownerName.optional(), name);
  const by = parseOrRefuse('--by', personName, flags.by);
  return withTemporal(flags, async (server) => {
    const folder = flags.archive === undefined ? undefined : new ArchiveFolder(flags.archive);
    const client = folder ? withArchive(server, folder, await archiveOf(folder, server.options.namespace)) : server;
    const plan = await planErasure(client, { user, tenant });
    const isEmpty = plan.runs.length + plan.records.length === 0;
    const others =
      plan.elsewhere.length > 0 &&
      `A user of this name has runs in ${plan.elsewhere.join(', ')}, which need that --tenant.`;
    if (others && isEmpty && tenant === undefined) throw new UsageError(others);
    printPlan(plan, folder);
    if (others) tell(colors.yellow(oneLine(others, Infinity)));
    for (const unreadable of plan.unreadable) onUnreadable(unreadable);
    if (plan.open.length + plan.unresolved.length > 0) throw new UsageError(whyBlocked(plan));

    if (!isEmpty && !yes) tell('Nothing was erased. To delete these for good, add --yes.');
    if (!isEmpty && yes) {
      tell('Waiting for Temporal to delete them, which can take a minute.');
      await erase(server, folder, plan, { by, of: user === undefined ? 'tenant' : 'user' });
      print(`Erased ${count(new Set(plan.runs.map(idOf)).size, 'run')} and ${count(plan.records.length, 'record')}.`);
    }
    return plan.unreadable.length > 0 ? EXIT.otherEnding : EXIT.finished;
  });
}

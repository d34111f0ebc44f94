// Makes an archive look like a server that never deleted anything, so that traces, the audit and back-tests read it
// with the code that reads Temporal.
import type { Client, WorkflowService } from '@temporalio/client';
import { readAll } from '../client/read-all.js';
import { noteArchive } from '../client/retention.js';
import { hasStatus, notFound } from '../history/grpc.js';
import { isOpen, STATUS } from '../history/status.js';
import { optionalTsToMs } from '../history/temporal-internals.js';
import type { ArchiveFolder, ArchiveState, Info } from './folder.js';
import { matcherOf } from './query.js';

type RequestOf<Name extends 'listWorkflowExecutions' | 'describeWorkflowExecution' | 'getWorkflowExecutionHistory'> =
  Parameters<WorkflowService[Name]>[0];
type Execution = RequestOf<'describeWorkflowExecution'>['execution'];

const FOLDERS_A_PAGE = 1000;
/** Begins the token of a page of the archive. The rest is the last folder of the page before. */
const OWN_TOKEN = 'loop-veto-archive:';

const newestFirst = (a: Info, b: Info) =>
  (optionalTsToMs(b.startTime) ?? 0) - (optionalTsToMs(a.startTime) ?? 0) ||
  Number(a.status === STATUS.ContinuedAsNew) - Number(b.status === STATUS.ContinuedAsNew);

/** The same client, for which the server also holds what the archive does. If `alone`, the server is never asked. */
export function withArchive(
  client: Client,
  folder: ArchiveFolder,
  state: ArchiveState,
  { alone = false } = {},
): Client {
  const server = alone ? undefined : client.workflowService;

  /** The server knows better what is open. */
  const counts = (info: Info) => alone || !isOpen(info);

  async function archived(execution: Execution): Promise<Info> {
    const all = (await folder.executionsOf(execution?.workflowId ?? '')).filter(counts).sort(newestFirst);
    const found = all.find((info) => !execution?.runId || info.execution?.runId === execution.runId);
    if (!found) throw notFound();
    return found;
  }

  async function serverFirst<Answer>(ask: (server: WorkflowService) => Promise<Answer>, orElse: () => Promise<Answer>) {
    return server
      ? ask(server).catch((error) => (hasStatus(error, 'NOT_FOUND') ? orElse() : Promise.reject(error)))
      : orElse();
  }

  /** The server's pages come first, less what the archive has too. */
  async function listWorkflowExecutions(request: RequestOf<'listWorkflowExecutions'>) {
    const token = Buffer.from(request.nextPageToken ?? []).toString();
    if (server && !token.startsWith(OWN_TOKEN)) {
      const { executions, nextPageToken } = await server.listWorkflowExecutions(request);
      const others = executions.filter((info) => isOpen(info) || !folder.has(info));
      return { executions: others, nextPageToken: nextPageToken?.length ? nextPageToken : Buffer.from(OWN_TOKEN) };
    }
    const names = (await folder.folders())
      .filter((name) => name > token.slice(OWN_TOKEN.length))
      .slice(0, FOLDERS_A_PAGE);
    const executions = (await readAll(names, (name) => folder.executionsIn(name))).flatMap((all) =>
      all.sort(newestFirst),
    );
    return {
      executions: executions.filter(counts).filter(matcherOf(request.query ?? '')),
      nextPageToken: names.length < FOLDERS_A_PAGE ? undefined : Buffer.from(OWN_TOKEN + names.at(-1)),
    };
  }

  const own = {
    listWorkflowExecutions,
    describeWorkflowExecution: (request: RequestOf<'describeWorkflowExecution'>) =>
      serverFirst<unknown>(
        (server) => server.describeWorkflowExecution(request),
        async () => ({ workflowExecutionInfo: await archived(request.execution) }),
      ),
    getWorkflowExecutionHistory: (request: RequestOf<'getWorkflowExecutionHistory'>) =>
      serverFirst<unknown>(
        (server) => server.getWorkflowExecutionHistory(request),
        async () => ({ history: await folder.history(await archived(request.execution)) }),
      ),
  };
  const value = new Proxy(own, {
    get: (_, name) => Reflect.get(own, name) ?? Reflect.get(client.workflowService, name).bind(client.workflowService),
  });
  return noteArchive(Object.create(client, { workflowService: { value } }), state.complete, alone);
}

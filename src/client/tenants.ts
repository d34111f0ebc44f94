// The one place where tenants are kept apart. A tenant's `AgentClient` works over a Temporal client for which the
// server seems to hold only that tenant's workflows, so none of its methods has a check of its own to forget.

import type { Client, WorkflowService } from '@temporalio/client';
import { LRUCache } from 'lru-cache';
import { UsageError } from '../basics/errors.js';
import { LEDGER_PREFIX, RELEASE_SIGNAL } from '../format/protocol.js';
import type { WorkflowInfo } from '../history/describe.js';
import { hasStatus, notFound } from '../history/grpc.js';
import { RECORD_TYPE } from '../history/records.js';
import { belongsTo, isOurs } from './owners.js';
import { readAll } from './read-all.js';

type Execution = { workflowId?: string | null; runId?: string | null };
type Target = Execution | null | undefined;

/** The requests that a tenant's client can make. Any other is refused until it is given a check here. */
type Requests = {
  [Name in
    | 'describeNamespace'
    | 'describeTaskQueue'
    | 'listWorkflowExecutions'
    | 'describeWorkflowExecution'
    | 'getWorkflowExecutionHistory'
    | 'getWorkflowExecutionHistoryReverse'
    | 'queryWorkflow'
    | 'startWorkflowExecution'
    | 'signalWorkflowExecution'
    | 'updateWorkflowExecution'
    | 'pollWorkflowExecutionUpdate'
    | 'requestCancelWorkflowExecution'
    | 'terminateWorkflowExecution']: (request: Parameters<WorkflowService[Name]>[0]) => Promise<unknown>;
};

const tenants = new WeakMap<Client, string | null>();

/** Undefined for a client that sees every run. */
export const tenantOf = (client: Client): string | null | undefined => tenants.get(client);

function forbidden(client: Client, what: string): UsageError {
  const tenant = tenantOf(client);
  const who = tenant === null ? 'A client for runs with no tenant' : `The client of tenant ${tenant}`;
  return new UsageError(`${who} cannot ${what}.`, { code: 'forbidden' });
}

/** For what concerns every tenant. The requests below would refuse it too, but could not say why. */
export function refuseTenant(client: Client, what: string): void {
  if (typeof tenantOf(client) === 'string') throw forbidden(client, what);
}

const isLedger = (target: Target) =>
  Object.values(LEDGER_PREFIX).some((start) => target?.workflowId?.startsWith(start));

function requestsOf(client: Client, tenant: string | null): Requests {
  const service = client.workflowService;
  const { namespace } = client.options;
  /** The run ids that have been found to be the tenant's, which cannot change. */
  const own = new LRUCache<string, true>({ maxSize: 10_000, sizeCalculation: () => 1 });

  async function may(access: 'read' | 'write', info: WorkflowInfo): Promise<boolean> {
    // A pause holds every tenant's writes, so each may read it.
    if (access === 'read' && info?.type?.name === RECORD_TYPE.pause) return true;
    const runId = info?.execution?.runId ?? '';
    if (own.has(runId)) return true;
    const isOwn = await belongsTo(client, tenant, info);
    if (isOwn && runId) own.set(runId, true);
    return isOwn;
  }

  async function describe(access: 'read' | 'write', execution: Target) {
    const description = await service.describeWorkflowExecution({ namespace, execution });
    if (await may(access, description.workflowExecutionInfo)) return description;
    throw notFound();
  }

  /** Sends a request to the very execution that was checked, since its id may come to name another tenant's. */
  async function toExecution<Answer>(
    access: 'read' | 'write',
    target: Target,
    send: (execution: Target) => Promise<Answer>,
  ): Promise<Answer> {
    if (target?.runId && own.has(target.runId)) return send(target);
    const check = async () => (await describe(access, target)).workflowExecutionInfo?.execution;
    for (let execution = await check(); ; ) {
      try {
        return await send(execution);
      } catch (error) {
        // The run may have rolled over since it was checked.
        const latest = hasStatus(error, 'NOT_FOUND') ? await check() : execution;
        if (latest?.runId === execution?.runId) throw error;
        execution = latest;
      }
    }
  }

  /** As `toExecution`, for a request that the server itself can hold to one run, through its rollovers. */
  async function toRun<Request extends { workflowExecution?: Target }, Answer>(
    request: Request,
    send: (request: Request) => Promise<Answer>,
  ): Promise<Answer> {
    const info = (await describe('write', request.workflowExecution)).workflowExecutionInfo;
    const firstExecutionRunId = !request.workflowExecution?.runId && info?.firstRunId;
    return send({
      ...request,
      ...(firstExecutionRunId ? { firstExecutionRunId } : { workflowExecution: info?.execution }),
    });
  }

  return {
    describeNamespace: (request) => service.describeNamespace(request),
    describeTaskQueue: (request) => service.describeTaskQueue(request),
    async listWorkflowExecutions(request) {
      const { executions, nextPageToken } = await service.listWorkflowExecutions(request);
      const kept = await readAll(executions.filter(isOurs), async (info) =>
        (await may('read', info)) ? info : undefined,
      );
      return { executions: kept, nextPageToken };
    },
    describeWorkflowExecution: (request) => describe('read', request.execution),
    // A page's token names the execution of the first page, which was checked.
    getWorkflowExecutionHistory: (request) =>
      request.nextPageToken?.length
        ? service.getWorkflowExecutionHistory(request)
        : toExecution('read', request.execution, (execution) =>
            service.getWorkflowExecutionHistory({ ...request, execution }),
          ),
    getWorkflowExecutionHistoryReverse: (request) =>
      toExecution('read', request.execution, (execution) =>
        service.getWorkflowExecutionHistoryReverse({ ...request, execution }),
      ),
    queryWorkflow: (request) =>
      toExecution('write', request.execution, (execution) => service.queryWorkflow({ ...request, execution })),
    async startWorkflowExecution(request) {
      const { workflowId, workflowType: type, memo } = request;
      // A record is opened for a write that was read through this client.
      const isAllowed =
        type?.name === RECORD_TYPE.unknown || (await may('write', { execution: { workflowId }, type, memo }));
      if (!isAllowed) throw new UsageError(`${workflowId} would not be this tenant's.`, { code: 'forbidden' });
      return service.startWorkflowExecution(request);
    },
    // Resolving a write gives its holds back to ledgers that all tenants share.
    signalWorkflowExecution: (request) =>
      request.signalName === RELEASE_SIGNAL && isLedger(request.workflowExecution)
        ? service.signalWorkflowExecution(request)
        : toExecution('write', request.workflowExecution, (workflowExecution) =>
            service.signalWorkflowExecution({ ...request, workflowExecution }),
          ),
    updateWorkflowExecution: (request) => toRun(request, (held) => service.updateWorkflowExecution(held)),
    pollWorkflowExecutionUpdate: (request) =>
      toExecution('write', request.updateRef?.workflowExecution, (workflowExecution) =>
        service.pollWorkflowExecutionUpdate({ ...request, updateRef: { ...request.updateRef, workflowExecution } }),
      ),
    requestCancelWorkflowExecution: (request) => toRun(request, (held) => service.requestCancelWorkflowExecution(held)),
    terminateWorkflowExecution: (request) => toRun(request, (held) => service.terminateWorkflowExecution(held)),
  };
}

/** The same client, with its converter and interceptors, as a tenant sees the server. Null stands for no tenant. */
export function scopedTo(client: Client, tenant: string | null): Client {
  if (tenant !== null && (typeof tenant !== 'string' || !tenant.trim())) {
    throw new UsageError("forTenant takes a tenant's name, or null for the runs that have no tenant.");
  }
  if (tenantOf(client) === tenant) return client;
  if (tenants.has(client)) throw forbidden(client, 'act for another tenant');
  const refuse = (name: string | symbol) => () => Promise.reject(forbidden(scoped, `call ${String(name)}`));
  const value = new Proxy(requestsOf(client, tenant), {
    get: (requests, name) => Reflect.get(requests, name) ?? refuse(name),
  });
  const workflow = Object.create(client.workflow, { workflowService: { value } });
  const scoped: Client = Object.create(client, { workflowService: { value }, workflow: { value: workflow } });
  tenants.set(scoped, tenant);
  return scoped;
}

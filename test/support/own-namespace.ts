import { Lab, unique, until } from './lab.js';

/** The console lists every run of a namespace, so its tests share none with other tests. */
export async function labInOwnNamespace(options = {}) {
  const namespace = unique('console');
  const lab = await Lab.open({ namespace, ...options });
  const service = lab.temporal.workflowService;
  await service.registerNamespace({ namespace, workflowExecutionRetentionPeriod: { seconds: 86_400 } });
  await until(() => service.listWorkflowExecutions({ namespace }).catch(() => false));
  return lab;
}

export async function auditOf({ client }) {
  const rows = [];
  for await (const row of client.audit({ since: '1h' })) rows.push(row);
  return rows;
}

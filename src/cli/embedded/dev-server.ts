import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { Connection } from '@temporalio/client';
import { ATTRIBUTE } from '../../format/protocol.js';
import { msToTs } from '../../history/temporal-internals.js';
import { freePort, isListening, LOOPBACK, TEMPORAL_PORT } from './ports.js';

export interface DevServer {
  pid: number | undefined;
  port: number;
  uiPort: number;
  /** Resolves with the cause of its crash, or else the end of its log. */
  exited: Promise<string>;
  stop(): Promise<void>;
}

/** The dev server's default would delete a closed run, and so its trace, after a day. */
const RETENTION = msToTs('3650 days');
const NAMESPACE_REFRESH_MS = 200;
const SETTINGS = [
  // Without these two the server waits 50 ms at every step.
  'history.transferProcessorMaxPollRPS=10000',
  'system.enableActivityEagerExecution=true',
  `system.namespaceCacheRefreshInterval="${NAMESPACE_REFRESH_MS}ms"`,
];
/** Now and then the server crashes as it starts, or another process takes a port that was free a moment ago. */
const STARTS = 3;
/** The line with which a Go program says why it crashed. A long stack trace follows. */
const CRASH = /^(panic|fatal error): /;

/**
 * Starts Temporal's dev server and Web UI on loopback, on the preferred port if that is free.
 * With no database it keeps everything in memory.
 */
export async function startDevServer(cli: string, database?: string, preferredPort = 0): Promise<DevServer> {
  const isNew = database !== undefined && !fs.existsSync(database);
  for (let start = 1; ; start++) {
    try {
      return await startOnce(cli, database, preferredPort);
    } catch (error) {
      // The server makes its tables only in a file that it creates, so a half-made one would never open.
      if (isNew) for (const suffix of ['', '-wal', '-shm']) fs.rmSync(`${database}${suffix}`, { force: true });
      if (start === STARTS) throw error;
    }
  }
}

async function startOnce(cli: string, database: string | undefined, preferredPort: number): Promise<DevServer> {
  const port = await freePort(preferredPort);
  const uiPort = await freePort(port === TEMPORAL_PORT ? port + 1000 : 0);
  const flags = {
    ip: LOOPBACK,
    port,
    'ui-port': uiPort,
    'log-level': 'error',
  };
  const args = [
    ...Object.entries(flags).map(([name, value]) => `--${name}=${value}`),
    ...Object.values(ATTRIBUTE).map((name) => `--search-attribute=${name}=Keyword`),
    ...(database
      ? [`--db-filename=${database}`, '--sqlite-pragma=journal_mode=WAL', '--sqlite-pragma=synchronous=NORMAL']
      : []),
    ...SETTINGS.map((setting) => `--dynamic-config-value=${setting}`),
  ];
  const child = spawn(cli, ['server', 'start-dev', ...args], { stdio: ['ignore', 'pipe', 'pipe'] });
  let log = '';
  createInterface(child.stderr).on('line', (line) => {
    if (!CRASH.test(log)) log = CRASH.test(line) ? line : `${log}\n${line}`.slice(-500);
  });
  const exited = once(child, 'close').then(() => log.trim(), String);
  const stop = async () => {
    child.kill();
    const late = setTimeout(() => child.kill('SIGKILL'), 3000);
    await exited;
    clearTimeout(late);
  };

  try {
    const died = exited.then((why) => Promise.reject(new Error(`${cli} did not start a server: ${why}`)));
    died.catch(() => {});
    // It prints its addresses once the namespace and the search attributes exist.
    await Promise.race([once(child.stdout.resume(), 'data'), died]);
    while (!(await isListening(port))) await Promise.race([sleep(50), died]);
    await keepRunsLong(port);
  } catch (error) {
    await stop();
    throw error;
  }
  return { pid: child.pid, port, uiPort, exited, stop };
}

async function keepRunsLong(port: number): Promise<void> {
  const connection = await Connection.connect({ address: `${LOOPBACK}:${port}` });
  const { workflowService } = connection;
  const { config } = await workflowService.describeNamespace({ namespace: 'default' });
  if (Number(config?.workflowExecutionRetentionTtl?.seconds) < Number(RETENTION.seconds)) {
    await workflowService.updateNamespace({
      namespace: 'default',
      config: { workflowExecutionRetentionTtl: RETENTION },
    });
    await sleep(2 * NAMESPACE_REFRESH_MS);
  }
  await connection.close();
}

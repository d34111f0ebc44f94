// The Temporal servers that the chaos run can use. Each keeps its data in `dir` and has a namespace named default.
// Each gives its `address`, `crash`, which kills it and starts it again on its data, and `stop`.
import { execFileSync, spawnSync } from 'node:child_process';
import { randomInt } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { Connection } from '@temporalio/client';
import { msToTs } from '@temporalio/common';
import getPort, { portNumbers } from 'get-port';
import { startDevServer } from '../dist/esm/cli/embedded/dev-server.js';
import { findTemporalCli } from '../dist/esm/cli/embedded/find-cli.js';
import { freePort, LOOPBACK } from '../dist/esm/cli/embedded/ports.js';
import { startDaemon } from './daemon.mjs';
import { findPostgres, startPostgres } from './postgres.mjs';

export async function onSqlite(dir) {
  const [cli, port] = [await findTemporalCli(console.log), await freePort()];
  const start = () => startDevServer(cli, path.join(dir, 'temporal.db'), port);
  let server = await start();
  return {
    address: `${LOOPBACK}:${port}`,
    async crash() {
      process.kill(server.pid, 'SIGKILL');
      await server.exited;
      server = await start();
    },
    stop: () => server.stop(),
  };
}

const VERSION = 'v1.31.2';
const CACHE =
  process.env.TEMPORAL_BUILD_DIR || path.join(import.meta.dirname, '../node_modules/.cache/temporal-server');

/** The paths of Temporal's server and of its schema tool, which are built if the cache lacks them. */
function buildTemporal() {
  const folder = path.resolve(CACHE, VERSION);
  const programs = { server: path.join(folder, 'server'), sql: path.join(folder, 'sql') };
  if (Object.values(programs).every(fs.existsSync)) return programs;
  if (spawnSync('go', ['version']).error) {
    throw new Error("Go was not found, and Temporal's server is built with it. Install it, and put go on PATH.");
  }
  console.error(`Building Temporal ${VERSION} into ${folder}. This happens once, and takes several minutes.`);
  const packages = ['server', 'tools/sql'].map((name) => `go.temporal.io/server/cmd/${name}@${VERSION}`);
  const env = { ...process.env, GOBIN: folder, CGO_ENABLED: '0' };
  execFileSync('go', ['install', '-ldflags=-s -w', ...packages], { env, stdio: 'inherit' });
  return programs;
}

function setUpSchemas(sql, { user, password, port }) {
  const env = { SQL_PLUGIN: 'postgres12', SQL_HOST: LOOPBACK, SQL_PORT: port, SQL_USER: user, SQL_PASSWORD: password };
  for (const [database, schema] of Object.entries({ temporal: 'temporal', temporal_visibility: 'visibility' })) {
    const run = (...args) => execFileSync(sql, ['--database', database, ...args], { env, stdio: 'pipe' });
    run('create-database');
    run('setup-schema', '--version', '0.0');
    run('update-schema', '--schema-name', `postgresql/v12/${schema}`);
  }
}

/** With no file of its own, the server takes its configuration from these variables, as in Temporal's image. */
async function settingsFor(dir, { user, password, port }) {
  const env = {
    ...{ DB: 'postgres12', POSTGRES_SEEDS: LOOPBACK, DB_PORT: port, POSTGRES_USER: user, POSTGRES_PWD: password },
    ...{ BIND_ON_IP: LOOPBACK, TEMPORAL_BROADCAST_ADDRESS: LOOPBACK, LOG_LEVEL: 'error' },
    DYNAMIC_CONFIG_FILE_PATH: path.join(dir, 'dynamic-config.yaml'),
    // It would otherwise ask temporal.io for news of releases.
    TEMPORAL_VERSION_CHECK_DISABLED: '1',
  };
  fs.writeFileSync(env.DYNAMIC_CONFIG_FILE_PATH, '');
  const services = ['FRONTEND', 'HISTORY', 'MATCHING', 'WORKER'];
  for (const name of ['FRONTEND_HTTP', ...services.flatMap((each) => [`${each}_GRPC`, `${each}_MEMBERSHIP`])]) {
    // The schema stores a member's port as a SMALLINT.
    env[`${name}_PORT`] = await getPort({ host: LOOPBACK, port: portNumbers(randomInt(20_000, 32_000), 32_767) });
  }
  return env;
}

/** Registers the namespace with the retention that Temporal's CLI would give it, and says whether it can be used. */
async function isServing(address) {
  const connection = Connection.lazy({ address, interceptors: [] });
  const [service, namespace] = [connection.workflowService, 'default'];
  const ask = async () => {
    await service
      .describeNamespace({ namespace })
      .catch(() => service.registerNamespace({ namespace, workflowExecutionRetentionPeriod: msToTs('3 days') }));
    return service.countWorkflowExecutions({ namespace });
  };
  const isAnswered = await connection.withDeadline(Date.now() + 10_000, ask).then(Boolean, () => false);
  await connection.close();
  return isAnswered;
}

/** A released server with its stock settings, and no search attributes of ours. PostgreSQL outlives its crashes. */
export async function onPostgres(dir) {
  const [bin, programs] = [findPostgres(), buildTemporal()];
  const postgres = await startPostgres(bin, dir);
  try {
    setUpSchemas(programs.sql, postgres);
    const env = await settingsFor(dir, postgres);
    const address = `${LOOPBACK}:${env.FRONTEND_GRPC_PORT}`;
    const start = () => startDaemon(programs.server, ['--allow-no-auth', 'start'], { env }, () => isServing(address));
    let server = await start();
    return {
      address,
      async crash() {
        await server.stop('SIGKILL');
        server = await start();
      },
      stop: () => server.stop('SIGKILL').then(postgres.stop),
    };
  } catch (error) {
    await postgres.stop();
    throw error;
  }
}

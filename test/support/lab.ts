import fs from 'node:fs';
import path from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { DefaultLogger, makeTelemetryFilterString, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import { AgentClient } from 'loop-veto/client';
import { agentsPlugin, defineTools, scriptedModel } from 'loop-veto/worker';
import { test as base, inject } from 'vitest';
import { agentOf, unique, until } from './plain.js';
import { shop } from './shop.js';

export * from './plain.js';

export const shared = inject('shared');

/** Everything that this process's workers have logged. */
export const logs = [];
export const installRuntime = (telemetry = {}) =>
  Runtime.install({
    logger: new DefaultLogger('DEBUG', (entry) => logs.push(entry)),
    telemetryOptions: { logging: { filter: makeTelemetryFilterString({ core: 'ERROR' }), forward: {} }, ...telemetry },
  });

let connecting = null;
export function connection() {
  if (!Runtime._instance) installRuntime();
  connecting ??= NativeConnection.connect({ address: shared.address });
  return connecting;
}

let connectingClient = null;
/** As a user's program connects, so with gRPC's limit of 4 MB for a message. */
function clientConnection() {
  connectingClient ??= Connection.connect({ address: shared.address });
  return connectingClient;
}

const labCode = fs.readFileSync(path.join(shared.scratch, 'lab.js'), 'utf8');

export function bundleOf(...recipes) {
  const text = ({ name, hooks, extra, params }) =>
    `(${shop})(lv, { name: ${JSON.stringify(name)}, hooks: ${hooks}, extra: ${extra}, params: ${JSON.stringify(params)} })`;
  return { code: `globalThis.labAgents = (lv) => [${recipes.map(text)}];\n${labCode}` };
}

export class Lab {
  name = unique('shop');
  /** What really reached a tool. */
  ran = [];
  workers = new Set();
  /** The updates that the lab's client has sent. */
  updates = [];
  mostUpdatesAtOnce = 0;

  static async open({ namespace = 'default', dataConverter, env } = {}) {
    const native = env?.nativeConnection ?? (await connection());
    const lab = new Lab();
    let starting = 0;
    function startUpdate(input, next) {
      lab.updates.push({ workflowExecution: input.workflowExecution, updateId: input.options.updateId });
      lab.mostUpdatesAtOnce = Math.max(lab.mostUpdatesAtOnce, ++starting);
      return next(input).finally(() => starting--);
    }
    const interceptors = { workflow: [{ startUpdate }] };
    const options = { namespace, dataConverter, interceptors };
    const temporal = env?.client ?? new Client({ ...options, connection: await clientConnection() });
    return Object.assign(lab, {
      temporal,
      /** On the worker's connection, for eager starts and for the SDK's own reader, which cannot shorten a page. */
      native: env?.client ?? new Client({ ...options, connection: native }),
      client: new AgentClient(temporal),
      base: { connection: native, namespace, dataConverter },
    });
  }

  get quantities() {
    return this.ran.map((call) => call.quantity);
  }

  toolset({ tools = {}, onApprovalRequest, onApprovalClosed, onUnknown, reconcile, ...recipe }) {
    const agent = agentOf({ name: this.name, ...recipe });
    const recorded = (tool) => (args, context) => {
      this.ran.push({ tool, ...args, ...context });
      return tools[tool] ? tools[tool](args, context) : `did ${args.quantity}`;
    };
    return defineTools(agent, recorded, { onApprovalRequest, onApprovalClosed, onUnknown, reconcile });
  }

  /** Starts a worker, and returns the function that stops it. */
  async worker({ replies, model = scriptedModel(replies), maxConcurrentModelCalls, options, ...recipe }) {
    const worker = await Worker.create({
      ...this.base,
      // Two workers on one task queue cannot share a connection.
      ...(this.workers.size > 0 && { connection: await NativeConnection.connect({ address: shared.address }) }),
      taskQueue: this.name,
      workflowBundle: bundleOf({ name: this.name, ...recipe }),
      plugins: [agentsPlugin({ tools: [this.toolset(recipe)], model, maxConcurrentModelCalls })],
      maxHeartbeatThrottleInterval: '1s',
      stickyQueueScheduleToStartTimeout: '1s',
      ...options,
    });
    const running = worker.run();
    const stop = () => {
      if (worker.getState() === 'RUNNING') worker.shutdown();
      return running.then(() => this.workers.delete(stop));
    };
    this.workers.add(stop);
    return stop;
  }

  /** Stops every worker, and starts one with other code. */
  async deploy(setup) {
    await this.close();
    return this.worker(setup);
  }

  start(options) {
    return this.client.start(this.name, { prompt: 'Go.', ...options });
  }

  /** One run on a new worker. A `RunError` is returned as the result. */
  async run(setup, options) {
    await this.worker(setup);
    const { id, result } = await this.start(options);
    return { id, result: await result().catch((error) => error), trace: await this.client.trace(id) };
  }

  /** Waits for the nth event of a type. */
  async event(id, type, nth = 1) {
    let seen = 0;
    for await (const event of this.client.follow(id)) if (event.type === type && ++seen === nth) return event;
    throw new Error(`Run ${id} closed before ${type} number ${nth}`);
  }

  /** Call it before sending. It resolves once the server has the next `count` updates, though no worker takes them. */
  async arrivalOf(count) {
    const from = this.updates.length;
    await until(() => this.updates.length >= from + count);
    const { workflowService, options } = this.temporal;
    for (const updateRef of this.updates.slice(from, from + count)) {
      const request = { namespace: options.namespace, updateRef, waitPolicy: {} };
      await until(() => workflowService.pollWorkflowExecutionUpdate(request).catch(() => false));
    }
  }

  history(id) {
    return this.native.workflow.getHandle(id).fetchHistory();
  }

  close() {
    return Promise.all([...this.workers].map((stop) => stop()));
  }
}

export const labTest = (options) =>
  base.extend({
    // biome-ignore lint/correctness/noEmptyPattern: vitest reads a fixture's needs from this pattern.
    lab: async ({}, use) => {
      const lab = await Lab.open(options?.());
      await use(lab);
      await lab.close();
    },
  });

export const test = labTest();

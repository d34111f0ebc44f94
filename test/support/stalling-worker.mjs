// A worker process that decides to run a call and then never stores that decision, so that a test can kill it there.
// Usage: node stalling-worker.mjs <address> <agent name> <bundle file>
import { NativeConnection, Worker } from '@temporalio/worker';
import * as lv from 'loop-veto';
import { agentsPlugin, defineTools, scriptedModel } from 'loop-veto/worker';
import { z } from 'zod';

const [address, name, codePath] = process.argv.slice(2);
const input = z.object({ quantity: z.number() });
const agent = lv.defineAgent({ name, instructions: '', tools: { order: { description: '', input } } });
const tools = defineTools(agent, { order: () => console.log('ordered') });
const model = scriptedModel([{ calls: [{ tool: 'order', args: { quantity: 8 } }] }]);

function execute(call, next) {
  if (call.args[0]?.next?.step !== 'dispatch') return next(call);
  console.log('decided');
  return new Promise(() => {});
}

const worker = await Worker.create({
  connection: await NativeConnection.connect({ address }),
  taskQueue: name,
  workflowBundle: { codePath },
  plugins: [agentsPlugin({ tools: [tools], model })],
  interceptors: { activity: [() => ({ inbound: { execute } })] },
  stickyQueueScheduleToStartTimeout: '1s',
});
await worker.run();

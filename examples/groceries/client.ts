// With `npx loop-veto dev examples/groceries` running:  npx jiti examples/groceries/client.ts
import { Client, Connection } from '@temporalio/client';
import { loadClientConnectConfig } from '@temporalio/envconfig';
import { AgentClient } from 'loop-veto/client';
import agent from './agent.js';

const { connectionOptions, namespace } = loadClientConnectConfig();
const connection = await Connection.connect(connectionOptions);
const agents = new AgentClient(new Client({ connection, namespace }));

const run = await agents.start(agent, { prompt: 'Order 8 bottles of milk, then order 8 more.' });
const { ended, output, effects, vetoes } = await run.result();

console.log(`${run.id} ended ${ended}: ${output}`);
for (const { args } of effects) console.log(`ordered ${args.quantity} x ${args.item}`);
for (const { by, reason } of vetoes) console.log(`vetoed by ${by}: ${reason}`);
await connection.close();

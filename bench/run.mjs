// Usage: npm run bench [-- section...]
import os from 'node:os';

if (Number.parseInt(process.versions.node, 10) < 22) throw new Error('The peers need Node 22 or later.');
const rig = await import('./rig.mjs');
const { prebuild, latency, throughput, startup, history } = await import('./compare.mjs');
const { many, waiting } = await import('./growth.mjs');
const { ledger, refund } = await import('./guarded.mjs');
const { slow, stock, capped, inflight } = await import('./load.mjs');
const { actions, claims } = await import('./actions.mjs');
const { listing } = await import('./listing.mjs');
const { backtest } = await import('./backtest.mjs');

const SECTIONS = {
  ...{ latency, throughput, startup, history },
  ...{ slow, stock, inflight, capped, actions, listing },
  ...{ many, waiting },
  ...{ ledger, refund, claims },
  backtest,
};
const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(SECTIONS);

try {
  const unknown = chosen.find((name) => !SECTIONS[name]);
  if (unknown) throw new Error(`There is no section ${unknown}. They are: ${Object.keys(SECTIONS).join(', ')}.`);
  console.log(`${os.availableParallelism()} cores of ${os.cpus()[0].model}, Node ${process.versions.node}`);
  await prebuild();
  for (const name of chosen) {
    console.log(`\n## ${name}`);
    await rig.newServer();
    console.log(`(${name} took ${Math.round(await rig.seconds(SECTIONS[name]))} s)`);
  }
} finally {
  await rig.server.stop();
}
process.exit();

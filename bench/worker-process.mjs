// One contender's worker, alone in its process so that its CPU time and memory are its own.
const { contender, address, metrics, ...options } = JSON.parse(process.argv[2]);
const { sdk, worker } = await import(`./contenders/${contender}.mjs`);

sdk.Runtime.install({
  logger: new sdk.DefaultLogger('ERROR'),
  telemetryOptions: {
    logging: { filter: 'error' },
    ...(metrics && { metrics: { prometheus: { bindAddress: metrics } } }),
  },
});
const created = await worker({ ...options, connection: await sdk.NativeConnection.connect({ address }) });

process.on('disconnect', () => process.exit());
process.on('message', () => {
  const { userCPUTime, systemCPUTime, maxRSS } = process.resourceUsage();
  const cached = created.getStatus().numCachedWorkflows;
  process.send({
    cpuMs: (userCPUTime + systemCPUTime) / 1000,
    peakMb: maxRSS / 1024,
    mb: process.memoryUsage.rss() / 2 ** 20,
    cached,
  });
});
process.send('ready');
await created.run();
process.exit();

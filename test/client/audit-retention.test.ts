import { describe, expect } from 'vitest';
import { cliIn } from '../support/cli.js';
import { agentOf, scratchFolder, shared, test, until } from '../support/lab.js';
import { all } from '../support/long-runs.js';
import { labInOwnNamespace } from '../support/own-namespace.js';
import { order, turns } from '../support/shop.js';

const auditOf = (lab, since = '1h') => all(lab.client.audit({ since, agent: lab.name }));

describe.concurrent('the audit has a gap', () => {
  test('for a period beyond retention, which the command and a back-test also state', async () => {
    const lab = await labInOwnNamespace();
    await lab.run({ replies: turns(order(1)) });
    await lab.close();
    await until(async () => (await auditOf(lab)).length > 0);
    expect(await auditOf(lab)).toMatchObject([{ kind: 'call' }]);
    const gap = { kind: 'gap', status: 'missing', time: '2001-01-01T00:00:00.000Z' };
    const rows = await auditOf(lab, '2001-01-01');
    expect(rows).toMatchObject([{ ...gap, reason: expect.stringContaining('retention of') }, { kind: 'call' }]);

    const flags = ['--since', '2001-01-01', '--agent', lab.name, '--json', '--address', shared.address];
    const exported = await cliIn(scratchFolder())('audit', ...flags, '--namespace', lab.base.namespace);
    expect(exported).toMatchObject({ status: 3, stderr: expect.stringContaining('retention of') });
    expect(exported.json()).toMatchObject([gap, { kind: 'call' }]);

    const caveat = async (since) => (await lab.client.backtest(agentOf({ name: lab.name }), { since })).caveat;
    expect(await caveat('2d')).toContain('retention of 1 day');
    expect(await caveat('1h')).not.toContain('retention');
  });
});

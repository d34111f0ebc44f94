// The scenarios of the makers' suite that apply to a server whose tools give text. The others need resources, prompts,
// logging, progress, sampling, media, or forms of the suite's own. Releases of the suite after 0.1.13 need Node 22.
import path from 'node:path';
import { mcpHandler } from 'loop-veto/http';
import { ToolError } from 'loop-veto/worker';
import { expect } from 'vitest';
import { node, ROOT } from '../support/cli.js';
import { scratchFolder, test } from '../support/lab.js';
import { urlOf } from '../support/mcp-clients.js';

const SUITE = path.join(ROOT, 'node_modules/@modelcontextprotocol/conformance/dist/index.js');
const SCENARIOS = [
  'server-initialize',
  'ping',
  'tools-list',
  'tools-call-simple-text',
  'tools-call-error',
  'server-sse-multiple-streams',
  'dns-rebinding-protection',
];

function extra({ z }, agent) {
  const tool = { description: 'For the suite.', input: z.object({}) };
  return { ...agent, tools: { test_simple_text: tool, test_error_handling: tool } };
}
const tools = {
  test_simple_text: () => 'This is a simple text response for testing.',
  test_error_handling: () => Promise.reject(new ToolError('This tool intentionally returns an error for testing')),
};

test("mcpHandler passes the makers' conformance scenarios", async ({ lab }) => {
  await lab.worker({ replies: ['Unused.'], extra, tools });
  const { agent } = lab.toolset({ extra });
  const url = await urlOf(
    mcpHandler({ agents: lab.client, agent, authorize: () => ({ user: 'ada', session: 'one' }) }),
  );
  for (const scenario of SCENARIOS) {
    const { status, stdout } = await node([SUITE, 'server', '--url', url, '--scenario', scenario], {
      cwd: scratchFolder(),
    });
    expect.soft({ scenario, status, stdout }).toMatchObject({
      status: 0,
      stdout: expect.stringMatching(/Passed: [1-9]\d*\/\d+, 0 failed, 0 warnings/),
    });
  }
  expect(lab.ran.map(({ tool }) => tool)).toEqual(Object.keys(tools));
});

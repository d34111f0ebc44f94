// An MCP server on stdio that lists the tools in a JSON file, however flawed, two to a page. A call is echoed.
import fs from 'node:fs';
import readline from 'node:readline';

const tools = JSON.parse(fs.readFileSync(process.argv[2], 'utf8'));
const serverInfo = { name: 'listing', version: '1' };
const answers = {
  initialize: ({ protocolVersion }) => ({ protocolVersion, capabilities: { tools: {} }, serverInfo }),
  ping: () => ({}),
  'tools/list'({ cursor = 0 }) {
    const end = Number(cursor) + 2;
    return { tools: tools.slice(end - 2, end), ...(end < tools.length && { nextCursor: String(end) }) };
  },
  'tools/call': (call) => ({ content: [{ type: 'text', text: JSON.stringify([call.name, call.arguments]) }] }),
};
for await (const line of readline.createInterface(process.stdin)) {
  const { id, method, params = {} } = JSON.parse(line);
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, result: answers[method](params) }));
}

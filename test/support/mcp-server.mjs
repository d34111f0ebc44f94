// An MCP server whose tools fail in another way for each quantity.
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { z } from 'zod';

const server = new McpServer({ name: 'flaky', version: '1' });
for (const name of ['order', 'look']) {
  server.registerTool(name, { inputSchema: { quantity: z.number().positive() } }, ({ quantity }) => {
    if (quantity === 2) throw new Error('crashed halfway');
    if (quantity === 4) process.exit(1);
    return { isError: quantity === 3, content: [{ type: 'text', text: quantity === 3 ? 'sold out' : 'ok' }] };
  });
}
await server.connect(new StdioServerTransport());

// An MCP server on stdio that speaks only revision 2026-07-28.
import { McpServer } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { z } from 'zod';

let orders = 0;
serveStdio(
  () => {
    const server = new McpServer({ name: 'modern', version: '1' });
    server.registerTool(
      'order',
      { inputSchema: z.object({ quantity: z.number().positive() }) },
      (_args, { mcpReq }) => ({
        content: [{ type: 'text', text: `order ${++orders} for ${mcpReq._meta?.tenant}` }],
      }),
    );
    return server;
  },
  { legacy: 'reject' },
);

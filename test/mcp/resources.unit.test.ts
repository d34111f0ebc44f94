import { expect, test } from 'vitest';
import { onStdio, openTool } from '../support/mcp-calls.js';
import { modernServer } from '../support/mcp-http.js';

async function read(part, structuredContent) {
  const call = await openTool(onStdio('mcp-serial-server.mjs'), 'orders.create');
  return call({ reply: { result: { content: [part], structuredContent } } });
}
const embedded = (resource) => ({ type: 'resource', resource: { uri: 'files://stock', ...resource } });
const blob = (text, encoding) => Buffer.from(text, encoding).toString('base64');

test.for([
  ['text', 'text/csv', { text: 'écrous,40' }],
  ['base64', 'text/csv', { blob: blob('écrous,40') }],
  ['base64 with a byte order mark', 'text/csv', { blob: blob('\uFEFFécrous,40') }],
  ['base64 of a vague type', 'application/octet-stream', { blob: blob('écrous,40') }],
  ['base64 in Latin-1', 'text/csv; charset=ISO-8859-1', { blob: blob('écrous,40', 'latin1') }],
  ['base64 in UTF-16', 'text/csv;charset="utf-16le"', { blob: blob('écrous,40', 'utf16le') }],
])('a resource given as %s is read, under its address and type', async ([, mimeType, body]) => {
  expect(await read(embedded({ mimeType, ...body }))).toBe(
    `[resource {"uri":"files://stock","mimeType":${JSON.stringify(mimeType)}}]\nécrous,40`,
  );
});

test.for([
  ['image/png', blob('\x89PNG', 'latin1')],
  ['application/zip', blob('PK\x03\x04\0\0')],
  ['text/csv', blob('écrous,40', 'latin1')],
])('a resource of type %s that is not text is named, and left out', async ([mimeType, bytes]) => {
  expect(await read(embedded({ mimeType, blob: bytes }))).toBe(
    `[resource {"uri":"files://stock","mimeType":"${mimeType}"} left out: not readable as text]`,
  );
});

test('a link gives its name, description and type on one line', async () => {
  const link = { uri: 'files://7', name: 'stock.csv', description: 'Stock\nof May', mimeType: 'text/csv', size: 9 };
  expect(await read({ type: 'resource_link', ...link })).toBe(`[resource link ${JSON.stringify(link)}]`);
});

test('structured data that a resource repeats is given once', async () => {
  expect(await read(embedded({ blob: blob('{"bolts":40}') }), { bolts: 40 })).toBe(
    '[resource {"uri":"files://stock"}]\n{"bolts":40}',
  );
});

test('structured data need not be an object in revision 2026-07-28', async () => {
  const call = await openTool(
    await modernServer(() => ({ content: [{ type: 'text', text: 'Counted.' }], structuredContent: 0 })),
  );
  expect(await call({ quantity: 1 })).toBe('Counted.\n0');
});

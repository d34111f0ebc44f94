import { liveModel } from 'loop-veto/worker';
import { describe, expect } from 'vitest';
import { test } from '../support/lab.js';
import { asks, providerOf, says } from '../support/provider.js';

const answer = (args) => ({ tool: 'final_answer', args });

describe('a typed answer', () => {
  test('is offered to a provider as a tool that is not forced', async ({ lab }) => {
    const provider = await providerOf(asks(answer({ total: 3 })));
    const extra = ({ z }, shop) => ({ ...shop, output: z.object({ total: z.int() }) });
    const { result, trace } = await lab.run({ extra, model: liveModel({ ...provider, model: 'm' }) });
    expect([result.object, trace.output]).toEqual([{ total: 3 }, '{"total":3}']);
    const [{ body }] = provider.requests;
    expect([body.tools.at(-1).function.name, body.tool_choice, body.response_format]).toEqual([
      'final_answer',
      undefined,
      undefined,
    ]);
  });
});

describe('attachments', () => {
  const photo = { url: 'http://127.0.0.1:9/photo.png', mediaType: 'image/png' };

  test('pass the prompt hooks and reach the provider, with a prompt and with a follow-up', async ({ lab }) => {
    const provider = await providerOf(says('Seen.'));
    const hooks = (lv) => [{ name: 'files', prompt: ({ attachments }) => lv.note(attachments[0].mediaType) }];
    await lab.worker({ hooks, model: liveModel({ ...provider, model: 'm' }) });
    const { id } = await lab.start({ attachments: [photo], idle: '1h' });
    await lab.client.send(id, 'And this?', {
      attachments: [{ url: 'data:image/gif;base64,AAAA', mediaType: 'image/gif' }],
    });
    const sent = provider.requests[1].body.messages.filter(({ role }) => role === 'user');
    expect(sent.map(({ content }) => content.at(-1).image_url.url)).toEqual([photo.url, 'data:image/gif;base64,AAAA']);
    expect((await lab.client.trace(id)).prompts.map(({ hooks }) => hooks[0].note)).toEqual(['image/png', 'image/gif']);
  });

  test.for([
    [{ ...photo, url: 'file:///etc/passwd' }, /must be an http/],
    [{ ...photo, mediaType: 'png' }, /media type/],
    [
      { ...photo, url: `data:image/png;base64,${'A'.repeat(600_000)}` },
      /with its attachments is \d+ KB, over the limit/,
    ],
  ])('are refused before the run starts if one is bad (%#)', async ([attachment, why], { lab }) => {
    await expect(lab.start({ attachments: [attachment] })).rejects.toThrow(why);
  });
});

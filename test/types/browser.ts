// The browser entry does not import the AI SDK, so this is what keeps its types fitting that SDK's.
import { Chat, useChat } from '@ai-sdk/react';
import { linesOf, syncChat } from 'loop-veto/browser';

const sync = syncChat((init) => new Chat(init), { id: 'c', fetch });
export const Page = () => useChat({ chat: sync.chat }).messages.map((message) => linesOf(message));
sync.send({ text: 'Hi.', files: [] });
sync.send({ parts: [{ type: 'data-cart', data: 1 }] });
// @ts-expect-error A message is an object.
sync.send('Hi.');

import { Chat, useChat } from '@ai-sdk/react';
import { generateId, getToolName, isToolUIPart } from 'ai';
import { useEffect, useState } from 'react';
import { createRoot } from 'react-dom/client';

// The chat's id is in the address, so that a reload finds the chat again.
if (!location.hash) history.replaceState(null, '', `#${generateId()}`);
addEventListener('hashchange', () => location.reload());
const id = location.hash.slice(1);
const api = `/api/chat/${encodeURIComponent(id)}`;

const chat = new Chat({ id, onFinish: () => syncIn(0) });
const isBusy = () => chat.status === 'submitted' || chat.status === 'streaming';

let timer;
function syncIn(ms) {
  clearTimeout(timer);
  timer = setTimeout(() => sync().catch(() => syncIn(2000)), ms);
}

/** Makes the page equal to the run's history, and joins a reply that is under way. */
async function sync() {
  const { status, messages } = await (await fetch(`${api}/messages`)).json();
  if (isBusy()) return;
  chat.messages = messages;
  if (status === 'streaming') await chat.resumeStream();
  if (status === 'streaming' || status === 'waiting') syncIn(1000);
}

// The `stop` of `useChat` only closes the connection, and the agent would go on.
const stop = () => fetch(`${api}/stop`, { method: 'POST', headers: { 'content-type': 'application/json' } });

const STATES = {
  'input-available': 'running',
  'approval-requested': 'waiting for approval',
  'output-available': 'done',
  'output-denied': 'vetoed',
};

function Part({ part }) {
  if (part.type === 'text') return !part.providerMetadata?.loopVeto?.withdrawn && <p className="text">{part.text}</p>;
  if (part.type === 'data-veto') return <p className="veto">Vetoed by the rule {part.data.rule}</p>;
  if (!isToolUIPart(part)) return null;
  return (
    <p className={`call ${part.state}`}>
      <code>
        {getToolName(part)} {JSON.stringify(part.input)}
      </code>{' '}
      <b>{STATES[part.state] ?? part.errorText}</b>
    </p>
  );
}

function Page() {
  const { messages, status, error, sendMessage } = useChat({ chat });
  const [text, setText] = useState('');
  useEffect(() => syncIn(0), []);

  function send(event) {
    event.preventDefault();
    sendMessage({ text });
    setText('');
  }

  return (
    <>
      <div className="scroll">
        <main role="log" data-status={status}>
          {messages.map(({ id, role, parts }) => (
            <article key={id} className={role}>
              {parts.map((part, index) => (
                // biome-ignore lint/suspicious/noArrayIndexKey: a part has no id, and keeps no state.
                <Part key={index} part={part} />
              ))}
            </article>
          ))}
          {error && <p role="alert">{error.message}</p>}
        </main>
      </div>
      <form onSubmit={send}>
        <input
          aria-label="Message"
          placeholder="Please refund A-1001"
          value={text}
          onChange={(event) => setText(event.target.value)}
        />
        <button type="submit" disabled={isBusy() || !text.trim()}>
          Send
        </button>
        <button type="button" disabled={!isBusy()} onClick={stop}>
          Stop
        </button>
      </form>
    </>
  );
}

createRoot(document.getElementById('page')).render(<Page />);

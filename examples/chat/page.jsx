import { Chat, useChat } from '@ai-sdk/react';
import { generateId } from 'ai';
import { linesOf, syncChat } from 'loop-veto/browser';
import { useState, useSyncExternalStore } from 'react';
import { createRoot } from 'react-dom/client';

// The chat's id is in the address, so that a reload finds the chat again.
if (!location.hash) history.replaceState(null, '', `#${generateId()}`);
addEventListener('hashchange', () => location.reload());
const sync = syncChat((init) => new Chat(init), { id: location.hash.slice(1) });

const THINGS_TO_TRY = [
  ['Refund my kettle, A-1001', 'The rules allow it.'],
  ['Refund my espresso machine, A-1002', 'Over $100, so it waits for a person.'],
  ['Refund order B-2001', "It is somebody else's, so a rule vetoes it."],
];

const dollars = (cents) => (cents / 100).toLocaleString('en-US', { style: 'currency', currency: 'USD' });

// The input is what the model wrote, which for an invalid call can be anything.
function callWords(tool, input) {
  if (tool === 'look_up_order' && input?.orderId) return `Look up order ${input.orderId}`;
  if (tool === 'refund' && input?.cents) return `Refund ${dollars(input.cents)} of order ${input.orderId}`;
  if (tool === 'email_customer') return 'Send you an email';
}

function Greeting() {
  return (
    <section className="greeting">
      <h2>Hello! I can refund your orders.</h2>
      <div>Each thing I do is checked by rules first. Try one of these:</div>
      {THINGS_TO_TRY.map(([text, hint]) => (
        <button key={text} type="button" onClick={() => sync.send({ text })}>
          {text}
          <small>{hint}</small>
        </button>
      ))}
    </section>
  );
}

function Message({ message }) {
  return (
    <article className={message.role}>
      {linesOf(message, callWords).map(({ kind, text, state = '' }, index) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: a line has no id, and keeps no state.
        <p key={index} className={`${kind} ${state}`}>
          {text}
        </p>
      ))}
    </article>
  );
}

function Box({ status }) {
  const [text, setText] = useState('');
  const isClosed = status === 'closed';

  function send(event) {
    event.preventDefault();
    if (sync.send({ text })) setText('');
  }

  return (
    <form onSubmit={send}>
      <input
        aria-label="Message"
        placeholder={isClosed ? '' : 'Write a message'}
        disabled={isClosed}
        value={text}
        onChange={(event) => setText(event.target.value)}
      />
      {/* Two buttons, so that a double click on Send does not press Stop. */}
      {status === 'replying' && (
        <button type="button" onClick={sync.stop}>
          Stop
        </button>
      )}
      <button type="submit" disabled={status === 'replying' || isClosed || !text.trim()}>
        Send
      </button>
    </form>
  );
}

const NOTICES = {
  loading: 'Loading…',
  replying: 'Replying…',
  waiting: 'You are the approver too: the terminal that runs this example says how to answer.',
  closed: (
    <>
      This chat is closed. <a href="/">Begin a new one.</a>
    </>
  ),
};

function Page() {
  const { messages } = useChat({ chat: sync.chat });
  const { status, error, canRetry } = useSyncExternalStore(sync.subscribe, sync.getState);
  return (
    <>
      <div className="scroll">
        <main role="log" data-status={status}>
          {status === 'ready' && messages.length === 0 && <Greeting />}
          {messages.map((message) => (
            <Message key={message.id} message={message} />
          ))}
          {canRetry && (
            <button type="button" className="retry" onClick={sync.retry}>
              Try again
            </button>
          )}
          {error ? <div role="alert">{error}</div> : <div role="status">{NOTICES[status]}</div>}
        </main>
      </div>
      <Box status={status} />
    </>
  );
}

createRoot(document.getElementById('page')).render(<Page />);

import { Chat, useChat } from '@ai-sdk/react';
import { generateId } from 'ai';
import { linesOf, syncChat } from 'loop-veto/browser';
import { Fragment, useState, useSyncExternalStore } from 'react';
import { createRoot } from 'react-dom/client';

// The chat's id is in the address, so that a reload finds the chat again.
if (!location.hash) history.replaceState(null, '', `#${generateId()}`);
addEventListener('hashchange', () => location.reload());
const sync = syncChat((init) => new Chat(init), { id: location.hash.slice(1) });

const THINGS_TO_TRY = [
  ['Refund my kettle, A-1001', 'The rules allow it.'],
  ['Refund my espresso machine, A-1002', 'Over $100, so it waits for a person.'],
  ['Refund A-1004 and A-1005', 'You confirm both bank transfers. The larger also needs two people in finance.'],
  ['Refund order B-2001', "It is somebody else's, so a rule vetoes it."],
];

const dollars = (cents) => (cents / 100).toLocaleString('en-US', { style: 'currency', currency: 'USD' });

// The input is what the model wrote, which for an invalid call can be anything.
function callWords(tool, input) {
  if (tool === 'look_up_order' && input?.orderId) return `Look up order ${input.orderId}`;
  if (tool === 'refund' && input?.cents) return `Refund ${dollars(input.cents)} of order ${input.orderId}`;
  if (tool === 'refund_to_bank' && input?.cents)
    return `Send ${dollars(input.cents)} of order ${input.orderId} to your bank`;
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

function Request({ request: { id, from, reason }, text, answer }) {
  return (
    <fieldset aria-label={text} disabled={!answer}>
      {reason && <small>{reason}</small>}
      {from === 'user' && (
        <button type="button" className="yes" onClick={() => answer({ id, approved: true })}>
          Confirm
        </button>
      )}
      <button type="button" onClick={() => answer({ id, approved: false })}>
        {from === 'user' ? 'Cancel' : 'Withdraw'}
      </button>
    </fieldset>
  );
}

function Message({ message, answer }) {
  return (
    <article className={message.role}>
      {linesOf(message, callWords).map(({ kind, text, state = '', request }, index) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: a line has no id, and keeps no state.
        <Fragment key={index}>
          <p className={`${kind} ${state}`}>{text}</p>
          {request && <Request key={request.id} request={request} text={text} answer={answer} />}
        </Fragment>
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
  waiting: 'You can go on writing. To play the staff too, see the terminal that runs this example.',
  closed: (
    <>
      This chat is closed. <a href="/">Begin a new one.</a>
    </>
  ),
};

function Page() {
  const { messages, addToolApprovalResponse } = useChat({ chat: sync.chat });
  const { status, error, canRetry } = useSyncExternalStore(sync.subscribe, sync.getState);
  const [isResting, setResting] = useState(false);

  // An answer can bring another button under the pointer, so all of them rest for a moment.
  function answer(response) {
    setResting(true);
    setTimeout(setResting, 1500, false);
    addToolApprovalResponse(response);
  }

  return (
    <>
      <div className="scroll">
        <main role="log" data-status={status}>
          {status === 'ready' && messages.length === 0 && <Greeting />}
          {messages.map((message) => (
            <Message key={message.id} message={message} answer={isResting ? undefined : answer} />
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

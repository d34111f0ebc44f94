// What a fact about a call changes beside that call: the ledgers' debts, the transcript and the scopes.

import type { CallFact } from '../calls/advance.js';
import { advance } from '../calls/advance.js';
import type { CallRecord } from '../calls/call.js';
import { isSettled } from '../calls/call.js';
import { givenBack, isDoneBy } from '../calls/give-back.js';
import * as notices from '../notices.js';
import { beginScope, endScope, isConversation } from '../scopes/scope.js';
import { argsForModel } from '../transcript/known-args.js';
import { Transcript } from '../transcript/transcript.js';
import { sectionStart, withoutResults } from './fold-messages.js';
import type { RunRecord } from './record.js';
import { callAt, revised, withCall, withTranscript } from './record.js';

const without = (positions: readonly number[], position: number) => positions.filter((each) => each !== position);

export function withCallFact(past: RunRecord, fact: CallFact): RunRecord {
  const before = callAt(past, fact.call);
  const call = advance(before, fact);
  const giveBacks = [...past.giveBacks.filter((step) => !isDoneBy(fact, step)), ...givenBack(before, call)];
  const record = withScopes(revised(past, { calls: past.calls.with(call.position, call), giveBacks }), call, fact);
  const isOlder = 'older' in fact;
  const told = (text: string) =>
    tell(record, call, text, isOlder, 'trial' in before && before.trial.stage === 'promised');
  if ((fact.type === 'deferred' || fact.type === 'promised') && fact.answer)
    return told(fact.answer + (call.postscript ?? ''));
  if (isSettled(call) && !isSettled(before)) return told(call.told);
  if (fact.type !== 'resolved' || before.phase !== 'unknown') return record;
  // A write that did happen stays among these, since a model that was left in doubt is apt to make it again.
  const resolved = fact.happened ? record : revised(record, { later: without(record.later, call.position) });
  const notice = notices.resolved(call.tool, argsForModel(call), !!fact.happened);
  // The main agent knows of its sub-agents' unknown writes, and they are gone by now or will be.
  return isOlder ? resolved : revised(resolved, { transcript: record.transcript.notify(notice) });
}

/** Gives the model its answer to a call: as the call's result, or in a notice if it has had one. */
function tell(past: RunRecord, call: CallRecord, text: string, isOlder: boolean, hadBegun: boolean): RunRecord {
  const { position, tool } = call;
  const others = without(past.later, position);
  const record = revised(past, {
    inHand: without(past.inHand, position),
    later: call.phase === 'over' ? others : [...others, position],
  });
  if (!past.later.includes(position)) return withTranscript(record, (transcript) => transcript.answer(position, text));
  const notice = notices.decided(
    tool,
    argsForModel(isOlder ? { known: call.args, args: call.args } : call),
    text,
    hadBegun,
  );
  const told = revised(record, { transcript: record.transcript.notify(notice) });
  return call.phase === 'over' ? withCall(told, { ...call, notice }) : told;
}

function withScopes(record: RunRecord, { position }: CallRecord, fact: CallFact): RunRecord {
  const { exchange } = record;
  switch (fact.type) {
    case 'asked':
      return revised(record, { questions: fact.question.number });
    case 'deferred':
      return revised(record, {
        exchange: endScope(exchange, { ended: 'waiting', reason: 'a call is waiting for approval' }),
      });
    case 'endorsed':
      return revised(record, { endorsements: record.endorsements + 1 });
    case 'answered':
    case 'completed':
    case 'overdue': {
      if (record.inHand.includes(position)) return record;
      // A deferred call is taken in hand again. If its conversation was idle, the model gets to tell of it.
      const begins = exchange.outcome && isConversation(record) && !record.run.outcome;
      return revised(record, {
        inHand: [position],
        exchange: begins ? { number: exchange.number, ...beginScope(record) } : exchange,
      });
    }
    case 'concluded': {
      const text = JSON.stringify(fact.object);
      const conversation = [...record.conversation, { role: 'assistant', text } as const];
      return revised(record, {
        conversation,
        exchange: endScope(exchange, { ended: 'answered', text, object: fact.object }),
      });
    }
    case 'delegated': {
      const { instructions, tools, model, maxTurns } = fact;
      const revisions = record.revisions + 1;
      const transcript = Transcript.begin(instructions, revisions).hear(
        { role: 'user', text: fact.task },
        sectionStart(record),
      );
      return revised(record, {
        revisions,
        task: { ...beginScope(record), call: position, tools, model, maxTurns, transcript },
      });
    }
    case 'handedBack': {
      const summarised = new Set(fact.summarised);
      return revised(record, { task: null, calls: withoutResults(record, (call) => summarised.has(call.position)) });
    }
    default:
      return record;
  }
}

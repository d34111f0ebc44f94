// What people have lately sent through this process. Temporal stores an answer only once a worker takes it, so until
// then nothing else knows of it. Whether an answer counts is never decided here.
import { LRUCache } from 'lru-cache';

export interface Sent {
  view: 'approvals' | 'unknowns';
  /** The request's or the write's. */
  id: string;
  title: string;
  by: string;
  form: URLSearchParams;
  at: number;
  state: 'pending' | 'taken' | { error: unknown };
  /** Resolves once `state` is no longer `pending`. */
  settled: Promise<void>;
}

type Sender = { name: string; agents: { tenant: string | null | undefined } };

const RECENT = 5;
const DAY_MS = 86_400_000;

/** Two tenants may each have a person of one name. */
const senderKey = ({ name, agents: { tenant } }: Sender) => JSON.stringify({ tenant, name: name.toLowerCase() });

export class SentAnswers {
  private readonly all = new LRUCache<string, Sent>({
    max: 5000,
    maxSize: 32 * 1024 * 1024,
    sizeCalculation: ({ form }) => String(form).length + 1,
    ttl: DAY_MS,
  });

  send(sender: Sender, about: Pick<Sent, 'view' | 'id' | 'title' | 'form'>, sending: Promise<void>): Sent {
    const settle = (state: Sent['state']) => void Object.assign(sent, { state });
    const settled = sending.then(
      () => settle('taken'),
      (error: unknown) => settle({ error }),
    );
    const sent: Sent = { ...about, by: sender.name, at: Date.now(), state: 'pending', settled };
    this.all.set(senderKey(sender) + about.id, sent);
    return sent;
  }

  last(sender: Sender, id: string): Sent | undefined {
    return this.all.peek(senderKey(sender) + id);
  }

  /** Newest first. An answer that is pending stays, however many have followed it. */
  recent(sender: Sender, view: Sent['view']): Sent[] {
    const prefix = senderKey(sender);
    return [...this.all.entries()]
      .flatMap(([key, sent]) => (key.startsWith(prefix) && sent.view === view ? [sent] : []))
      .filter(({ state }, place) => place < RECENT || state === 'pending');
  }

  /** Everybody's, so ask only about what the person has been allowed to read. */
  pending(): Sent[] {
    return [...this.all.values()].filter(({ state }) => state === 'pending');
  }
}

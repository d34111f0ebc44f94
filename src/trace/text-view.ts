import colors from 'picocolors';
import { same } from '../basics/json.js';
import type { HookRecord } from '../format/facts.js';
import { requestBody } from './request-body.js';
import { oneLine } from './terminal.js';
import type { CallTrace, Trace, TurnTrace } from './types.js';
import { buildsOf, callEvents, joined, modelFacts, runFacts, time, tokens, turnGist, verdictOf } from './wording.js';

export interface TextOptions {
  /** Adds the declared tools, headers and bodies, and cuts no text short. */
  full?: boolean | undefined;
  color?: boolean | undefined;
}

type Node = { line: string; children?: Node[] };

/** A trace as a tree for a terminal. */
export function traceToText(trace: Trace, { full = false, color = false }: TextOptions = {}): string {
  const { bold, dim, green, red, yellow } = colors.createColors(color);
  const show = (text: string) => oneLine(text, full ? Infinity : 200);
  const labelled = (label: string, text: string): Node => ({ line: `${dim(label)} ${show(text)}` });
  const tint = (state: string) =>
    (['done', 'no_tool_calls'].includes(state) ? green : state === 'vetoed' ? red : yellow)(state);

  function hookNode(hook: HookRecord): Node {
    const { verdict, text } = verdictOf(hook);
    const line = `${hook.when} ${show(hook.by)}: ${verdict}${text && ` ${oneLine(text, Infinity)}`}`;
    return { line: verdict === 'veto' ? red(line) : line };
  }

  function callNode(call: CallTrace): Node {
    const hooks = (when: string) => call.hooks.filter((hook) => hook.when === when).map(hookNode);
    return {
      line: joined(
        `${bold(show(call.tool))} ${show(JSON.stringify(call.args))}`,
        tint(call.status),
        time(call.durationMs),
      ),
      children: [
        ...(same(call.asked, call.args) ? [] : [labelled('asked for', JSON.stringify(call.asked))]),
        ...hooks('pre'),
        ...callEvents(call).map(([label, text]) => labelled(label, text)),
        ...hooks('post'),
        ...(call.result === null ? [] : [labelled('result', call.result)]),
        ...(call.decisions.length > 0 ? [labelled('builds', buildsOf(call))] : []),
      ],
    };
  }

  function modelNode({ turn, model }: TurnTrace): Node {
    const { wire, lastFailure, reply } = model;
    const children: Node[] = [];
    if (lastFailure) children.push(labelled('last failure', lastFailure));
    if (wire) {
      children.push(labelled(wire.request.method, `${wire.request.url} -> ${wire.response.status}`));
      children.push(labelled('defaulted', wire.defaulted.join(', ') || 'nothing'));
    }
    if (wire && full) {
      children.push(labelled('request headers', JSON.stringify(wire.request.headers)));
      children.push(labelled('request body', requestBody(trace, turn)));
      children.push(labelled('response headers', JSON.stringify(wire.response.headers)));
      children.push(labelled('response body', wire.response.body));
    }
    if (reply?.content && reply.tool_calls) children.push(labelled('text', reply.content));
    return { line: modelFacts(model), children };
  }

  const turnNodes = (turn: TurnTrace): Node[] => [
    ...(turn.said === null ? [] : [labelled('user', turn.said)]),
    {
      line: joined(bold(`turn ${turn.turn}`), time(turn.durationMs), tokens(turn.usage), show(turnGist(turn))),
      children: [modelNode(turn), ...turn.hooks.map(hookNode), ...turn.calls.map(callNode)],
    },
  ];

  const reason = trace.reason && `: ${oneLine(trace.reason, Infinity)}`;
  return draw({
    line: joined(bold(`run ${show(trace.id)}`), show(runFacts(trace))),
    children: [
      ...(trace.messages[0] ? [labelled('system', trace.messages[0].content ?? '')] : []),
      ...(full ? trace.tools.map((tool) => labelled('tool', JSON.stringify(tool.function))) : []),
      ...trace.turns.flatMap(turnNodes),
      { line: `${trace.ended === 'open' ? 'still' : 'ended'} ${tint(trace.ended)}${reason ?? ''}` },
    ],
  }).join('\n');
}

const draw = ({ line, children = [] }: Node): string[] => [
  line,
  ...children.flatMap((child, index) => {
    const [branch, indent] = index === children.length - 1 ? ['└─ ', '   '] : ['├─ ', '│  '];
    return draw(child).map((text, row) => (row === 0 ? branch : indent) + text);
  }),
];

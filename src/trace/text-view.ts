import colors from 'picocolors';
import { asText, same } from '../basics/json.js';
import { checkOptions } from '../basics/options.js';
import type { HookRecord } from '../format/facts.js';
import { type CallStep, callSteps } from './call-steps.js';
import { checkTrace } from './check-trace.js';
import { type CallPart, outlineOf, type Part } from './outline.js';
import { BUILT_BY_PROVIDER, bodyOf } from './request-body.js';
import { oneLine } from './terminal.js';
import type { CallTrace, LookupTrace, Messages, PromptTrace, Trace, TurnTrace } from './types.js';
import {
  buildsOf,
  isVetoed,
  joined,
  lookupFacts,
  missingText,
  modelFacts,
  runFacts,
  summaryFacts,
  time,
  tokens,
  turnGist,
  verdictOf,
} from './wording.js';

export interface TextOptions {
  /** Adds the declared tools, headers and bodies, and cuts no text short. */
  full?: boolean | undefined;
  color?: boolean | undefined;
}

type Node = { line: string; children?: Node[] };

/** A trace as a tree for a terminal. */
export function traceToText(trace: Trace, options: TextOptions = {}): string {
  checkOptions('traceToText', options, ['full', 'color']);
  checkTrace('traceToText', trace);
  const { full = false, color = false } = options;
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

  function lookupNode(lookup: LookupTrace): Node {
    const { request, finding } = lookup;
    const children = [
      request.kind === 'read' ? labelled('args', JSON.stringify(request.args)) : labelled('question', request.prompt),
    ];
    if (finding?.outcome === 'found') children.push(labelled('found', asText(finding.value)));
    if (finding?.outcome === 'failed') children.push(labelled('error', finding.error));
    return { ...labelled('look-up', lookupFacts(lookup)), children };
  }

  /** What was looked up at one hook point, and then what the hooks said. */
  function judgement({ lookups, hooks }: Pick<CallTrace, 'lookups' | 'hooks'>, when: string): Node[] {
    const isHere = (item: { when: string }) => item.when === when;
    return [...lookups.filter(isHere).map(lookupNode), ...hooks.filter(isHere).map(hookNode)];
  }

  const promptNodes = (prompt: PromptTrace): Node[] => [
    ...(full || isVetoed(prompt) ? [labelled('user wrote', prompt.text)] : []),
    ...judgement(prompt, 'prompt'),
  ];

  function stepNode(step: CallStep): Node {
    if ('hook' in step) return hookNode(step.hook);
    if ('heading' in step) return { line: bold(`${step.heading}:`) };
    if ('lookup' in step) return lookupNode(step.lookup);
    return step.refused ? { line: red(`${step.label} ${show(step.text)}`) } : labelled(step.label, step.text);
  }

  function callNode(part: CallPart): Node {
    const { call } = part;
    return {
      line: joined(
        `${'parts' in part ? 'sub-agent ' : ''}${bold(show(call.tool))} ${show(JSON.stringify(call.args))}`,
        tint(call.status),
        time(call.durationMs),
      ),
      children: [
        ...(same(call.asked, call.args) ? [] : [labelled('asked for', JSON.stringify(call.asked))]),
        ...callSteps(call).map(stepNode),
        ...('parts' in part ? [...systemNodes(part.call), ...part.parts.flatMap(partNodes)] : []),
        ...(call.result === null ? [] : [labelled('result', call.result)]),
        ...(call.decisions.length > 0 ? [labelled('builds', buildsOf(call))] : []),
      ],
    };
  }

  function modelNode(turn: TurnTrace): Node {
    const { model } = turn;
    const { wire, lastFailure, reply } = model;
    const children: Node[] = [];
    if (lastFailure) children.push(labelled('last failure', lastFailure));
    for (const passed of model.passedOver) children.push(labelled('passed over', `${passed.model}: ${passed.reason}`));
    if (wire?.request.notice) children.push(labelled('also sent', wire.request.notice));
    if (wire) {
      children.push(labelled(wire.request.method, `${wire.request.url} -> ${wire.response.status}`));
      children.push(labelled('defaulted', wire.defaulted.join(', ') || 'nothing'));
    }
    if (wire && full) {
      children.push(labelled('request headers', JSON.stringify(wire.request.headers)));
      children.push(labelled('request body', wire.request.api === 'ai-sdk' ? BUILT_BY_PROVIDER : bodyOf(trace, turn)));
      children.push(labelled('response headers', JSON.stringify(wire.response.headers)));
      children.push(labelled('response body', wire.response.body));
    }
    if (reply?.content && reply.tool_calls) children.push(labelled('text', reply.content));
    return { line: show(modelFacts(model)), children };
  }

  const systemNodes = ({ messages: [first] }: Messages) => (first ? [labelled('system', first.content ?? '')] : []);

  function partNodes(part: Part): Node[] {
    if ('prompt' in part) return promptNodes(part.prompt);
    if ('said' in part) return [labelled('user', part.said)];
    if ('summary' in part) {
      const { text, error } = part.summary;
      const children = text === null ? (error === null ? [] : [labelled('error', error)]) : [labelled('text', text)];
      return [{ line: joined(bold('summary'), show(summaryFacts(part.summary))), children }];
    }
    const { turn, calls } = part;
    const line = joined(bold(`turn ${turn.turn}`), time(turn.durationMs), tokens(turn.usage), show(turnGist(part)));
    const asked = turn.missing ? [] : [modelNode(turn)];
    return [{ line, children: [...asked, ...judgement(turn, 'reply'), ...calls.map(callNode)] }];
  }

  const missing = missingText(trace);
  const reason = trace.reason && `: ${oneLine(trace.reason, Infinity)}`;
  return draw({
    line: joined(bold(`run ${show(trace.id)}`), show(runFacts(trace))),
    children: [
      ...(missing ? [{ line: yellow(missing) }] : []),
      ...systemNodes(trace),
      ...(full ? trace.tools.map((tool) => labelled('tool', JSON.stringify(tool.function))) : []),
      ...outlineOf(trace).flatMap(partNodes),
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

/** The colours and type that the trace page and the console share. */
export const BASE_STYLE = `
:root { color-scheme: light dark; --page: #f5f6f8; --card: #fff; --ink: #1b2030; --soft: #5d6678; --line: #e1e4ea;
  --good: #13753f; --bad: #c2222d; --warn: #855400; --cool: #3a53c5 }
@media (prefers-color-scheme: dark) { :root { --page: #0f1218; --card: #181c25; --ink: #e4e7ee; --soft: #98a1b3;
  --line: #2b3140; --good: #5bcf8b; --bad: #ff8088; --warn: #e7b552; --cool: #8ea2ff } }
* { box-sizing: border-box }
body { margin: 0 auto; padding: 28px 20px; max-width: 1120px; background: var(--page); color: var(--ink);
  font: 14px/1.5 Inter, system-ui, sans-serif }
h1 { margin: 0 0 4px; font-size: 21px; overflow-wrap: anywhere }
a { color: var(--cool) }
:focus-visible { outline: 2px solid var(--cool); outline-offset: 2px }
pre, code { font-family: ui-monospace, Menlo, "DejaVu Sans Mono", monospace; font-size: 12.5px }
pre { margin: 0; white-space: pre-wrap; overflow-wrap: anywhere; max-height: 28em; overflow-y: auto; unicode-bidi: isolate }
.badge { padding: 0 8px; border-radius: 10px; font-size: 12px; font-weight: 600; color: var(--tint, var(--warn));
  background: color-mix(in srgb, var(--tint, var(--warn)) 13%, transparent) }
@media (max-width: 640px) { body { padding: 16px 8px } }
`;

export const STYLE = `${BASE_STYLE}
header { display: flex; flex-wrap: wrap; gap: 12px; justify-content: space-between; align-items: end; margin-bottom: 18px }
h2, h3, h4 { margin: 0; font-size: 14px; overflow-wrap: anywhere; max-width: calc(100% - 20px) }
h2 { font-size: 16px }
h4 { font: 700 12.5px ui-monospace, Menlo, "DejaVu Sans Mono", monospace }
.total { margin: 0; color: var(--soft) }
fieldset { display: flex; flex-wrap: wrap; min-width: 0; margin: 0; padding: 3px; border: 1px solid var(--line); border-radius: 8px; background: var(--card) }
label { position: relative; padding: 3px 14px; border-radius: 6px; cursor: pointer }
label input { position: absolute; inset: 0; width: 100%; height: 100%; margin: 0; opacity: 0; cursor: pointer }
label:has(:checked) { background: var(--ink); color: var(--card) }
label:has(:focus-visible) { outline: 2px solid var(--cool) }
body:has([value=live]:checked) .run:not([data-kind=live]),
body:has([value=custom]:checked) .run:not([data-kind=custom]),
body:has([value=scripted]:checked) .run:not([data-kind=scripted]) { display: none }
summary { display: flex; flex-wrap: wrap; align-items: center; gap: 2px 10px; padding: 5px 0; cursor: pointer; list-style: none }
summary::-webkit-details-marker { display: none }
summary::before { content: ""; flex: none; border: 4px solid transparent; border-left: 6px solid var(--soft); border-right: 0 }
[open] > summary::before { transform: rotate(90deg) }
details > :not(summary) { margin-left: 16px }
.run { margin-bottom: 16px; padding: 10px 18px; background: var(--card); border: 1px solid var(--line); border-radius: 10px }
.turn, .group { border-top: 1px solid var(--line) }
.task[open] { padding-left: 10px; margin-bottom: 8px; border-left: 3px solid color-mix(in srgb, var(--cool) 40%, transparent) }
.compacted h3 { color: var(--cool) }
.turn + .row { border-top: 1px solid var(--line); padding-top: 8px }
.gist { flex: 1; min-width: 0; color: var(--soft); white-space: nowrap; overflow: hidden; text-overflow: ellipsis }
.more > summary { flex-wrap: nowrap; color: var(--soft); overflow-wrap: anywhere }
.row { display: grid; grid-template-columns: 96px minmax(0, 1fr) auto; gap: 10px; align-items: baseline; padding: 3px 0 }
.row b { color: var(--soft); font-weight: 500; font-size: 12.5px; overflow-wrap: anywhere }
.hook em { font-style: normal; font-weight: 700 }
.hook.veto { margin-left: 5px; padding: 6px 8px; border-left: 3px solid; border-radius: 0 6px 6px 0;
  color: var(--bad); background: color-mix(in srgb, var(--bad) 10%, transparent) }
.hook.veto b { color: inherit }
.row:is(.approval, .hold, .replace) { margin-left: 5px; padding-left: 8px; border-left: 3px solid var(--cool) }
.row.refused { border-color: var(--bad); color: var(--bad) }
.row.refused b { color: inherit; font-weight: 700 }
.divider { display: flex; align-items: center; gap: 10px; margin-block: 8px 2px; font-size: 12.5px; font-weight: 600 }
.divider::after { content: ""; flex: 1; border-top: 1px solid var(--line) }
.reveal { padding: 0 8px; border: 1px solid; border-radius: 6px; color: var(--cool); font-size: 12.5px; font-weight: 600 }
summary:hover > .reveal, [open] > summary > .reveal { background: color-mix(in srgb, var(--cool) 13%, transparent) }
.row:target { outline: 2px solid var(--bad); scroll-margin-top: 30vh }
.jumps { margin: 0 0 8px; padding-left: 24px; overflow-wrap: anywhere; max-height: 14em; overflow-y: auto }
.jumps li { padding: 2px 0; margin-left: 12px }
.badge:is(.approval, .hold, .masked, .sub-agent) { --tint: var(--cool) }
:is(.badge, .bar i):is(.done, .no_tool_calls) { --tint: var(--good) }
:is(.badge, .bar i):is(.veto, .vetoed, .withheld, .refused) { --tint: var(--bad) }
.bar i.thinking { --tint: var(--cool) }
.bar i.whole { --tint: var(--soft) }
.time { color: var(--soft); font-size: 12px; font-variant-numeric: tabular-nums }
.bar { position: relative; flex: none; width: min(200px, 20vw); height: 6px; border-radius: 3px; background: var(--line) }
.bar i { position: absolute; height: 100%; min-width: 3px; border-radius: 3px; background: var(--tint, var(--warn)) }
@media (max-width: 640px) {
  .run { padding: 8px 10px }
  details > :not(summary) { margin-left: 6px }
  .bar { display: none }
  summary > .time { margin-left: auto }
  .gist { order: 1; flex-basis: 100%; padding-left: 16px }
  :is(.run, .model) > summary > .gist { white-space: normal; overflow-wrap: anywhere }
  .model > summary > .time { display: none }
  .row { grid-template-columns: minmax(0, 1fr) auto; gap: 0 10px }
  .row pre { order: 1; grid-column: 1 / -1 }
}
`;

/** Fills a turn's context or request body when it is first unfolded. It sets text, and never markup. */
export const SCRIPT = `
let runs;
function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}
function messageRow({ role, content, tool_calls = [] }) {
  const calls = tool_calls.map((call) => call.function.name + '(' + call.function.arguments + ')');
  const row = element('div', element('b', role), element('pre', [content, ...calls].filter(Boolean).join('\\n')));
  row.className = 'row';
  return row;
}
document.addEventListener('toggle', ({ target }) => {
  if (target.open && target.matches('.model')) target.querySelector('[data-context]').open = true;
  const { context, params, task } = target.dataset;
  if (!context || target.children.length > 1) return;
  runs ??= JSON.parse(document.getElementById('data').textContent);
  const run = runs[target.closest('.run').dataset.run];
  const own = run.tasks[task];
  const tools = run.tools.filter((tool) => !own || own.tools.includes(tool.function.name));
  const messages = JSON.parse(context).flatMap(([from, to]) => (own ?? run).messages.slice(from, to));
  if (!params) return target.append(...messages.map(messageRow));
  const body = { messages, ...JSON.parse(params), ...(tools.length > 0 && { tools }) };
  target.append(element('pre', JSON.stringify(body, null, 2)));
}, true);
`;

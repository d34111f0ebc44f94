import { BASE_STYLE } from '../../trace/html-assets.js';

export const STYLE = `${BASE_STYLE}
body { max-width: 1000px; font-size: 15px; overflow-wrap: anywhere }
h1 { margin-bottom: 10px }
h2 { margin: 0 0 4px; font-size: 13px; color: var(--soft) }
p { margin: 0 0 10px }
header, nav, .line, .answers { display: flex; flex-wrap: wrap; gap: 8px 16px; align-items: center }
header, .line, .pager { justify-content: space-between }
header, .card, .notice { margin-bottom: 16px }
header nav a { padding: 8px 2px; font-weight: 600; text-decoration: none }
header nav [aria-current] { color: var(--ink); box-shadow: 0 2px var(--ink) }
.soft, dt { color: var(--soft) }
.card, .notice { padding: 14px 16px; background: var(--card); border: 1px solid var(--line); border-radius: 10px }
.good { --tone: var(--good) }
.bad { --tone: var(--bad) }
.open { --tone: var(--warn) }
.notice, aside li { border-left: 4px solid var(--tone, var(--soft)) }
blockquote { margin: 8px 0 0; font-weight: 600; white-space: pre-wrap; unicode-bidi: isolate }
article .line { margin-bottom: 6px }
article h1 { margin: 0 }
[role=search] { display: flex; gap: 8px; margin-bottom: 10px }
[role=search] button { flex: none }
.rows { margin-top: 0; padding: 0; list-style: none; overflow: hidden }
.rows li { position: relative; padding: 8px 16px; font-size: 14px }
.rows li + li { border-top: 1px solid var(--line) }
.rows .line { row-gap: 0 }
.rows h2 { margin: 0; font-size: 15px }
.rows a::after { content: ''; position: absolute; inset: 0 }
.beside { display: flex; flex-direction: column-reverse }
@media (max-width: 859px) { aside .rows { max-height: 13em; overflow-y: auto } }
@media (min-width: 860px) { .beside { display: grid; grid-template-columns: minmax(0, 1fr) 300px; gap: 20px } }
.columns { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(280px, 100%), 1fr)); gap: 12px 24px; margin-bottom: 14px }
dl { display: grid; grid-template-columns: fit-content(40%) minmax(0, 1fr); gap: 2px 14px; margin: 0 0 8px; align-content: start }
dd { margin: 0; white-space: pre-wrap; unicode-bidi: isolate }
.nested { grid-column: 1 / -1 }
dd.nested { padding-left: 10px; border-left: 2px solid var(--line) }
dd dl { margin: 0 }
button, .answers summary { min-height: 40px; padding: 8px 16px; border: 1px solid var(--soft); border-radius: 8px;
  background: var(--card); color: inherit; font: inherit; font-weight: 600 }
button, summary { cursor: pointer }
summary { padding: 4px 0 }
.go, .stop { border-color: transparent; color: var(--card); background: var(--good) }
.stop { background: var(--bad) }
.answers { align-items: end; gap: 8px; margin-bottom: 10px }
.answers details[open] { flex-basis: 100%; min-width: 0 }
/* While a person edits or denies, the button that approves the call as it stands would be a trap. */
.answers:has([open]) > form { display: none }
.answers summary { width: fit-content }
details form { padding: 10px 0 }
label { display: block; max-width: 520px; margin-bottom: 10px }
input:not([type=checkbox]), textarea, select { display: block; width: 100%; padding: 8px; border: 1px solid var(--soft);
  border-radius: 6px; background: var(--card); color: inherit; font: inherit; font-size: 16px }
fieldset { min-width: 0; margin: 0 0 10px; padding: 8px; border: 1px solid var(--line); border-radius: 8px }
.problem { display: block; color: var(--bad) }
[aria-invalid] { outline: 2px solid var(--bad); scroll-margin-top: 6em }
/* The second half of a double click must not land on a button that the first half brought there. */
@keyframes settle { from, to { pointer-events: none } }
.settling, [method=post] button { animation: settle 0.8s }
@media (max-width: 400px) { header nav { gap: 0 10px; font-size: 14px } }
footer { font-size: 13px }
`;

R"css(
:root {
  color-scheme: light dark;
  --page: #f6f5f2; --card: #fff; --sunk: #f8f7f5; --line: #e3e1db; --ink: #1d1f23; --soft: #62666e; --link: #1f5bc4;
  --good: #17753c; --good-wash: #e9f7ed; --good-word: #b9e9c6;
  --bad: #bd2a2a; --bad-wash: #fdeeed; --bad-word: #f9c6c2;
  --warn: #8f5a00; --warn-wash: #fdf4de;
  --plain-wash: #f0efeb; --odd: #6b2fb3; --odd-wash: #eee2fd;
  --mono: ui-monospace, "SF Mono", "JetBrains Mono", Menlo, Consolas, "DejaVu Sans Mono", monospace;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #111316; --card: #191c20; --sunk: #15171b; --line: #2c3037; --ink: #e7e8ea; --soft: #9ba1ab; --link: #82b1ff;
    --good: #63d08a; --good-wash: #15291e; --good-word: #1f5233;
    --bad: #ff8d85; --bad-wash: #321c1e; --bad-word: #672a2b;
    --warn: #edbb57; --warn-wash: #2e2615;
    --plain-wash: #23272d; --odd: #d3b4ff; --odd-wash: #3a2a56;
  }
}
.good { --tone: var(--good); --wash: var(--good-wash); --sign: "✓"; }
.bad { --tone: var(--bad); --wash: var(--bad-wash); --sign: "✕"; }
.warn { --tone: var(--warn); --wash: var(--warn-wash); --sign: "!"; }
.plain { --tone: var(--soft); --wash: var(--plain-wash); --sign: "i"; }

* { box-sizing: border-box; margin: 0; padding: 0; min-width: 0; }
body {
  max-width: 1200px; margin: auto; padding: 24px 28px 40px; background: var(--page); color: var(--ink);
  font: 14px/1.5 Inter, system-ui, sans-serif; overflow-wrap: anywhere; -webkit-text-size-adjust: 100%;
}
/* A ligature would draw other characters than the file has. */
code, pre, time, mark, .counts, .name bdi, .file i { font: 12.5px/1.6 var(--mono); font-variant-ligatures: none; }
code, pre, bdi { white-space: pre-wrap; tab-size: 4; unicode-bidi: isolate; direction: ltr; }
ol, ul { list-style: none; }
b, strong, h2 { font-weight: 600; }
a { color: var(--link); text-decoration: none; }
a:hover { text-decoration: underline; }
ins { color: var(--good); text-decoration: none; }
del { color: var(--bad); text-decoration: none; }
mark { padding: 0 3px; border-radius: 3px; background: var(--odd-wash); color: var(--odd); font-size: 11.5px; }
mark.cr { background: none; color: var(--soft); }
summary { display: flex; align-items: baseline; gap: 10px; cursor: pointer; }
summary::-webkit-details-marker { display: none; }
summary::before {
  content: ""; flex: none; width: 6px; height: 6px; border: solid var(--soft); border-width: 0 1.5px 1.5px 0;
  transform: translateY(-1px) rotate(-45deg);
}
[open] > summary::before { transform: translateY(-3px) rotate(45deg); }

header { display: flex; flex-wrap: wrap; align-items: baseline; gap: 4px 20px; margin-bottom: 16px; color: var(--soft); }
header p { font-size: 16px; }
header strong { color: var(--ink); }
header b { margin-right: 6px; padding: 2px 9px 3px; border-radius: 6px; background: var(--ink); color: var(--page); }
header code { flex: 1 1 360px; max-height: 4.8em; overflow: auto; }
header code::before { content: "$ "; }
footer { margin-top: 28px; color: var(--soft); font-size: 12.5px; text-align: center; }

/* Clipping keeps a stack of combining marks from drawing over its neighbours. */
.card, li, dd, .file > div, .flag { overflow: clip; }
.card { margin-bottom: 16px; border: 1px solid var(--line); border-radius: 10px; background: var(--card); }
.card > h2 { padding: 10px 16px; border-bottom: 1px solid var(--line); font-size: 14px; }
.columns { display: grid; grid-template-columns: 3fr 2fr; gap: 0 16px; }
.columns > div { display: flex; flex-direction: column; }
.columns .card:last-child { flex-grow: 1; }
.pill, .tag { padding: 1px 8px; border-radius: 10px; font-size: 12px; }
.pill { background: var(--wash); color: var(--tone); font-weight: 600; text-align: center; }
.tag { border: 1px solid var(--line); color: var(--soft); }
.none { padding: 12px 16px; color: var(--soft); }
.cut { padding: 8px 16px; background: var(--odd-wash); color: var(--odd); font-size: 13px; }

.answer > div { position: relative; padding: 20px 24px 20px 82px; background: var(--wash); }
.answer > div::before {
  content: var(--sign); position: absolute; top: calc(50% - 21px); left: 24px; width: 42px; border-radius: 50%;
  background: var(--tone); color: var(--card); font-size: 21px; font-weight: 700; line-height: 42px; text-align: center;
}
h1 { font-size: 26px; line-height: 1.25; letter-spacing: -.02em; }
.answer p { font-size: 15px; }
nav { display: grid; grid-template-columns: repeat(4, 1fr); gap: 1px; padding-top: 1px; background: var(--line); }
nav a { padding: 12px 24px; background: var(--card); color: var(--ink); }
nav a:hover { background: var(--sunk); text-decoration: none; }
nav small { display: block; color: var(--soft); font-size: 12.5px; }
nav strong { display: flex; flex-wrap: wrap; align-items: baseline; gap: 0 12px; font-size: 16px; }
nav :is(.good, .bad, .warn, span.plain) { color: var(--tone); }

.findings li { display: grid; grid-template-columns: 54px auto 1fr; align-items: baseline; gap: 0 12px; padding: 9px 16px; }
.findings li + li { border-top: 1px solid var(--line); }
.findings b { max-width: 12em; }
.findings code { color: var(--soft); text-align: right; }
.findings p { grid-column: 2 / -1; }

.verdict { padding: 12px 16px; }
.verdict ~ p { padding: 0 16px 12px; }
.verdict .pill { margin-right: 8px; }
.output { border-top: 1px solid var(--line); background: var(--sunk); }
.output summary { padding: 8px 16px; color: var(--soft); font-size: 13px; }
/* Reversed, so that it starts scrolled to the end, where a failure is. */
.output div { display: flex; flex-direction: column-reverse; max-height: 260px; overflow: auto; }
.output pre { padding: 0 16px 12px; }

.steps { padding: 8px 16px; }
.steps li { display: flex; flex-wrap: wrap; align-items: baseline; gap: 0 12px; padding: 4px 0; color: var(--soft); }
.steps code { padding: 2px 8px; border-radius: 6px; background: var(--plain-wash); color: var(--ink); user-select: all; }
.facts { display: grid; grid-template-columns: 76px 1fr; gap: 4px 12px; padding: 12px 16px; font-size: 13px; }
.facts dt { color: var(--soft); }

.plan > li + li { border-top: 1px solid var(--line); }
.plan summary, .plan .idle { display: flex; flex-wrap: wrap; align-items: baseline; gap: 2px 10px; padding: 9px 16px; }
.plan .idle { padding-left: 32px; }
.plan .pill { flex: none; width: 84px; }
.plan :is(summary, .idle) > bdi { flex: 1 1 180px; }
.plan small { color: var(--soft); }
.plan details > div { display: grid; gap: 8px; padding: 0 16px 14px 32px; }
.plan blockquote { padding-left: 12px; border-left: 3px solid var(--line); }
.plan pre { max-height: 320px; padding: 8px 12px; overflow: auto; border: 1px solid var(--line); border-radius: 6px; background: var(--sunk); }
.table { overflow: auto; }
.table table { width: 100%; border-collapse: collapse; font-size: 13px; }
.table :is(th, td) { padding: 8px 16px; text-align: left; }
.table th, .table bdi { white-space: nowrap; }
.table th { color: var(--soft); font-weight: 400; }
.table td { border-top: 1px solid var(--line); }
.chart { padding: 4px 16px 12px; color: var(--soft); font-size: 12.5px; }
.chart figcaption { padding: 8px 0 4px; }
.chart svg { display: block; width: 100%; height: 72px; border-bottom: 1px solid var(--line); }
.chart rect { fill: var(--tone); }
.chart .spent { --tone: var(--link); }
.chart > p { display: flex; }
.chart span { display: flex; flex: 1 1 0; justify-content: center; white-space: nowrap; }

.events { max-height: 440px; padding: 6px 0; overflow: auto; font-size: 13px; }
.events li:not(.fold) { display: grid; grid-template-columns: 76px 1fr; padding: 0 16px; }
.events time { padding-top: 5px; color: var(--soft); font-size: 11.5px; }
.events p { position: relative; padding: 4px 0 4px 14px; border-left: 1px solid var(--line); }
.events p::before {
  content: ""; position: absolute; top: 10px; left: -4px; width: 7px; height: 7px; border-radius: 50%; background: var(--tone);
}
.events b { margin-right: 2px; color: var(--tone); }
.events :is(.bad, .warn) { background: var(--wash); }
.fold:not(:has(details)), .fold summary { padding: 4px 16px 4px 107px; color: var(--soft); }

#changes > h2 { margin: 8px 0 10px; font-size: 17px; }
.file { margin-bottom: 10px; }
.file > summary { position: sticky; top: 0; z-index: 1; padding: 9px 16px; background: var(--card); }
.file[open] > summary { border-bottom: 1px solid var(--line); }
/* The heading sticks, so a long name must not be able to cover the diff. */
.name { display: flex; flex: 1; flex-wrap: wrap; align-items: baseline; gap: 4px 8px; max-height: 25vh; overflow: auto; }
.name bdi { font-weight: 600; }
.counts { flex: none; }
.file > div { display: grid; grid-template-columns: 50px 50px 1fr; scroll-margin-top: 30vh; }
.file i { padding-right: 8px; color: var(--soft); font-size: 11.5px; line-height: 20px; text-align: right; white-space: nowrap; user-select: none; }
.file > div code { position: relative; padding: 0 12px 0 22px; }
.file > div code::before { position: absolute; left: 6px; }
.add { background: var(--good-wash); }
.add code::before { content: "+"; color: var(--good); }
.add em { background: var(--good-word); }
.del { background: var(--bad-wash); }
.del code::before { content: "−"; color: var(--bad); }
.del em { background: var(--bad-word); }
em { border-radius: 3px; font-style: normal; }
.hunk, .remark { background: var(--sunk); color: var(--soft); }
.hunk { padding: 3px 0; }
.file > div:target, .file:target { outline: 2px solid var(--link); outline-offset: -2px; }
.flag { padding: 7px 16px 7px 13px; border: solid var(--line); border-width: 1px 0; border-left: 3px solid var(--tone); font-size: 13px; }
.flag b { margin: 0 6px; }
.flag:last-child { border-bottom: 0; }
summary + .flag, .flag + .flag { border-top: 0; }

@media (max-width: 820px) {
  body { padding: 16px 10px 28px; }
  .columns { display: block; }
  .answer > div { padding: 16px 16px 16px 72px; }
  .answer > div::before { left: 16px; }
  h1 { font-size: 21px; }
  nav { grid-template-columns: 1fr 1fr; }
  nav a { padding: 10px 16px; }
  .findings li { grid-template-columns: 54px 1fr; }
  .findings code { grid-column: 2; text-align: left; }
  .file > div { grid-template-columns: 36px 36px 1fr; }
  .file i { padding-right: 3px; font-size: 10px; }
}
)css"

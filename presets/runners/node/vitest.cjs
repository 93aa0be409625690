// Hears Vitest by reading its state as the process ends, which leaves the project's reporters as they are.
'use strict';

const Module = require('module');
const { realpathSync } = require('fs');
const { dirname, join } = require('path');
const { pathToFileURL } = require('url');
const { beginRun, guarded } = require('./journal.cjs');

const outcomes = { pass: 'passed', fail: 'failed', skip: 'skipped', todo: 'skipped' };

function testsIn(task, path) {
  if (task.tasks) {
    const tests = task.tasks.flatMap((child) => testsIn(child, [...path, child.name]));
    // A block's own error comes from a hook. It fails the tests that it kept from running, or else the last.
    if (task.result && (task.result.errors || []).length && !tests.some((test) => test.outcome === 'failed')) {
      const unrun = tests.filter((test) => test.outcome !== 'passed' && !test.isExcused);
      for (const test of unrun.length ? unrun : tests.slice(-1)) test.outcome = 'failed';
    }
    return tests;
  }
  const outcome = outcomes[task.result ? task.result.state : task.mode];
  return [{ path, outcome: task.fails && outcome === 'passed' ? 'skipped' : outcome, isExcused: !task.result }];
}

function report(run, vitest, planned) {
  const files = vitest ? vitest.state.getFiles() : [];
  let isComplete = files.length >= planned;
  for (const file of files) {
    const suite = file.projectName ? `${file.filepath} (${file.projectName})` : file.filepath;
    const tests = testsIn(file, []);
    if (!tests.length && file.result && file.result.state === 'fail') run.unloadable(suite);
    else if (!outcomes[file.result ? file.result.state : file.mode]) isComplete = false;
    for (const { path, outcome } of tests) {
      if (outcome) run.result(outcome, suite, path);
      else isComplete = false;
    }
  }
  if (vitest && process.exitCode && vitest.state.getUnhandledErrors().length) run.unloadable('(unhandled error)');
  if (isComplete) run.end();
}

exports.hookProgram = () => {
  if (process.argv.slice(2).some((word) => ['list', 'bench', 'init', '--version', '-v', '--help', '-h'].includes(word))) return;
  const library = pathToFileURL(join(dirname(realpathSync(process.argv[1])), 'dist/node.js')).href;
  const hook = ({ BaseSequencer }) => {
    const { sort } = BaseSequencer.prototype;
    const run = beginRun('vitest');
    if (!run) return;
    let vitest;
    let planned = 0;
    // The sequencer is the one public class that is given Vitest itself.
    BaseSequencer.prototype.sort = function (files) {
      vitest = this.ctx;
      planned = files.length;
      return sort.apply(this, arguments);
    };
    process.on('exit', guarded(() => report(run, vitest, planned)));
  };
  // Vitest is an ES module, so the program waits while it is imported and hooked.
  const { runMain } = Module;
  Module.runMain = (...given) => {
    const start = () => setImmediate(() => runMain(...given));
    import(library).then(hook).then(start, start);
  };
};

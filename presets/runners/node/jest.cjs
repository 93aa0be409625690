// Hears Jest through the events of its test runner, which leaves the project's reporters as they are.
'use strict';

const { beginRun, guarded, noteRunner } = require('./journal.cjs');

const outcomes = { passed: 'passed', failed: 'failed' };

exports.hookProgram = () => {
  if (/\/(jest|jest\.js|test\.js)$/.test(process.argv[1] || '')) noteRunner('jest');
};

function listen(runner, run) {
  // A file's results so far, in case the process ends before the file does.
  const unfinished = new Map();
  const note = (file, results) => {
    for (const { status, ancestorTitles, title } of results) run.result(outcomes[status] || 'skipped', file, [...ancestorTitles, title]);
    unfinished.delete(file);
  };
  const state = { isCutShort: false, flush: guarded(() => unfinished.forEach((results, file) => note(file, results.values()))) };
  const handlers = {
    'test-case-result'([file, result]) {
      unfinished.set(file, (unfinished.get(file) || new Map()).set(result.fullName, result));
    },
    'test-file-success'([{ path }, { testResults, testExecError }]) {
      note(path, testResults);
      const last = testResults[testResults.length - 1];
      if (testExecError && last) run.fail(path, [...last.ancestorTitles, last.title]);
      else if (testExecError) run.unloadable(path);
    },
    'test-file-failure'([{ path }, error]) {
      const hasDied = /worker|child process/i.test(error.message) && !/Cannot find|SyntaxError/.test(error.message);
      if (hasDied) state.isCutShort = true;
      else run.unloadable(path);
    },
  };
  for (const [event, handler] of Object.entries(handlers)) runner.on(event, guarded(handler));
  return state;
}

exports.hookRunner = ({ exports: loaded }) => {
  const { prototype } = loaded.default || loaded;
  const { runTests } = prototype;
  prototype.runTests = async function (...given) {
    const run = typeof this.on === 'function' && beginRun('jest');
    if (!run) return runTests.apply(this, given);
    const state = listen(this, run);
    process.on('exit', state.flush);
    try {
      const returned = await runTests.apply(this, given);
      state.flush();
      if (!state.isCutShort) run.end();
      return returned;
    } finally {
      process.removeListener('exit', state.flush);
      run.release();
    }
  };
};

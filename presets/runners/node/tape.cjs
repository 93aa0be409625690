// Hears tape, with one result for each test() and none for each assertion.
'use strict';

const { resolve } = require('path');
const { beginRun, guarded } = require('./journal.cjs');

let run;

function journal() {
  if (run === undefined) run = beginRun('tape');
  return run;
}

// The first file on the stack that is the project's own.
function callingFile() {
  const { prepareStackTrace, stackTraceLimit } = Error;
  Object.assign(Error, { prepareStackTrace: (_, calls) => calls, stackTraceLimit: 30 });
  const files = new Error().stack.map((call) => (call.getFileName() || '').replace(/^file:\/\//, ''));
  Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  return files.find((file) => file.startsWith('/') && !file.includes('/node_modules/') && !file.startsWith(__dirname)) || process.argv[1];
}

// A failure is written at once, since tape may never end the test. It may also come after the end.
function follow(test, suite, path, failParent) {
  const names = [...path, test.name];
  let written = null;
  const fail = () => {
    if (written === null) run.result('failed', suite, names);
    else if (written !== 'failed') run.fail(suite, names);
    written = 'failed';
    failParent();
  };
  const hasFailed = (result) => typeof result === 'object' && !result.ok && !result.todo && !result.skip;
  test.on('result', guarded((result) => hasFailed(result) && fail()));
  test.on('test', guarded((child) => follow(child, suite, names, fail)));
  test.on('end', guarded(() => {
    if (written !== null) return;
    written = test._skip || test._todo ? 'skipped' : 'passed';
    run.result(written, suite, names);
  }));
}

exports.hookResults = ({ exports: Results }) => {
  let harness = null;
  let hasBegun = false;
  let isDone = false;
  const { push } = Results.prototype;
  const hear = guarded((results, test) => {
    if (harness === null && journal()) {
      harness = results;
      results.on('done', () => (isDone = true));
    }
    if (harness !== results) return;
    isDone = false;
    test.on('prerun', () => (hasBegun = true));
    follow(test, callingFile(), [], () => {});
  });
  Results.prototype.push = function (test) {
    hear(this, test);
    return push.apply(this, arguments);
  };
  let hasThrown = false;
  process.on('uncaughtExceptionMonitor', () => (hasThrown = true));
  process.on('exit', guarded(() => {
    const failedToLoad = hasThrown && !hasBegun;
    if (failedToLoad && journal()) run.unloadable(process.argv[1]);
    if (run && (isDone || failedToLoad || harness === null)) run.end();
  }));
};

// tape's program gives up at the first file that cannot be loaded. It is made to go on, and to fail in the end.
exports.hookLoader = (loader) => {
  const load = loader.exports;
  if (!journal()) return;
  loader.exports = (file) => {
    const giveUp = (error) => {
      run.unloadable(resolve(file));
      console.error(`${file} could not be loaded:`, error);
      process.exitCode = 1;
    };
    try {
      const loading = load(file);
      return loading && loading.catch(giveUp);
    } catch (error) {
      return giveUp(error);
    }
  };
};

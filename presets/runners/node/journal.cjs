// Writes what became of each test as soon as it is known. src/helpers/results/journal.cpp reads that.
'use strict';

// These are taken now, since tests replace them.
const { openSync, writeSync, closeSync } = require('fs');
const { now } = Date;
const { env, pid } = process;

const hooks = '/tmp/.berm-tests';
let isTaken = false;
let count = 0;

class Journal {
  constructor(runner) {
    this.path = `${hooks}/runs/${now() * 1000 + count++}-${pid}.journal`;
    this.note('begin', runner);
  }

  note(...fields) {
    try {
      const file = openSync(this.path, 'a');
      writeSync(file, fields.map((field) => String(field).replace(/[\t\n]/g, ' ')).join('\t') + '\n');
      closeSync(file);
    } catch {
      // The run then counts as cut short.
    }
  }

  result(outcome, suite, names) {
    this.note(outcome, suite, names.join(' > '));
  }

  fail(suite, names) {
    this.note('amend', 'failed', suite, names.join(' > '));
  }

  unloadable(suite) {
    this.note('unloadable', suite, '');
  }

  end() {
    this.note('end');
  }
}

// A run that may start others: they are not heard, and do not see the hooks. `release` ends that.
class Run extends Journal {
  constructor(runner) {
    super(runner);
    this.hidden = { BERM_IN_RUNNER: undefined };
    for (const name of ['NODE_OPTIONS', 'GTEST_OUTPUT', 'TEST_PREMATURE_EXIT_FILE']) {
      if (!(env[name] || '').includes(hooks)) continue;
      this.hidden[name] = env[name];
      set(name, name === 'NODE_OPTIONS' ? env[name].split(`--require=${hooks}/node/hook.cjs`).join('').trim() : '');
    }
    env.BERM_IN_RUNNER = '1';
    isTaken = true;
  }

  release() {
    for (const [name, value] of Object.entries(this.hidden)) set(name, value);
    isTaken = false;
  }
}

function set(name, value) {
  if (value) env[name] = value;
  else delete env[name];
}

// Gives nothing where a test has started this runner.
exports.beginRun = (runner) => (isTaken || env.BERM_IN_RUNNER ? null : new Run(runner));

// Says that a runner has started, even if it goes on to find no test.
exports.noteRunner = (runner) => isTaken || new Journal(runner).end();

// A fault in a hook must not fail a test.
exports.guarded = (work) =>
  function (...given) {
    try {
      work.apply(this, given);
    } catch {
      // The test then counts as missing.
    }
  };

// Calls `listener` before an object of this class emits an event.
exports.beforeEmit = (prototype, listener) => {
  const own = Object.getOwnPropertyDescriptor(prototype, 'emit');
  const hear = exports.guarded(listener);
  function emit(...event) {
    hear.apply(this, event);
    return (own ? own.value : Object.getPrototypeOf(prototype).emit).apply(this, event);
  }
  Object.defineProperty(prototype, 'emit', { value: emit, writable: true, configurable: true });
};

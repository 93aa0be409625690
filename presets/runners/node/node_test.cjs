// Hears node:test. No hook can see it being imported, so this listens for the events of its stream of results. Under
// `node --test` each file has a process, and so a journal, of its own.
'use strict';

const { Readable } = require('stream');
const { beforeEmit, beginRun, guarded, noteRunner } = require('./journal.cjs');

const isChild = Boolean(process.env.NODE_TEST_CONTEXT);
const script = process.argv[1] || 'node';

class Listener {
  constructor(run) {
    this.run = run;
    this.stream = null;
    this.path = [];
    this.last = null;
    this.hasFailure = false;
    this.hasPlan = false;
    // Node's own listener comes later, and may yet report.
    const emit = process.emit;
    const listener = this;
    process.emit = function (event) {
      const heard = emit.apply(this, arguments);
      if (event === 'exit') guarded(() => listener.finish(process.exitCode || arguments[1]))();
      return heard;
    };
  }

  take(type, data) {
    if (type === 'test:plan' && data.nesting === 0 && !process._exiting) this.hasPlan = true;
    if (type === 'test:start') this.path.splice(data.nesting, Infinity, data.name);
    if (type !== 'test:pass' && type !== 'test:fail') return;
    const suite = isChild ? script : (data.file || script).replace(/^file:\/\//, '');
    const names = [...this.path.slice(0, data.nesting), data.name];
    const isExcused = [data.skip, data.todo, data.expectFailure].some((mark) => mark !== undefined && mark !== false);
    const hasFailed = type === 'test:fail' && !isExcused;
    const { type: kind, error } = data.details || {};
    this.hasFailure = this.hasFailure || hasFailed;
    if (hasFailed && data.nesting === 0 && [suite, script].includes(data.name)) {
      // A hook of the whole file has failed.
      this.blame(suite, []);
    } else if (kind !== 'suite') {
      this.last = { suite, names };
      this.run.result(hasFailed ? 'failed' : isExcused ? 'skipped' : 'passed', suite, names);
    } else if (hasFailed && error.failureType !== 'subtestsFailed') {
      this.blame(suite, names);
    }
  }

  // A block that fails by itself fails its last test.
  blame(suite, block) {
    const { last } = this;
    if (last && last.suite === suite && block.every((name, at) => last.names[at] === name)) this.run.fail(suite, last.names);
    else this.run.unloadable(suite);
  }

  finish(status) {
    if (status && !this.hasFailure) this.blame(script, []);
    // Node counts a file without tests as one test.
    if (!status && !this.stream) this.run.result('passed', script, ['(file)']);
    if (this.hasPlan || !this.stream || (status && !this.last)) this.run.end();
  }
}

exports.hookStreams = () => {
  const options = process.execArgv.join(' ');
  if (process.execArgv.includes('--test') && !isChild && !/test-isolation[= ]none/.test(options)) return noteRunner('node:test');
  let listener;
  const begin = () => {
    const run = beginRun('node:test');
    listener = run && new Listener(run);
  };
  if (isChild) begin();
  beforeEmit(Readable.prototype, function (type, data) {
    if (typeof type !== 'string' || !type.startsWith('test:') || this.constructor.name !== 'TestsStream') return;
    if (listener === undefined) begin();
    if (!listener) return;
    listener.stream = listener.stream || this;
    if (listener.stream === this) listener.take(type, data);
  });
};

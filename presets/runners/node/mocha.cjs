// Hears Mocha through the events of its runner, which leaves the project's reporter as it is.
'use strict';

const { beforeEmit, beginRun } = require('./journal.cjs');

const outcomes = { pass: 'passed', fail: 'failed', pending: 'skipped' };

function fileOf(runnable) {
  return runnable.file || (runnable.parent && fileOf(runnable.parent)) || 'mocha';
}

class Listener {
  constructor(runner, run) {
    Object.assign(this, { runner, run, noted: new Set(), broken: [], last: null });
  }

  note(outcome, test) {
    const key = [fileOf(test), ...test.titlePath()].join('\n');
    // A test that calls done() twice passes, and then fails.
    if (outcome === 'failed' && this.last === test) this.run.fail(fileOf(test), test.titlePath());
    else this.run.result(outcome, fileOf(test), test.titlePath());
    this.noted.add(key);
    this.last = test;
  }

  take(event, subject) {
    if (event === 'fail' && (subject.type === 'hook' || /^".*" hook/.test(subject.title))) {
      if (!subject.title.startsWith('"before') && this.last) this.note('failed', this.last);
      else if (!subject.parent.eachTest) this.run.unloadable(fileOf(subject));
      if (subject.parent.eachTest) this.broken.push(subject.parent);
    } else if (event === 'fail' && /^Uncaught error outside/.test(subject.title)) {
      this.run.unloadable(fileOf(subject));
    } else if (outcomes[event]) {
      this.note(outcomes[event], subject);
    }
  }

  finish() {
    // A hook that fails keeps the rest of its block from running.
    for (const suite of this.broken) {
      suite.eachTest((test) => this.noted.has([fileOf(test), ...test.titlePath()].join('\n')) || this.note(test.isPending() ? 'skipped' : 'failed', test));
    }
    if (!this.runner._abort) this.run.end();
    this.run.release();
  }
}

function withoutBail(suite) {
  suite.bail(false);
  suite.suites.forEach(withoutBail);
}

exports.hookMocha = ({ exports: Mocha }) => {
  if (process.env.MOCHA_WORKER_ID) return;
  let listener = null;
  const unloadable = [];

  // Mocha gives up at the first file that cannot be loaded. Its program is made to go on, and to fail in the end.
  const { loadFilesAsync } = Mocha.prototype;
  if (loadFilesAsync && /\/_?mocha(\.js)?$|\/mocha\/lib\/cli/.test(process.argv[1] || '')) {
    Mocha.prototype.loadFilesAsync = async function (...given) {
      if (listener) return loadFilesAsync.apply(this, given);
      const { files } = this;
      this.lazyLoadFiles(true);
      for (const file of files) {
        this.files = [file];
        await loadFilesAsync.apply(this, given).catch((error) => unloadable.push({ file, error }));
      }
      this.files = files;
    };
  }

  beforeEmit(Mocha.Runner.prototype, function (event, subject) {
    if (event === 'start' && !listener) {
      const run = beginRun('mocha');
      listener = run && new Listener(this, run);
      if (run) withoutBail(this.suite);
      for (const { file } of run ? unloadable : []) run.unloadable(require('path').resolve(file));
    }
    if (event === 'end' && (!listener || listener.runner === this)) {
      this.failures += unloadable.length;
      for (const { file, error } of unloadable.splice(0)) console.error(`\n${file} could not be loaded:`, error);
    }
    if (!listener || listener.runner !== this) return;
    if (event !== 'end') return listener.take(event, subject);
    listener.finish();
    listener = null;
  });
};

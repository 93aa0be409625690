// Node loads this at each start, through NODE_OPTIONS. It waits for a test runner, and then loads the hook for it.
'use strict';

const Module = require('module');

const hooks = [
  [/\/jest-runner\/build\/index\.js$/, './jest.cjs', 'hookRunner'],
  [/\/jest-cli\/build\/(cli\/)?index\.js$/, './jest.cjs', 'hookProgram'],
  [/\/mocha\/lib\/mocha\.c?js$/, './mocha.cjs', 'hookMocha'],
  [/\/tape\/lib\/results\.js$/, './tape.cjs', 'hookResults'],
  [/\/tape\/bin\/import-or-require\.js$/, './tape.cjs', 'hookLoader'],
];

function install(file, name, ...given) {
  try {
    require(file)[name](...given);
  } catch {
    // A runner that the hook does not fit runs unheard.
  }
}

function watch() {
  const load = Module.prototype.load;
  Module.prototype.load = function (file) {
    const loaded = load.apply(this, arguments);
    for (const [pattern, hook, name] of hooks) {
      if (pattern.test(file)) install(hook, name, this);
    }
    return loaded;
  };
  if (/\/vitest(\.mjs)?$/.test(process.argv[1] || '')) install('./vitest.cjs', 'hookProgram');
  install('./node_test.cjs', 'hookStreams');
}

function isMainThread() {
  try {
    return require('worker_threads').isMainThread;
  } catch {
    return false;
  }
}

if (!process.env.BERM_IN_RUNNER && isMainThread()) watch();

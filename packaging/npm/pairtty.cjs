#!/usr/bin/env node
// Runs the program from this platform's package. It must never use process.stdin or process.stdout, since Node would
// change their modes.
"use strict";

const FORWARDED = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGALRM", "SIGUSR1", "SIGUSR2"];
const isWindows = process.platform === "win32";

/** @param {string} why @returns {never} */
function fail(why) {
  require("node:fs").writeSync(2, `pairtty: ${why}\n`);
  process.exit(127);
}

/** @returns {string} */
function findProgram() {
  const name = `pairtty-${process.platform}-${process.arch}`;
  try {
    return require.resolve(`${name}/${isWindows ? "pairtty.exe" : "pairtty"}`);
  } catch {
    return name in require("./package.json").optionalDependencies
      ? fail(`the package ${name} is missing; install pairtty again, without --omit=optional`)
      : fail(`there is no package for ${process.platform} on ${process.arch}; build it from source`);
  }
}

/**
 * The child stays in this job, so the terminal's own signals, such as a stop or a resize, reach both.
 * @param {string} program @param {string[]} words
 */
function runAsChild(program, words) {
  // A console tells the child by itself, and `kill` there would end it at once.
  const signals = isWindows ? ["SIGINT", "SIGBREAK", "SIGHUP"] : FORWARDED;
  /** @param {NodeJS.Signals} signal */
  const forward = (signal) => isWindows || child.kill(signal);
  for (const signal of signals) process.on(signal, forward);
  const child = require("node:child_process").spawn(program, words, { stdio: "inherit" });
  child.on("error", (error) => fail(`cannot run ${program}: ${error.message}`));
  child.on("exit", (code, signal) => {
    for (const caught of signals) process.off(caught, forward);
    // A shell ends its loop only if we die of the same signal.
    if (signal && signal !== "SIGUSR1") process.kill(process.pid, signal);
    process.exit(code ?? 128 + require("node:os").constants.signals[signal]);
  });
}

const [program, words] = [findProgram(), process.argv.slice(2)];
// From 22.15 on, Node can be replaced by the program.
if (process.execve && !isWindows) process.execve(program, [program, ...words], process.env);
else runAsChild(program, words);

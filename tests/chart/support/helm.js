import { execFile } from 'node:child_process';

export const CHART = 'deploy/espalier';

/** Returns what the program prints. A failure carries what it says of it. */
export function run(program, args, { input = '', env } = {}) {
  return new Promise((succeed, fail) => {
    const done = (error, stdout, stderr) => {
      if (error) fail(new Error(`${program} ${args.join(' ')}: ${stderr || error.message}`));
      else succeed(stdout.trim());
    };
    // A program that fails early reads no input.
    execFile(program, args, { env, maxBuffer: 2 ** 26 }, done).stdin.on('error', () => {}).end(input);
  });
}

/** The manifests of a release. `example` is a file of the chart, which `values` override. */
export function render({ name = 'espalier', namespace = 'espalier', example, values = {} } = {}) {
  const files = [...example ? [`${CHART}/examples/${example}.yaml`] : [], '-'].map((file) => `--values=${file}`);
  const input = JSON.stringify(values);
  return run('helm', ['template', name, CHART, `--namespace=${namespace}`, ...files], { input });
}

// The one API server that all tests share, in turn. It has the sandbox's demo fleet, and no Espalier of its own.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { environmentOf } from '../../web/support/espalier.js';
import { run } from './helm.js';

const PROGRAM = resolve(process.env.ESPALIER_BIN ?? 'target/debug/espalier');

/** `home`, `server`, the administrator's `token`, and `ca`, `certificate` and `key` for loopback. */
export const cluster = {};
let dev, env, kubectlProgram;

export async function startCluster() {
  cluster.home = await mkdtemp(join(tmpdir(), 'espalier-chart-'));
  const dir = join(cluster.home, 'sandbox');
  env = { ...environmentOf(cluster.home), KUBECONFIG: join(dir, 'kubeconfig') };

  dev = await start(['dev', '--dir', dir, '--listen', '127.0.0.1:0'], {}, /sandbox is ready/);
  kubectlProgram = await run('sh', ['-c', '. "$0" && command -v kubectl', join(dir, 'env')], { env });
  await dev.stop();
  dev = await start(['dev', '--dir', dir, '--cluster-only', '--cloud', join(dir, 'cloud')], {}, /cluster is ready/);

  const files = { token: 'token', ca: 'pki/ca.crt', certificate: 'pki/loopback.crt', key: 'pki/loopback.key' };
  for (const [name, file] of Object.entries(files)) cluster[name] = (await readFile(join(dir, file), 'utf8')).trim();
  cluster.server = await kubectl('config view -ojsonpath={.clusters[0].cluster.server}');
}

export async function stopCluster() {
  await dev?.stop();
  await rm(cluster.home, { recursive: true, force: true });
}

/** As the administrator. `words` is split at spaces. */
export function kubectl(words, input) {
  return run(kubectlProgram, words.split(' '), { env, input });
}

/** Takes YAML or objects, and returns the objects as they were stored. */
export async function apply(manifests) {
  const list = { apiVersion: 'v1', kind: 'List', items: manifests };
  const input = typeof manifests === 'string' ? manifests : JSON.stringify(list);
  const stored = JSON.parse(await kubectl('apply --server-side --validate=strict -ojson -f-', input));
  return stored.items ?? [stored];
}

/** `what` is as for kubectl, such as `shoot a -nb`. */
export function patch(what, change) {
  return run(kubectlProgram, ['patch', ...what.split(' '), '--type=merge', '-p', JSON.stringify(change)], { env });
}

export async function get(what) {
  return JSON.parse(await kubectl(`get ${what} -ojson`));
}

/** Tries `check` until it no longer throws. */
export async function eventually(check) {
  for (const deadline = Date.now() + 45_000; ; await sleep(200)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

/** Starts the program, and returns once it has printed something that matches `pattern`. */
export async function start(args, variables, pattern) {
  const child = spawn(PROGRAM, args, { env: { ...env, ...variables }, stdio: ['ignore', 'pipe', 'pipe'] });
  const kill = () => child.kill();
  process.once('exit', kill);
  const closed = once(child, 'close').finally(() => process.off('exit', kill));
  let output = '';
  const announcement = await new Promise((announce, fail) => {
    for (const stream of [child.stdout, child.stderr]) {
      stream.setEncoding('utf8').on('data', (text) => {
        output += text;
        const match = pattern.exec(output);
        if (match) announce(match);
      });
    }
    closed.then(() => fail(new Error(`espalier ${args[0]} ended early:\n${output}`)), fail);
  });
  return {
    announcement,
    log: () => output,
    async stop() {
      kill();
      await closed;
    },
  };
}

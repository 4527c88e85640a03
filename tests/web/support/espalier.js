// Runs the real program, on loopback and in a temporary directory.

import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { homedir, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';

const PROGRAM = resolve(process.env.ESPALIER_BIN ?? 'target/debug/espalier');
const LISTEN = ['--listen', '127.0.0.1:0'];

/** The variables of a new user with this home, who shares only the program cache with us. */
export function environmentOf(home) {
  const cache = process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache');
  // Several Go programs run at once, which then spend less on idle threads and on collecting garbage.
  return { ...process.env, HOME: home, XDG_CACHE_HOME: cache, GOMAXPROCS: '1', GOGC: '400' };
}

export async function startSandbox() {
  const home = await mkdtemp(join(tmpdir(), 'espalier-web-'));
  const dir = join(home, 'sandbox');
  const env = environmentOf(home);
  const removeHome = () => rm(home, { recursive: true, force: true });
  const dev = await start(['dev', '--dir', dir, ...LISTEN], env, /(http:\S+)\/#token=(\S+)\s/).catch(async (error) => {
    await removeHome();
    throw error;
  });
  const [link, origin, token] = dev.announcement;

  return {
    dir,
    home,
    link: link.trim(),
    origin,
    token,

    async kubectl(...args) {
      const script = '. "$0" && exec kubectl "$@"';
      const { stdout } = await promisify(execFile)('sh', ['-c', script, join(dir, 'env'), ...args], { env });
      return stdout.trim();
    },

    /** Starts a second server on the same cluster. */
    async serve(args, config = {}) {
      const configFile = join(home, 'config.yaml');
      await writeFile(configFile, JSON.stringify(config));
      const cluster = ['--kubeconfig', join(dir, 'kubeconfig'), '--seed', 'local', '--config', configFile];
      const listening = /^(?=.*"message":"listening").*?(127\.0\.0\.1:\d+)"/m;
      const server = await start(['serve', ...LISTEN, ...cluster, ...args], env, listening);
      return { origin: `http://${server.announcement[1]}`, stop: server.stop };
    },

    async stop() {
      await dev.stop();
      await removeHome();
    },
  };
}

/** Returns once the program has printed something that matches `pattern`. */
async function start(args, env, pattern) {
  const child = spawn(PROGRAM, args, { env, stdio: ['ignore', 'pipe', 'pipe'] });
  process.once('exit', () => child.kill());
  const closed = once(child, 'close');
  const announcement = await new Promise((announce, fail) => {
    let output = '';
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
    async stop() {
      child.kill();
      await closed;
    },
  };
}

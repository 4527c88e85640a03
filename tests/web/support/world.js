// The one sandbox and browser that all tests share, in turn. What a test changes stays for the later ones.

import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { launchBrowser, withPage } from './browser.js';
import { startSandbox } from './espalier.js';

const STALLED = ['creating', 'hibernating', 'rolling', 'waking'];

export let sandbox;
let browser;

export async function startWorld() {
  sandbox = await startSandbox();
  browser = await launchBrowser();
}

export async function stopWorld() {
  await browser?.close();
  await sandbox?.stop();
}

/** Runs `use` on a blank tab. */
export function inNewTab(use, origin = sandbox.origin) {
  return withPage(browser, origin, use);
}

/** Runs `use` on a tab that is signed in and shows `route`. `prepare` gets the tab before it loads anything. */
export function visit(route, use, { origin, token = sandbox.token, prepare } = {}) {
  return inNewTab(async (page) => {
    await prepare?.(page);
    await page.addInitScript((value) => sessionStorage.setItem('espalier.token', value), token);
    await page.goto(`/#${route}`);
    await use(page);
  }, origin);
}

export function patchShoot(name, patch, ...flags) {
  const body = JSON.stringify(patch);
  return sandbox.kubectl('patch', 'shoot', name, '-ngarden-local', '--type=merge', '-p', body, ...flags);
}

/**
 * Has the Workers of the demo's stalled Shoots begin their wait anew. After five minutes each reports an error, and its
 * Shoot counts as failing. So a test that expects them as the demo starts them calls this first.
 */
export async function restartWaits() {
  const { items } = JSON.parse(await sandbox.kubectl('get', 'workers', '--all-namespaces', '-ojson'));
  for (const { metadata, status } of items) {
    const isWaiting = ['Processing', 'Error'].includes(status?.lastOperation?.state);
    if (!STALLED.includes(metadata.name) || !isWaiting) continue;
    const lastOperation = { state: 'Processing', lastUpdateTime: new Date().toISOString() };
    const patch = JSON.stringify({ status: { lastOperation, lastError: null } });
    const worker = ['worker', metadata.name, '-n', metadata.namespace];
    await sandbox.kubectl('patch', ...worker, '--subresource=status', '--type=merge', '-p', patch);
  }
}

export function shootField(name, path) {
  return sandbox.kubectl('get', 'shoot', name, '-ngarden-local', `-ojsonpath={${path}}`);
}

/** Makes a workerless Shoot that nothing builds, and removes it after the test. */
export async function newShoot(test, name, { namespace = 'garden-local', metadata, spec, status } = {}) {
  const file = join(sandbox.home, `${namespace}-${name}.json`);
  await writeFile(file, JSON.stringify({
    apiVersion: 'core.gardener.cloud/v1beta1',
    kind: 'Shoot',
    metadata: { name, namespace, labels: { 'espalier.dev/simulated': 'true' }, ...metadata },
    spec: {
      cloudProfile: { kind: 'CloudProfile', name: 'local' },
      kubernetes: { version: '1.34.3' },
      provider: { type: 'local' },
      region: 'local',
      seedName: 'local',
      ...spec,
    },
  }));
  await sandbox.kubectl('create', '-f', file);
  const lastUpdateTime = new Date().toISOString();
  const lastOperation = { type: 'Reconcile', state: 'Succeeded', progress: 100, description: '', lastUpdateTime };
  const patch = (body, ...flags) =>
    sandbox.kubectl('patch', '-f', file, '--type=merge', '-p', JSON.stringify(body), ...flags);
  await patch({ status: { lastOperation, ...status } }, '--subresource=status');
  test.after(async () => {
    await sandbox.kubectl('delete', '-f', file, '--wait=false');
    if (metadata?.finalizers) await patch({ metadata: { finalizers: null } });
  });
}

/** The token of a new caller, who has no rights. */
export async function newCaller(name) {
  await sandbox.kubectl('create', 'serviceaccount', name, '-ngarden-local');
  return sandbox.kubectl('create', 'token', name, '-ngarden-local');
}

/** Changes the real answers to a path, for states that one small sandbox cannot be in. */
export function amendAnswers(page, path, amend) {
  return page.route((url) => url.pathname === path, async (route) => {
    const answer = await route.fetch().then((response) => response.json()).catch(() => undefined);
    // There is none if the tab has closed meanwhile.
    if (answer) await route.fulfill({ json: amend(answer) });
  });
}

import assert from 'node:assert/strict';
import { it } from 'node:test';
import { rowOf } from './support/browser.js';
import { patchShoot, sandbox, visit } from './support/world.js';

const MARKUP = '<img src=x onerror="document.title=1"><b>bold</b>';

export function describeTests() {
  it('shows a new root cause, whose markup stays text', () => visit('/shoots/garden-local/large', async (page) => {
    await page.getByRole('region', { name: 'Components' }).getByText('MachineDeployment').first().waitFor();
    const namespace = '-nshoot--local--large';
    const [machine] = (await sandbox.kubectl('get', 'machines', namespace, '-oname')).split('\n');
    await sandbox.kubectl('annotate', machine, namespace, `espalier.dev/simulate-failure=${MARKUP}`);

    await page.getByRole('region', { name: 'Root cause' }).getByText(MARKUP).waitFor();
    assert.equal(await page.locator('main img, main b').count(), 0);
    assert.equal(await page.title(), 'large · Espalier');
  }));

  it('keeps a branch folded across refreshes', () => visit('/shoots/garden-local/failing', async (page) => {
    const root = page.getByRole('region', { name: 'Components' }).locator('details').first();
    await root.locator('summary').first().press('Enter');
    await sandbox.kubectl('label', 'shoot', 'failing', '-ngarden-local', 'refreshed=yes');
    await page.getByText('refreshed=yes').waitFor();
    assert.equal(await root.getAttribute('open'), null);
  }));

  it('shows the steps that are running', async () => {
    const lastOperation = { description: 'Deploying etcd: it is not ready\nReconciling the network: it waits' };
    // On a seed that nobody serves, or the sandbox would go on building it.
    const status = { lastOperation, gardener: { version: 'v1.149.3+espalier-0.1.0' }, seedName: 'elsewhere' };
    await patchShoot('creating', { status }, '--subresource=status');
    await visit('/shoots/garden-local/creating', async (page) => {
      for (const step of ['Deploying etcd', 'Reconciling the network']) {
        await page.getByRole('region', { name: 'Components' }).getByText(step, { exact: true }).waitFor();
      }
    });
    await patchShoot('creating', { status: { gardener: null, seedName: 'local' } }, '--subresource=status');
  });

  it('says what holds a KKP Cluster uninitialised', () => visit('/clusters', async (page) => {
    await rowOf(page, 'nursery').getByRole('link').click();
    await page.getByRole('region', { name: 'Root cause' }).waitFor();
    await page.getByRole('region', { name: 'Components' }).getByText('etcd').first().waitFor();
  }));

  it('says that a Shoot does not exist', () => visit('/shoots/garden-local/nonesuch', async (page) => {
    await page.getByRole('alert').getByText('Not found', { exact: true }).waitFor();
  }));
}

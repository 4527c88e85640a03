import assert from 'node:assert/strict';
import { it } from 'node:test';
import { MARKUP, rowOf } from './support/browser.js';
import { newShoot, patchShoot, sandbox, visit } from './support/world.js';

export function describeTests() {
  it('shows a new root cause, whose markup stays text', () => visit('/shoots/garden-local/large', async (page) => {
    await page.getByRole('region', { name: 'Components' }).getByText('MachineDeployment').first().waitFor();
    const namespace = '-nshoot--local--large';
    const [machine] = (await sandbox.kubectl('get', 'machines', namespace, '-oname')).split('\n');
    await sandbox.kubectl('annotate', machine, namespace, `espalier.dev/simulate-failure=${MARKUP}`);

    await page.getByRole('region', { name: 'Verdict' }).getByText(MARKUP).waitFor();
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
    await page.getByRole('group', { name: 'Root cause' }).waitFor();
    await page.getByRole('region', { name: 'Components' }).getByText('etcd').first().waitFor();
  }));

  it('names a KKP Cluster’s project and owner', () => visit('/clusters/orchard', async (page) => {
    const details = page.getByRole('region', { name: 'Details' });
    await details.getByText(/Project\s*local\s*Owner\s*owner@example.com/).waitFor();
  }));

  it('shows a long error whole, with its code and since when', async (test) => {
    const description = `${'The request was tried and tried again. '.repeat(32)}The cloud says: the key is revoked`;
    const lastUpdateTime = new Date(Date.now() - 3.5 * 3_600_000).toISOString();
    const lastOperation = { type: 'Reconcile', state: 'Failed', progress: 40, description, lastUpdateTime };
    const lastErrors = [{ description, codes: ['ERR_INFRA_UNAUTHORIZED'], lastUpdateTime }];
    await newShoot(test, 'wordy', { status: { lastOperation, lastErrors } });
    await visit('/shoots/garden-local/wordy', async (page) => {
      const cause = page.getByRole('group', { name: 'Root cause' });
      for (const text of [description, 'ERR_INFRA_UNAUTHORIZED', 'since 3h ago']) {
        await cause.getByText(text, { exact: true }).waitFor();
      }
    });
  });

  it('shows nothing as green that was not checked', async (test) => {
    await newShoot(test, 'remote', { spec: { seedName: 'elsewhere' } });
    await visit('/shoots/garden-local/remote', async (page) => {
      const verdict = page.getByRole('region', { name: 'Verdict' });
      await verdict.getByRole('heading', { name: 'Unknown' }).waitFor();
      await verdict.getByText(/Seed elsewhere is not connected/).first().waitFor();
      const lines = page.getByRole('region', { name: 'Components' }).locator('.line');
      await lines.filter({ hasText: 'ControlPlane' }).getByRole('img', { name: 'unknown' }).waitFor();
      const green = lines.filter({ has: page.getByRole('img', { name: 'healthy', exact: true }) });
      assert.deepEqual(await green.allTextContents(), []);
    });
  });

  it('describes a Seed', () => visit('/seeds', async (page) => {
    await rowOf(page, 'local').getByRole('link', { name: 'local', exact: true }).click();
    await page.getByRole('region', { name: 'Verdict' }).waitFor();
    await page.getByRole('region', { name: 'Components' }).getByText('its API server answers').waitFor();
    await page.getByRole('region', { name: 'Details' }).getByRole('link', { name: 'of 50' }).click();
    await rowOf(page, 'healthy').waitFor();
  }));

  it('says that a Shoot does not exist', () => visit('/shoots/garden-local/nonesuch', async (page) => {
    await page.getByRole('alert').getByText('Not found', { exact: true }).waitFor();
  }));
}

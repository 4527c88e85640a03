import assert from 'node:assert/strict';
import { it } from 'node:test';
import { assertFitsScreens, assertNoMarkup, MARKUP } from './support/browser.js';
import { newCaller, newShoot, sandbox, visit } from './support/world.js';

export function timelineTests() {
  it('shows what happened to a Shoot as text, by source, and how far back that goes', async (test) => {
    const time = new Date(Date.now() - 3.5 * 3_600_000).toISOString();
    const times = { lastTransitionTime: time, lastUpdateTime: time };
    const conditions = [{ type: 'APIServerAvailable', status: 'False', reason: 'Down', message: MARKUP, ...times }];
    await newShoot(test, 'storied', { spec: { seedName: 'elsewhere' }, status: { conditions } });
    await visit('/shoots/garden-local/storied', async (page) => {
      const entries = page.getByRole('group', { name: 'Entries' }).getByRole('listitem');
      await entries.getByText('It was created').waitFor();
      await entries.last().filter({ hasText: MARKUP }).getByText('warning', { exact: true }).waitFor();
      await assertNoMarkup(page);
      await assertFitsScreens(page);

      await page.getByRole('combobox', { name: 'Source' }).selectOption('Condition');
      await entries.getByText('It was created').waitFor({ state: 'detached' });
      await page.reload();
      await page.getByRole('list', { name: 'Coverage' }).getByText('goes back 3h').waitFor();
      assert.equal(await entries.count(), 1);
    });
  });

  it('shows a KKP Cluster’s, and keeps its seed', () => visit('/clusters/thicket?seed=local', async (page) => {
    await page.getByRole('combobox', { name: 'Source' }).selectOption('Backup');
    await page.waitForURL(/seed=local&source=backup$/);
    await page.getByRole('group', { name: 'Entries' }).getByText(/A backup of its etcd/).first().waitFor();
  }));

  it('names the sources that the caller may not read', async () => {
    const token = await newCaller('historian');
    const inGarden = (...args) => sandbox.kubectl(...args, '-ngarden-local');
    await inGarden('create', 'role', 'historian', '--verb=get,list', '--resource=shoots');
    await inGarden('create', 'rolebinding', 'historian', '--role=historian', '--serviceaccount=garden-local:historian');
    await visit('/shoots/garden-local/healthy', async (page) => {
      await page.getByText(/This timeline is incomplete.*Seed event/).waitFor();
      const coverage = page.getByRole('list', { name: 'Coverage' }).getByRole('listitem');
      await coverage.filter({ hasText: /^Seed event/ }).getByText('missing', { exact: true }).waitFor();
    }, { token });
  });
}

import assert from 'node:assert/strict';
import { it } from 'node:test';
import { rowOf } from './support/browser.js';
import { sandbox, visit } from './support/world.js';

export function backupTests() {
  it('tells fresh backups from those that are not expected', () => visit('/backups', async (page) => {
    await rowOf(page, 'healthy').getByText('fresh').waitFor();
    await page.getByLabel('Could it move to seed').fill('nonesuch');
    await rowOf(page, 'healthy').getByText('Seed nonesuch does not exist').waitFor();
    await page.getByLabel('Freshness').selectOption('not-expected');
    await rowOf(page, 'healthy').waitFor({ state: 'detached' });
    await rowOf(page, 'creating').getByText('not expected').waitFor();
  }));

  it('restores a version after a loss', async () => {
    const state = ['shootstate', 'workerless', '-ngarden-local'];
    await sandbox.kubectl('wait', ...state, '--for=create');
    await sandbox.kubectl('delete', 'secret', 'ca', '-nshoot--local--workerless');
    await sandbox.kubectl('patch', ...state, '--type=json', '-p', '[{"op": "remove", "path": "/spec/gardener/1"}]');
    await visit('/backups/garden-local/workerless', async (page) => {
      await page.getByText('The seed has lost ca.').waitFor();
      await page.getByRole('table', { name: 'History' }).getByRole('link').first().click();
      await page.getByText('secret ca was removed').waitFor();
      await page.getByRole('button', { name: 'Restore' }).click();
      const dialog = page.getByRole('dialog');
      await dialog.getByText('the seed lacks ca').waitFor();
      await dialog.getByRole('button', { name: 'Restore' }).click();
      await dialog.getByText('The ShootState is restored').waitFor();
      await page.getByRole('table', { name: 'History', includeHidden: true }).getByText('replaced').waitFor();
    });
    assert.match(await sandbox.kubectl('get', ...state, '-ojsonpath={.spec.gardener[*].name}'), /ca-etcd/);
  });
}

import assert from 'node:assert/strict';
import { mkdir, readdir, readFile, rm, truncate, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { it } from 'node:test';
import { isOnFirstScreen, PHONE, rowOf } from './support/browser.js';
import { sandbox, visit } from './support/world.js';

export function backupTests() {
  it('tells fresh backups from those that are not expected', () => visit('/backups', async (page) => {
    await rowOf(page, 'healthy').getByText('fresh', { exact: true }).waitFor();
    await page.getByLabel('Could it move to seed').fill('nonesuch');
    await rowOf(page, 'healthy').getByText('Seed nonesuch does not exist').waitFor();
    await page.getByLabel('Freshness').selectOption('not-expected');
    await rowOf(page, 'healthy').waitFor({ state: 'detached' });
    await rowOf(page, 'creating').getByText('not expected', { exact: true }).waitFor();
  }));

  it('shows the age of KKP Clusters’ backups', () => visit('/backups', async (page) => {
    const section = page.getByRole('region', { name: 'KKP Clusters' });
    await rowOf(page, 'orchard').waitFor();
    await section.getByRole('link', { name: '1 overdue' }).click();
    await rowOf(page, 'orchard').waitFor({ state: 'detached' });
    await rowOf(page, 'thicket').getByText(/^\d+d ago$/).waitFor();
    assert.equal(await page.getByText('No backups match').count(), 0);
    await rowOf(page, 'thicket').getByRole('link').click();
    await page.getByRole('heading', { name: 'thicket' }).waitFor();
  }));

  it('restores a version after a loss', async () => {
    const state = ['shootstate', 'workerless', '-ngarden-local'];
    await sandbox.kubectl('wait', ...state, '--for=create');
    await sandbox.kubectl('delete', 'secret', 'ca', '-nshoot--local--workerless');
    await sandbox.kubectl('patch', ...state, '--type=json', '-p', '[{"op": "remove", "path": "/spec/gardener/1"}]');
    await visit('/backups/garden-local/workerless', async (page) => {
      await page.getByText('The seed has lost ca.').waitFor();
      const id = await versionLinks(page).first().textContent();
      await versionLinks(page).first().click();
      await page.getByText('secret ca was removed').waitFor();
      await page.getByRole('button', { name: 'Restore' }).click();
      const dialog = page.getByRole('dialog');
      await dialog.getByText('the seed lacks ca').waitFor();
      const [first] = await dialog.locator('.notice').allTextContents();
      assert.equal(first, 'The version has keys that the seed lacks: ca');
      await dialog.getByRole('button', { name: 'Restore' }).click();
      await dialog.getByText('The ShootState is restored').waitFor();
      await page.getByRole('table', { name: 'History', includeHidden: true }).getByText('replaced').waitFor();
      await page.getByText(`Version ${id} is in place, restored from its history.`).waitFor();
    });
    assert.match(await sandbox.kubectl('get', ...state, '-ojsonpath={.spec.gardener[*].name}'), /ca-etcd/);
  });

  it('shows a chosen version at once, and never restores the one before', async () => {
    await visit('/backups/garden-local/workerless', async (page) => {
      await page.setViewportSize(PHONE);
      await versionLinks(page).nth(1).waitFor();
      const [newer, older] = await versionLinks(page).allTextContents();
      const restore = page.getByRole('button', { name: 'Restore' });
      await versionLinks(page).first().click();
      assert.ok(await isOnFirstScreen(restore));

      let answer;
      const answered = new Promise((resolve) => (answer = resolve));
      await page.route(/\/diff/, () => {});
      await page.route(/\/verify/, (route) => answered.then(() => route.continue()));
      await versionLinks(page).nth(1).click();
      await page.getByRole('heading', { name: older }).waitFor();
      assert.equal(await restore.count(), 0);
      answer();
      await restore.click();
      await page.getByRole('dialog').getByText(`Version ${older} becomes`).waitFor();
      await page.keyboard.press('Escape');

      await page.unroute(/\/diff/);
      await page.getByRole('link', { name: `Compare with ${newer}` }).click();
      // The newer one is the ShootState that had lost an entry.
      await page.getByRole('list', { name: 'Differences' }).getByText('secret ca-etcd was removed').waitFor();
    });
  });

  it('does not call a truncated version good', async () => {
    const folder = join(sandbox.dir, 'history/garden-local/empty');
    const [file] = (await readdir(folder, { recursive: true })).filter((name) => name.endsWith('_good.jsonl.gz.age'));
    await truncate(join(folder, file), 300);
    const [, id] = /\/([^_/]+)_/.exec(file);
    await visit('/backups/garden-local/empty', async (page) => {
      await rowOf(page, id).getByText('unusable').waitFor();
      await rowOf(page, id).getByText(/truncated/).waitFor();
      assert.equal(await rowOf(page, id).getByText('good').count(), 0);
    });
  });

  it('counts the history in a dry run, and says when no version was kept', async (test) => {
    const store = join(sandbox.home, 'new-history');
    await mkdir(store);
    const recipient = (await readFile(join(sandbox.dir, 'history.pub'), 'utf8')).trim();
    const server = await sandbox.serve(['--backup-url', `file://${store}`, '--backup-recipient', recipient]);
    test.after(server.stop);
    await visit('/shoots/garden-local/empty', async (page) => {
      await page.getByRole('button', { name: 'Back up' }).click();
      const dialog = page.getByRole('dialog');
      await dialog.getByText('A new version in its history').waitFor();
      await rm(store, { recursive: true });
      await writeFile(store, 'not a directory');
      await dialog.getByRole('button', { name: 'Back up' }).click();
      await dialog.getByRole('alert').getByText('No version was kept.', { exact: true }).waitFor();
      assert.equal(await dialog.getByText('The backup is saved').count(), 0);
    }, { origin: server.origin });
  });
}

function versionLinks(page) {
  return page.getByRole('table', { name: 'History' }).locator('tbody th > a');
}

import assert from 'node:assert/strict';
import { readFile } from 'node:fs/promises';
import { it } from 'node:test';
import { assertFitsScreens, assertNoMarkup, MARKUP, rowOf, rowsAre } from './support/browser.js';
import { amendAnswers, newShoot, visit } from './support/world.js';

export function inventoryTests() {
  it('lists the pools of both kinds, with the filters in the URL', () => visit('/inventory', async (page) => {
    await rowOf(page, 'thicket').getByText('owner@example.com').waitFor();
    await rowOf(page, 'large').getByText('simulated').waitFor();
    await assertFitsScreens(page);
    await page.getByRole('combobox', { name: 'Kubernetes' }).fill('<1.34.3');
    await rowsAre(page, ['thicket', 'large']);
    await page.reload();
    await rowsAre(page, ['thicket', 'large']);
    await rowOf(page, 'large').getByText('deprecated').waitFor();
    await rowOf(page, 'thicket').getByRole('link').click();
    await page.getByRole('heading', { name: 'thicket' }).waitFor();
  }));

  it('turns pages', () => {
    const prepare = (page) => page.route(/pageSize=50/, (route) =>
      route.continue({ url: route.request().url().replace('pageSize=50', 'pageSize=1') }),
    );
    return visit('/inventory?version=1.34.1', async (page) => {
      await rowsAre(page, ['thicket']);
      await page.getByRole('button', { name: 'Next' }).click();
      await rowsAre(page, ['large']);
    }, { prepare });
  });

  it('marks what is not offered, and keeps a user’s text as text', async (test) => {
    const machine = { type: MARKUP, image: { name: 'local', version: '0.9.0' } };
    const provider = { type: 'local', workers: [{ name: 'old', minimum: 1, maximum: 2, machine }] };
    await newShoot(test, 'dated', { spec: { provider, seedName: 'elsewhere' } });
    await visit('/inventory', async (page) => {
      await page.getByLabel('Support').selectOption('Expired or not offered');
      await rowsAre(page, ['dated']);
      for (const text of ['not offered', MARKUP, '1–2']) await rowOf(page, 'dated').getByText(text).waitFor();
      await assertNoMarkup(page);
    });
  });

  it('marks what has expired', () => {
    const expire = (pool) => ({ ...pool, versionStage: 'expired', expireTime: '2020-03-01T12:00:00Z' });
    const prepare = (page) => amendAnswers(page, '/v1/pools', (list) => ({ ...list, pools: list.pools.map(expire) }));
    return visit('/inventory', async (page) => {
      for (const text of ['expired', '1 Mar 2020']) await rowOf(page, 'large').getByText(text).waitFor();
    }, { prepare });
  });

  it('downloads the matching pools, or says why not', () => visit('/inventory?version=1.34.1', async (page) => {
    const button = page.getByRole('button', { name: 'Download CSV' });
    const [download] = await Promise.all([page.waitForEvent('download'), button.click()]);
    assert.equal(download.suggestedFilename(), 'pools.csv');
    const lines = (await readFile(await download.path(), 'utf8')).trim().split('\n');
    assert.deepEqual(lines.map((line) => line.split(',')[2]).sort(), ['"large"', '"shoot"', '"thicket"']);

    const json = { code: 14, message: 'seed local does not answer' };
    await page.route(/pools\.csv/, (route) => route.fulfill({ status: 503, json }));
    await button.click();
    await page.getByRole('alert').getByText('Seed local does not answer').waitFor();
  }));

  it('starts a rollout from the filter, and names what does not carry over', () =>
    visit('/inventory?image=local&imageVersion=1.0.0&seed=local&machineType=local', async (page) => {
      await page.getByRole('link', { name: 'Start a rollout' }).click();
      await page.getByText('do not carry over to a rollout: machine type.').waitFor();
      for (const [label, value] of [['Image', 'local'], ['Current version', '1.0.0'], ['Seed', 'local']]) {
        assert.equal(await page.getByLabel(label, { exact: true }).inputValue(), value);
      }
    }));
}

import assert from 'node:assert/strict';
import { it } from 'node:test';
import { hasFocus, isOnFirstScreen, PHONE, rowOf, rowsAre } from './support/browser.js';
import { newShoot, patchShoot, sandbox, visit } from './support/world.js';

export function fleetTests() {
  it('lists each kind, the worst first, and marks what is simulated', () => visit('/shoots', async (page) => {
    await rowOf(page, 'healthy').getByText('simulated').waitFor();
    await page.getByRole('columnheader', { name: 'Attention' }).and(page.locator('[aria-sort=ascending]')).waitFor();
    await page.getByRole('region', { name: 'Seed capacity' }).getByRole('link', { name: 'local-2' }).waitFor();
    await page.getByRole('region', { name: 'Shoots by attention' }).getByText('simulated').waitFor();

    await page.getByRole('link', { name: 'Clusters', exact: true }).click();
    await rowOf(page, 'nursery').getByText('uninitialised', { exact: true }).waitFor();
    await page.locator('tbody tr').first().getByText('Unhealthy').waitFor();
    await page.getByRole('link', { name: 'Seeds' }).click();
    await rowOf(page, 'local').getByText('simulated').waitFor();
  }));

  it('keeps the filters and the order in the URL', () => visit('/shoots', async (page) => {
    await page.getByLabel('Search').fill('hibernat');
    await page.getByRole('link', { name: 'Name', exact: true }).and(page.locator('[href*="text=hibernat"]')).click();
    await rowsAre(page, ['hibernated', 'hibernating']);
    await page.getByRole('link', { name: 'Name', exact: true }).and(page.locator('[href*="desc"]')).click();
    await rowsAre(page, ['hibernating', 'hibernated']);
    await page.getByLabel('Hibernated').selectOption('Yes');
    await rowsAre(page, ['hibernated']);

    await page.reload();
    await rowsAre(page, ['hibernated']);
    assert.equal(await page.getByLabel('Search').inputValue(), 'hibernat');
  }));

  it('says when nothing matches, or a filter is wrong', () => visit('/shoots?text=nonesuch', async (page) => {
    await page.getByText('No Shoots match').waitFor();
    await page.getByLabel('Labels').fill('team in (');
    await page.getByRole('alert').getByText('That request is not valid').waitFor();
    await page.getByRole('alert').getByText(/^The labels/).waitFor();
    await page.getByRole('button', { name: 'Clear' }).click();
    await rowOf(page, 'healthy').waitFor();
  }));

  it('follows changes live, and keeps the focus', () => visit('/shoots?labelSelector=picked&orderBy=name',
    async (page) => {
      const pick = (name, picked) => patchShoot(name, { metadata: { labels: { picked } } });
      await page.getByText('Live', { exact: true }).waitFor();
      await pick('waking', 'yes');
      await rowOf(page, 'waking').getByRole('link').focus();
      await pick('creating', 'yes');
      await rowsAre(page, ['creating', 'waking']);
      await hasFocus(rowOf(page, 'waking').getByRole('link'));
      await pick('waking', null);
      await rowsAre(page, ['creating']);
    },
    // Without the periodic refresh, only the stream can bring the news.
    { prepare: (page) => page.addInitScript(dropLongTimers) },
  ));

  it('goes from the search to a Shoot by keyboard alone', () => visit('/shoots?orderBy=name', async (page) => {
    await rowOf(page, 'healthy').waitFor();
    await page.keyboard.press('Tab');
    await hasFocus(page.getByRole('button', { name: 'Skip to content' }));
    await page.keyboard.type('/hibernat');
    await rowsAre(page, ['hibernated', 'hibernating']);
    for (const key of ['ArrowDown', 'ArrowDown', 'ArrowUp', 'Enter']) await page.keyboard.press(key);
    await page.getByRole('heading', { name: 'hibernated' }).waitFor();
    for (const key of ['Tab', 'Tab']) await page.keyboard.press(key);
    await hasFocus(page.getByRole('button', { name: 'Wake' }));
  }));

  it('gives the server’s hints for an empty list', () => visit('/shoots?seed=nosuch', async (page) => {
    await page.getByText('The garden has no Seed nosuch.').waitFor();
    await page.goto('/#/shoots?poolVersion=latest');
    await page.getByRole('alert').getByText(/^The pool version must be/).waitFor();
  }));

  it('suggests values that no row on show has', () => visit('/shoots?text=nonesuch', async (page) => {
    await page.getByText('No Shoots match').waitFor();
    const offered = { Seed: 'local-2', Version: '1.34.3', Namespace: 'garden-local', Provider: 'local' };
    for (const [name, value] of Object.entries(offered)) {
      const input = page.getByRole('combobox', { name, exact: true });
      await input.focus();
      await page.locator(`#${await input.getAttribute('list')} [value="${value}"]`).waitFor({ state: 'attached' });
    }
  }));

  it('fits a phone, with whole tabs and rows that can be told apart', async (test) => {
    await sandbox.kubectl('create', 'namespace', 'garden-other');
    for (const namespace of ['garden-local', 'garden-other']) await newShoot(test, 'twin', { namespace });
    await visit('/shoots?text=twin', async (page) => {
      for (const width of [320, 360, PHONE.width]) {
        await page.setViewportSize({ ...PHONE, width });
        for (const namespace of ['garden-local', 'garden-other']) {
          assert.ok(await isOnFirstScreen(rowOf(page, 'twin').getByText(namespace, { exact: true })));
        }
        for (const tab of await page.getByRole('navigation', { name: 'Views' }).getByRole('link').all()) {
          assert.ok(await isOnFirstScreen(tab));
        }
        assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), width);
      }
      await page.getByRole('button', { name: 'Filters' }).click();
      await page.getByRole('combobox', { name: 'Namespace' }).fill('garden-other');
      await rowsAre(page, ['twin']);
      await page.getByRole('button', { name: 'Filters (1)' }).waitFor();
    });
  });
}

function dropLongTimers() {
  const original = window.setTimeout;
  window.setTimeout = (callback, milliseconds) => (milliseconds >= 10_000 ? 0 : original(callback, milliseconds));
}

import assert from 'node:assert/strict';
import { it } from 'node:test';
import { hasFocus, rowOf, rowsAre } from './support/browser.js';
import { patchShoot, visit } from './support/world.js';

export function fleetTests() {
  it('lists each kind, the worst first, and marks what is simulated', () => visit('/shoots', async (page) => {
    await rowOf(page, 'healthy').getByText('simulated').waitFor();
    await page.getByRole('columnheader', { name: 'Health' }).and(page.locator('[aria-sort=ascending]')).waitFor();
    await page.getByRole('region', { name: 'Seed capacity' }).getByRole('link', { name: 'local-2' }).waitFor();
    await page.getByRole('region', { name: 'Shoots by health' }).getByText('simulated').waitFor();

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

  it('turns the server’s pages', () => visit('/clusters?orderBy=name', async (page) => {
    await rowsAre(page, ['heritage', 'nursery', 'orchard']);
    await page.getByRole('button', { name: 'Next' }).click();
    await rowsAre(page, ['thicket']);
    await hasFocus(page.getByRole('button', { name: 'Next', disabled: true }));
    await page.getByRole('button', { name: 'Previous' }).click();
    await rowsAre(page, ['heritage', 'nursery', 'orchard']);
  }, { prepare: shrinkPages }));

  it('fits a phone', () => visit('/shoots', async (page) => {
    await page.setViewportSize({ width: 360, height: 740 });
    await rowOf(page, 'healthy').waitFor();
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
  }));
}

function dropLongTimers() {
  const original = window.setTimeout;
  window.setTimeout = (callback, milliseconds) => (milliseconds >= 10_000 ? 0 : original(callback, milliseconds));
}

function shrinkPages(page) {
  return page.route(/pageSize=50/, (route) =>
    route.continue({ url: route.request().url().replace('pageSize=50', 'pageSize=3') }),
  );
}

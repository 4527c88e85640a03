import assert from 'node:assert/strict';
import { it } from 'node:test';
import { hasFocus, rowOf, rowsAre } from './support/browser.js';
import { sandbox, visit } from './support/world.js';

export function pageTests() {
  it('turns the server’s pages', () => visit('/clusters?orderBy=name', async (page) => {
    await rowsAre(page, ['heritage', 'nursery', 'orchard']);
    await page.getByRole('button', { name: 'Next' }).click();
    await rowsAre(page, ['thicket']);
    await hasFocus(page.getByRole('button', { name: 'Next', disabled: true }));
    await page.getByRole('button', { name: 'Previous' }).click();
    await rowsAre(page, ['heritage', 'nursery', 'orchard']);
  }, { prepare: shrinkPages }));

  it('keeps the page for a link, for Back and for the breadcrumb', () => {
    const third = ['hibernating', 'hibernated', 'healthy'];
    return visit('/shoots?seed=local&orderBy=name+desc&page=3', async (page) => {
      await rowsAre(page, third);
      const link = page.url();
      await rowOf(page, 'healthy').getByRole('link').click();
      await page.getByRole('heading', { name: 'healthy' }).waitFor();
      await page.goBack();
      await rowsAre(page, third);

      await page.goForward();
      await page.reload();
      await page.getByRole('navigation', { name: 'Breadcrumb' }).getByRole('link').click();
      await rowsAre(page, third);
      assert.equal(page.url(), link);

      await page.getByRole('link', { name: 'Name', exact: true }).click();
      await rowsAre(page, ['creating', 'empty', 'failing']);
      assert.doesNotMatch(page.url(), /page=/);
    }, { prepare: shrinkPages });
  });

  it('goes to the last page when there are fewer, or that one empties', async () => {
    const label = (...args) => sandbox.kubectl('label', 'shoots', '-ngarden-local', ...args);
    await label('empty', 'healthy', 'large', 'waking', 'paged=yes');
    await visit('/shoots?labelSelector=paged&orderBy=name&page=9', async (page) => {
      await rowsAre(page, ['waking']);
      await page.waitForURL(/page=2$/);
      await label('waking', 'paged-');
      await rowsAre(page, ['empty', 'healthy', 'large']);
      await page.waitForURL(/orderBy=name$/);
    }, { prepare: shrinkPages });
  });
}

function shrinkPages(page) {
  return page.route(/pageSize=50/, (route) =>
    route.continue({ url: route.request().url().replace('pageSize=50', 'pageSize=3') }),
  );
}

import assert from 'node:assert/strict';
import { before, it } from 'node:test';
import { PHONE, rowOf, rowsAre } from './support/browser.js';
import { restartWaits, visit } from './support/world.js';

const DEMO = {
  failing: [/^Failing for \d+[smh]$/, /QuotaExceeded: the limit of 8 CPUs/],
  meltdown: [/^Failing for \d+[smh]$/, /dependency-watchdog/],
  restoring: [/^Stuck for \d+[mh]$/, /Restoring at 60%/],
  rolling: [/^Stuck for \d+[mh]$/, /has not joined/],
  creating: [/has not joined/],
  waking: [/^Working progress \d+[sm] ago$/],
  healthy: [/^OK\s*$/],
};

export function attentionTests() {
  before(restartWaits);

  it('tells from the list alone what needs attention, why and since when', () => visit('/shoots', async (page) => {
    for (const screen of [{ width: 1280, height: 800 }, { width: 900, height: 800 }, PHONE]) {
      await page.setViewportSize(screen);
      for (const [name, texts] of Object.entries(DEMO)) {
        for (const text of texts) await rowOf(page, name).getByText(text).waitFor();
      }
      const overflow = await page.locator('.scroller').evaluate((table) => table.scrollWidth - table.clientWidth);
      assert.equal(overflow, 0);
    }
    const levels = await page.locator('tbody .level').allTextContents();
    assert.deepEqual([...new Set(levels)], ['Failing', 'Stuck', 'Working', 'OK']);
  }));

  it('counts and filters by attention, and still by health', () => visit('/shoots', async (page) => {
    const tile = page.getByRole('region', { name: 'Shoots by attention' });
    const isCreatingStuck = await rowOf(page, 'creating').locator('.level').textContent() === 'Stuck';
    const stuck = [...isCreatingStuck ? ['creating'] : [], 'restoring', 'rolling'];
    await tile.getByRole('link', { name: `${2 + stuck.length} of 12 need attention` }).click();
    await rowsAre(page, ['failing', 'meltdown', ...stuck]);
    await tile.getByRole('link', { name: `${stuck.length} stuck` }).click();
    await rowsAre(page, stuck);
    await rowOf(page, 'rolling').getByText('Healthy', { exact: true }).waitFor();

    await page.getByRole('combobox', { name: 'Attention' }).selectOption('Any');
    await page.getByRole('combobox', { name: 'Health' }).selectOption('Unhealthy');
    await rowsAre(page, ['failing', 'meltdown']);
    await page.getByLabel('Search').fill('quotaexceeded');
    await rowsAre(page, ['failing']);
  }));

  it('gives the causes of KKP Clusters', () => visit('/clusters?attention=failing,stuck,unknown', async (page) => {
    await rowOf(page, 'thicket').getByText(/etcd is down/).waitFor();
    await rowOf(page, 'heritage').getByText(/Its CCM migration waits/).waitFor();
    assert.equal(await rowOf(page, 'orchard').count(), 0);
  }));

  it('says that all is well only at ok', () => visit('/shoots/garden-local/healthy', async (page) => {
    const verdict = page.getByRole('region', { name: 'Verdict' });
    await verdict.getByText('All is well').waitFor();
    for (const [name, level] of [['rolling', 'Stuck'], ['waking', 'Working'], ['meltdown', 'Failing']]) {
      await page.goto(`/#/shoots/garden-local/${name}`);
      await verdict.getByRole('heading', { name: level }).waitFor();
      assert.equal(await page.getByText('All is well').count(), 0);
    }
  }));
}

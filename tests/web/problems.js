import assert from 'node:assert/strict';
import { before, it } from 'node:test';
import { assertFitsScreens, assertNoMarkup, MARKUP, problemOf } from './support/browser.js';
import { amendAnswers, newCaller, newShoot, restartWaits, visit } from './support/world.js';

export function problemTests() {
  before(restartWaits);

  it('comes first, and leads to the clusters of both kinds', () => visit('', async (page) => {
    const first = page.getByRole('navigation', { name: 'Views' }).getByRole('link').first();
    await first.and(page.locator('[aria-current]')).getByText('Problems').waitFor();
    const problem = problemOf(page, 'garden-local/rolling');
    for (const text of [/^Stuck$/, /^[12] clusters?$/, /^for \d+[mh]$/, /has not joined/, /^simulated$/]) {
      await problem.getByText(text).waitFor();
    }
    await page.getByText(/^\d+ of 16 clusters affected$/).waitFor();
    await assertFitsScreens(page);

    await problem.getByRole('link', { name: 'garden-local/rolling' }).press('Enter');
    await page.getByRole('heading', { name: 'rolling' }).waitFor();
    await page.goBack();
    await problemOf(page, 'etcd is down').getByRole('link', { name: 'thicket' }).click();
    await page.getByRole('heading', { name: 'thicket' }).waitFor();
  }));

  it('gathers a new cause by itself, as text, with its most telling trait first', (test) => visit('/problems',
    async (page) => {
      await problemOf(page, 'meltdown').waitFor();
      const description = `The cloud says ${MARKUP}`;
      const lastUpdateTime = new Date().toISOString();
      const lastOperation = { type: 'Reconcile', state: 'Failed', progress: 40, description, lastUpdateTime };
      for (const name of ['castor', 'pollux']) {
        await newShoot(test, name, { spec: { region: 'far-north' }, status: { lastOperation } });
      }
      const problem = problemOf(page, MARKUP);
      await problem.getByText('2 clusters').waitFor();
      const traits = problem.getByRole('list', { name: 'In common' }).getByRole('listitem');
      assert.equal(await traits.first().textContent(), 'region far-north · 2 of 2');
      assert.equal(await problem.locator('.telling').count(), 1);
      await assertNoMarkup(page);
    },
  ));

  it('shows all clusters of one problem', () => {
    const clusters = Array.from({ length: 30 }, (_, index) => ({ kind: 'Shoot', namespace: 'a', name: `s${index}` }));
    const enlarge = (problem) => (problem.cause.includes('etcd') ? { ...problem, count: 30, clusters } : problem);
    const prepare = (page) =>
      amendAnswers(page, '/v1/problems', (list) => ({ ...list, problems: list.problems.map(enlarge) }));
    return visit('/problems?seed=local', async (page) => {
      await page.getByRole('link', { name: 'Show all 30' }).click();
      await page.getByRole('link', { name: 'a/s29' }).waitFor();
      await problemOf(page, 'meltdown').waitFor({ state: 'detached' });
      assert.match(page.url(), /seed=local&id=\w+$/);
      await page.getByRole('link', { name: 'Back to all problems' }).click();
      await problemOf(page, 'meltdown').waitFor();
    }, { prepare });
  });

  it('keeps its filters in the URL', () => visit('/problems', async (page) => {
    await problemOf(page, 'meltdown').waitFor();
    await page.getByRole('combobox', { name: 'Attention' }).selectOption('Stuck');
    await problemOf(page, 'meltdown').waitFor({ state: 'detached' });
    await problemOf(page, 'garden-local/restoring').waitFor();
    await page.getByLabel('Labels').fill('nonesuch');
    await page.waitForURL(/attention=stuck&labelSelector=nonesuch$/);
    await page.getByText('No problems match').waitFor();
  }));

  it('says that all is well only if everything was checked', async () => {
    const cases = [
      [{}, 'All is well'],
      [{ sources: [{ name: 'local', stale: true, problem: 'timed out' }] }, 'local has never answered'],
      [{ unreadable: [{ namespace: 'a', name: 'b', problem: 'it is garbled' }] }, '1 object could not be read'],
    ];
    for (const [trouble, text] of cases) {
      const none = { problems: [], totalSize: 0, affected: 0, checked: 7, ...trouble };
      await visit('/problems', async (page) => {
        await page.getByText(text).waitFor();
        await page.getByText('7 clusters were checked').waitFor();
        assert.equal(await page.getByText('All is well').count(), text === 'All is well' ? 1 : 0);
      }, { prepare: (page) => amendAnswers(page, '/v1/problems', (list) => ({ ...list, ...none })) });
    }
    const token = await newCaller('onlooker');
    await visit('/problems', (page) => page.getByText('No clusters to check').waitFor(), { token });
  });
}

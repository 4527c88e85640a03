import assert from 'node:assert/strict';
import { it } from 'node:test';
import { rowOf, rowsAre } from './support/browser.js';
import { amendAnswers, newCaller, sandbox, visit } from './support/world.js';

export function tileTests() {
  it('counts as asleep only what is, and shows machines that drain', () => visit('/shoots', async (page) => {
    await rowOf(page, 'hibernating').getByText(/^[1-9] draining$/).waitFor();
    await page.getByRole('link', { name: '1 asleep' }).click();
    await rowsAre(page, ['hibernated']);
  }));

  it('shows every version, and no link for Shoots without one', () => {
    const names = [...Array.from({ length: 14 }, (_, index) => `1.${34 - index}.1`), ''];
    const versions = names.map((name) => ({ name, count: 1 }));
    const prepare = (page) => amendAnswers(page, '/v1/summary', (summary) => ({ ...summary, versions }));
    return visit('/shoots', async (page) => {
      const tile = page.getByRole('region', { name: 'Kubernetes versions' });
      await tile.getByText('unknown').waitFor();
      assert.deepEqual(await tile.getByRole('link').allTextContents(), names.slice(0, -1));
      assert.equal(await tile.getByRole('list').evaluate((list) => list.scrollHeight - list.clientHeight), 0);
    }, { prepare });
  });

  it('gives no capacity figure from a partial count', async () => {
    const token = await newCaller('seed-reader');
    const subject = '--serviceaccount=garden-local:seed-reader';
    const { kubectl } = sandbox;
    await Promise.all([
      kubectl('create', 'clusterrole', 'seed-reader', '--verb=list', '--resource=seeds.core.gardener.cloud'),
      kubectl('create', 'clusterrolebinding', 'seed-reader', '--clusterrole=seed-reader', subject),
      kubectl('create', 'role', 'seed-reader', '-ngarden-local', '--verb=list', '--resource=shoots'),
      kubectl('create', 'rolebinding', 'seed-reader', '-ngarden-local', '--role=seed-reader', subject),
    ]);
    await visit('/shoots', async (page) => {
      await page.getByRole('region', { name: 'Shoots by seed' }).getByText('12', { exact: true }).waitFor();
      await page.getByRole('link', { name: 'Seeds' }).click();
      await rowOf(page, 'local').getByText('12 Shoots').waitFor();
      assert.equal(await page.getByText('of 50').count(), 0);
    }, { token });
    await visit('/seeds', (page) => rowOf(page, 'local').getByText('12 of 50').waitFor());
  });
}

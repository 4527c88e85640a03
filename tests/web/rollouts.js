import assert from 'node:assert/strict';
import { it } from 'node:test';
import { assertFitsScreens, assertNoMarkup, hasFocus, MARKUP, rowOf } from './support/browser.js';
import { amendAnswers, newCaller, newShoot, sandbox, shootField, visit } from './support/world.js';

const DEMO = 'image-1-1-0';
const PLANNED = '/new-rollout?name=planned&change=reconcile&labelSelector=patch-group%3Dfirst';

export function rolloutTests() {
  it('shows the demo’s rollout, with its waves and what it skips', () => visit('/rollouts', async (page) => {
    for (const text of [/^Paused$/, 'image local', 'simulated']) await rowOf(page, DEMO).getByText(text).waitFor();
    await assertFitsScreens(page);
    await rowOf(page, DEMO).getByRole('link').click();
    await stateIs(page, 'Paused');
    await page.getByRole('table', { name: 'Waves' }).getByText('canary').waitFor();
    await rowOf(page, 'healthy').getByText('from 1.0.0 to 1.1.0').waitFor();
    await page.getByRole('table', { name: 'Skipped' }).getByText(/It needs attention/).first().waitFor();
    await assertFitsScreens(page);
    await rowOf(page, 'healthy').getByRole('link').click();
    await page.getByRole('heading', { name: 'healthy' }).waitFor();
  }));

  it('creates one only from the plan on show, and pauses, resumes and cancels it', async (test) => {
    // Their window is half a day away, so the rollout changes nothing.
    const hour = (offset) => `${String((new Date().getUTCHours() + offset) % 24).padStart(2, '0')}0000+0000`;
    const maintenance = { timeWindow: { begin: hour(12), end: hour(13) } };
    await newBatch(test, 'patient', { kubernetes: { version: '1.34.1' }, maintenance });
    await visit('/rollouts', async (page) => {
      await page.getByRole('link', { name: 'New rollout' }).click();
      const create = page.getByRole('button', { name: 'Create rollout' });
      await page.getByLabel('Name', { exact: true }).fill('patient');
      await page.getByLabel('New version').fill('1.34.3');
      await page.getByLabel('Labels').fill('batch=patient');
      await page.getByLabel('need attention already').check();
      assert.equal(await create.count(), 0);
      await showPlan(page);
      await page.getByText('It would change 2 clusters in 2 waves').waitFor();
      await page.getByRole('table', { name: 'Waves' }).getByText(/^expected/).first().waitFor();
      await assertFitsScreens(page);

      await page.getByLabel('Soak').fill('7m');
      assert.equal(await create.count(), 0);
      assert.equal(await page.getByRole('table').count(), 0);
      await page.keyboard.press('Enter');
      await create.waitFor();
      assert.equal(await sandbox.kubectl('get', 'rollout', 'patient', '--ignore-not-found'), '');
      await create.click();
      await stateIs(page, 'Running');
      assert.equal(await rolloutField('patient', '.spec.soak'), '7m');

      await act(page, 'Pause', 'The rollout is paused');
      await stateIs(page, 'Paused');
      await hasFocus(page.getByRole('button', { name: 'Resume' }));
      await act(page, 'Resume', 'The rollout is resumed');
      await stateIs(page, 'Running');
      await page.getByRole('button', { name: 'Cancel rollout' }).click();
      await page.getByRole('button', { name: 'Keep it' }).click();
      assert.notEqual(await rolloutField('patient', '.spec.cancelled'), 'true');
      await act(page, 'Cancel rollout', 'The rollout is cancelled');
      await stateIs(page, 'Cancelled');
      assert.equal(await page.getByRole('group', { name: 'Actions' }).getByRole('button').count(), 0);
    });
    assert.equal(await shootField('patient-1', '.spec.kubernetes.version'), '1.34.1');
  });

  it('follows one until it halts, and resumes it without the failed cluster', async (test) => {
    // A rollout waits for a cluster whose state is unknown, but it can be told to change one that has failed.
    const lastUpdateTime = new Date().toISOString();
    const lastOperation = { type: 'Reconcile', state: 'Failed', progress: 40, description: 'No', lastUpdateTime };
    await newBatch(test, 'doomed', {}, { lastOperation });
    const form = 'name=doomed&change=reconcile&labelSelector=batch%3Ddoomed&includeUnhealthy=true&timeout=1s';
    await visit(`/new-rollout?${form}`, async (page) => {
      await showPlan(page);
      await page.getByRole('button', { name: 'Create rollout' }).click();
      await stateIs(page, 'Halted');
      const canary = await page.getByRole('table', { name: 'Failed' }).getByRole('link').textContent();
      await act(page, 'Resume', 'The rollout is resumed', (dialog) => dialog.getByLabel('Skip 1 failed').check());
      await page.getByRole('table', { name: 'Skipped' }).getByRole('link', { name: canary }).waitFor();
      assert.equal(await rolloutField('doomed', '.spec.skip[*]'), `garden-local/${canary}`);
    });
  });

  it('drops a plan that arrives after an edit', () => visit(PLANNED, async (page) => {
    await page.route(/\/v1\/rollouts$/, () => {});
    await Promise.all([page.waitForRequest(/\/v1\/rollouts$/), showPlan(page)]);
    await Promise.all([page.waitForEvent('requestfailed'), page.getByLabel('Soak').fill('1h')]);
    await page.getByText('once you have seen the plan').waitFor();
  }));

  it('says what is wrong with the form, and offers no rollout that changes nothing', () =>
    visit('/new-rollout?name=wrong&kubernetesVersion=new', async (page) => {
      const steps = [
        [{}, /or else choose the whole fleet/],
        [{ Labels: 'nonesuch', 'Wave sizes': '1, few' }, /^The wave sizes must be whole numbers/],
        [{ 'Wave sizes': '1 2' }, /^The Kubernetes version must be a whole version/],
        [{ 'New version': '1.34.3' }, /^There is nothing to roll out/],
      ];
      for (const [fields, text] of steps) {
        for (const [label, value] of Object.entries(fields)) await page.getByLabel(label).fill(value);
        await showPlan(page);
        await page.getByRole('region', { name: 'Plan' }).getByText(text).waitFor();
        assert.equal(await page.getByRole('button', { name: 'Create rollout' }).count(), 0);
      }
    }));

  it('keeps what clusters and users wrote as text', () => {
    const clusters = ['Failed', 'Skipped'].map((state) =>
      ({ kind: 'Shoot', namespace: 'a', name: state, wave: 1, state, message: MARKUP }),
    );
    const amend = (rollout) =>
      ({ ...rollout, message: MARKUP, selection: MARKUP, creator: MARKUP, warnings: [MARKUP], clusters });
    const prepare = async (page) => {
      for (const route of ['', '/resume']) await amendAnswers(page, `/v1/rollouts/${DEMO}${route}`, amend);
    };
    return visit(`/rollouts/${DEMO}`, async (page) => {
      await page.getByRole('button', { name: 'Resume' }).click();
      await page.getByRole('dialog').getByRole('list', { name: 'Failed' }).getByText(MARKUP).waitFor();
      assert.equal(await page.locator('main').getByText(MARKUP).count(), 6);
      await assertNoMarkup(page);
    }, { prepare });
  });

  it('shows plans on a read-only server, and offers no write', async (test) => {
    const server = await sandbox.serve(['--read-only']);
    test.after(server.stop);
    await visit(PLANNED, async (page) => {
      await showPlan(page);
      await page.getByText('This server is read-only').waitFor();
      await page.getByText('This server does not run controller rollout').waitFor();
      await rowOf(page, 'healthy').waitFor();
      assert.equal(await page.getByRole('button', { name: 'Create rollout' }).count(), 0);

      await page.goto(`/#/rollouts/${DEMO}`);
      await page.getByRole('button', { name: 'Resume' }).click();
      await page.getByRole('dialog').getByText('This server is read-only').waitFor();
      assert.deepEqual(await page.getByRole('dialog').getByRole('button').allTextContents(), ['Close']);
    }, { origin: server.origin });
  });

  it('gives the server’s words for a missing right or a missing CRD', async () => {
    await visit('/rollouts', async (page) => {
      await page.getByRole('alert').getByText(/this needs list on rollouts/).waitFor();
      await page.goto(`/#${PLANNED}`);
      await showPlan(page);
      await page.getByRole('alert').getByText(/this needs create on rollouts/).waitFor();
    }, { token: await newCaller('bystander') });

    const json = { code: 14, message: 'the garden does not serve rollouts; run `espalier crds --rollouts`' };
    const prepare = (page) => page.route(/\/v1\/rollouts/, (route) => route.fulfill({ status: 503, json }));
    await visit('/rollouts', (page) => page.getByRole('alert').getByText(json.message).waitFor(), { prepare });
  });
}

/** Makes two Shoots with the label `batch=NAME`, on a seed where nothing acts. Their rollout goes with them. */
async function newBatch(test, name, spec, status) {
  test.after(() => sandbox.kubectl('delete', 'rollout', name, '--ignore-not-found', '--wait=false'));
  const metadata = { labels: { 'espalier.dev/simulated': 'true', batch: name } };
  for (const index of [1, 2]) {
    await newShoot(test, `${name}-${index}`, { metadata, spec: { seedName: 'elsewhere', ...spec }, status });
  }
}

function rolloutField(name, path) {
  return sandbox.kubectl('get', 'rollout', name, `-ojsonpath={${path}}`);
}

function showPlan(page) {
  return page.getByRole('button', { name: 'Show the plan' }).click();
}

function stateIs(page, state) {
  return page.getByRole('region', { name: 'State' }).getByRole('heading', { name: state }).waitFor();
}

async function act(page, action, outcome, choose) {
  await page.getByRole('group', { name: 'Actions' }).getByRole('button', { name: action }).press('Enter');
  const dialog = page.getByRole('dialog', { name: action });
  await choose?.(dialog);
  await dialog.getByRole('button', { name: action }).click();
  await dialog.getByText(outcome).waitFor();
  await dialog.getByRole('button', { name: 'Close' }).click();
}

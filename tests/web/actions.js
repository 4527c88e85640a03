import assert from 'node:assert/strict';
import { it } from 'node:test';
import { hasFocus } from './support/browser.js';
import { newShoot, patchShoot, sandbox, shootField, visit } from './support/world.js';

export function actionTests() {
  it('writes only after the confirmation', () => visit('/shoots/garden-local/workerless', async (page) => {
    const isRequested = async () => (await shootField('workerless', '.spec.hibernation.enabled')) === 'true';
    const dialog = await rehearse(page, 'Hibernate');
    await dialog.getByText('simulated').waitFor();
    await hasFocus(dialog.getByRole('button', { name: 'Cancel' }));
    await page.keyboard.press('Escape');
    await dialog.waitFor({ state: 'detached' });
    assert.equal(await isRequested(), false);

    await rehearse(page, 'Hibernate');
    for (const key of ['Tab', 'Enter']) await page.keyboard.press(key);
    await dialog.getByText('Hibernation is requested').waitFor();
    assert.equal(await isRequested(), true);
    await page.keyboard.press('Enter');
    await hasFocus(page.getByRole('button', { name: 'Wake' }));

    await confirm(await rehearse(page, 'Wake'), 'Wake', 'Waking is requested');
    assert.equal(await isRequested(), false);
  }));

  it('shows what maintenance would do', () => visit('/shoots/garden-local/healthy', async (page) => {
    const dialog = await rehearse(page, 'Maintain');
    await dialog.getByText('No version would change').waitFor();
    await dialog.getByRole('list', { name: 'Restarts and tasks' }).getByText(/restart the controllers/).waitFor();
    await confirm(dialog, 'Maintain', 'Maintenance is requested');
  }));

  it('shows what a rotation would do, and asks for that step', async (test) => {
    // No controller takes the request up, since the Shoot's seed does not exist.
    const metadata = { labels: {} };
    await newShoot(test, 'rotated', { metadata, spec: { seedName: 'nowhere' }, status: { seedName: 'nowhere' } });
    await visit('/shoots/garden-local/rotated', async (page) => {
      const dialog = await rehearse(page, 'Rotate');
      await dialog.getByRole('list', { name: 'Effects' }).getByText(/gets new CAs/).waitFor();
      await confirm(dialog, 'Rotate', 'This step of the rotation is requested');
      const operation = await shootField('rotated', '.metadata.annotations.gardener\\.cloud/operation');
      assert.equal(operation, 'rotate-credentials-start');
    });
  });

  it('maintains only by the plan that was confirmed, and then shows the result', async (test) => {
    const maintenance = { autoUpdate: { kubernetesVersion: false } };
    await newShoot(test, 'planned', { spec: { kubernetes: { version: '1.34.1' }, maintenance } });
    await visit('/shoots/garden-local/planned', async (page) => {
      const dialog = await rehearse(page, 'Maintain');
      await dialog.getByText('No version would change').waitFor();
      await patchShoot('planned', { spec: { maintenance: { autoUpdate: { kubernetesVersion: true } } } });
      await confirm(dialog, 'Maintain', 'The plan has changed');
      await dialog.getByText('kubernetes: 1.34.1 → 1.34.3').waitFor();
      assert.equal(await shootField('planned', '.spec.kubernetes.version'), '1.34.1');

      await confirm(dialog, 'Maintain', 'Maintenance is requested');
      await dialog.getByRole('button', { name: 'Close' }).click();
      const nodes = page.getByRole('region', { name: 'Components' }).getByRole('listitem');
      await nodes.getByText(/^Maintenance\s*Succeeded\s*\d+s ago$/).waitFor();
      await nodes.getByText(/1\.34\.1.*1\.34\.3/).waitFor();
    });
  });

  it('sends what is confirmed, though the view or the page is left at once', async (test) => {
    const confirmAndGo = (dialog, address) => dialog.locator('.primary').evaluate((button, to) => {
      button.click();
      location.href = to;
    }, address);
    const becomes = (enabled) =>
      sandbox.kubectl('wait', 'shoot/hasty', '-ngarden-local', `--for=jsonpath={.spec.hibernation.enabled}=${enabled}`);
    await newShoot(test, 'hasty');
    await visit('/shoots/garden-local/hasty', async (page) => {
      await confirmAndGo(await rehearse(page, 'Hibernate'), '#/seeds');
      await page.getByRole('dialog').getByText('Hibernation is requested').waitFor();
      await becomes(true);
      await page.getByRole('button', { name: 'Close' }).click();
      await page.goBack();
      await confirmAndGo(await rehearse(page, 'Wake'), 'about:blank');
      await becomes(false);
    });
  });

  it('offers nothing for a Shoot that is being deleted', async (test) => {
    await newShoot(test, 'leaving', { metadata: { finalizers: ['example.com/hold'] } });
    await visit('/shoots/garden-local/leaving', async (page) => {
      const actions = page.getByRole('group', { name: 'Actions' });
      await actions.getByRole('button', { name: 'Maintain' }).waitFor();
      await sandbox.kubectl('delete', 'shoot', 'leaving', '-ngarden-local', '--wait=false');
      await actions.getByText('It is being deleted').waitFor();
      assert.equal(await actions.getByRole('button').count(), 0);
    });
  });

  it('backs up', async () => {
    const namespace = '-nshoot--local--rolling';
    // The controller saves any other change before the page can.
    await sandbox.kubectl('annotate', 'machines', '--all', namespace, 'noted=yes');
    await visit('/shoots/garden-local/rolling', async (page) => {
      const dialog = await rehearse(page, 'Back up');
      await dialog.getByText(/KiB of at most/).waitFor();
      await confirm(dialog, 'Back up', 'The backup is saved');
    });
  });

  it('offers a retry once an operation has failed', () => visit('/shoots/garden-local/meltdown', async (page) => {
    await page.getByRole('button', { name: 'Maintain' }).waitFor();
    assert.equal(await page.getByRole('button', { name: 'Retry' }).count(), 0);
    await patchShoot('meltdown', { status: { lastOperation: { state: 'Failed' } } }, '--subresource=status');
    await confirm(await rehearse(page, 'Retry'), 'Retry', 'A retry is requested');
    await page.getByText('retry requested').waitFor();
  }));

  it('cannot confirm what the dry run refuses', () => visit('/shoots/garden-local/creating', async (page) => {
    await page.getByRole('button', { name: 'Back up' }).click();
    const dialog = page.getByRole('dialog');
    await dialog.getByRole('alert').getByText('Refused', { exact: true }).waitFor();
    assert.equal(await dialog.getByRole('button', { name: 'Back up' }).isDisabled(), true);
  }));
}

async function rehearse(page, action) {
  await page.getByRole('group', { name: 'Actions' }).getByRole('button', { name: action }).press('Enter');
  const dialog = page.getByRole('dialog', { name: action });
  await dialog.getByText('This would be written').waitFor();
  return dialog;
}

async function confirm(dialog, action, outcome) {
  await dialog.getByRole('button', { name: action }).click();
  await dialog.getByText(outcome).waitFor();
}

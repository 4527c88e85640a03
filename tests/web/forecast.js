import assert from 'node:assert/strict';
import { it } from 'node:test';
import { newShoot, patchShoot, shootField, visit } from './support/world.js';

export function forecastTests() {
  it('shows a schedule on the timeline and in the agenda', async () => {
    // Half a day away, so that it does not fire during the tests.
    const hour = (new Date().getUTCHours() + 12) % 24;
    await patchShoot('rolling', { spec: { hibernation: { schedules: [{ start: `0 ${hour} * * *` }] } } });
    await visit('/forecast?name=rolling', async (page) => {
      await page.getByRole('img', { name: 'Timeline' }).getByText('Hibernate').waitFor();
      const event = page.getByRole('listitem').filter({ hasText: 'Hibernate' }).first();
      await event.getByText(`${String(hour).padStart(2, '0')}:00`).first().waitFor();
      await event.getByText('simulated').waitFor();
      await event.getByRole('link').click();
      await page.getByRole('region', { name: 'What comes next' }).getByText('Hibernate').first().waitFor();
    });
  });

  it('links a KKP Cluster’s update to the Cluster', () => visit('/forecast?name=thicket', async (page) => {
    const event = page.getByRole('listitem').filter({ hasText: 'Automatic upgrade' });
    await event.getByRole('link', { name: 'thicket', exact: true }).click();
    await page.getByRole('region', { name: 'Verdict' }).getByText(/etcd is down/).first().waitFor();
    assert.match(page.url(), /#\/clusters\/thicket\?seed=local$/);
  }));

  it('shows how far a page reaches', () => visit('/forecast?name=empty&days=365', async (page) => {
    const timeline = page.getByRole('img', { name: 'Timeline' });
    await timeline.getByText('Later pages').waitFor();
    await page.getByRole('button', { name: 'Next' }).click();
    await timeline.getByText('Earlier pages').waitFor();
  }));

  it('previews the expiry of a version', () => visit('/forecast?name=healthy&kinds=FORCED_UPGRADE,BLOCKED_UPGRADE',
    async (page) => {
      await page.getByText('Nothing is due').waitFor();
      await page.getByText('What if a version expired?').click();
      await page.getByLabel('Version to expire').fill(await shootField('healthy', '.spec.kubernetes.version'));
      await page.getByRole('button', { name: 'Preview' }).click();
      await page.getByText('nothing is written').waitFor();
      await page.getByRole('listitem').getByText('Only with the expiry').first().waitFor();
    },
  ));

  it('finds Shoots by a part of their names', async (test) => {
    const spec = { hibernation: { schedules: [{ start: `0 ${(new Date().getUTCHours() + 12) % 24} * * *` }] } };
    for (const name of ['night-owl', 'barn-owl']) await newShoot(test, name, { spec });
    await visit('/forecast?name=OWL&days=1&kinds=HIBERNATE', async (page) => {
      await page.getByText('2 events').waitFor();
      const owners = await page.getByRole('region', { name: 'Events' }).getByRole('link').allTextContents();
      assert.deepEqual(owners.sort(), ['garden-local/barn-owl', 'garden-local/night-owl']);
      await page.getByLabel('Name', { exact: true }).fill('nosuch');
      await page.getByText('No Shoot that you may see is named nosuch.').waitFor();
    });
  });

  it('keeps a typed what-if, and stretches the period to it', () => visit('/forecast?name=healthy', async (page) => {
    await page.getByText('What if a version expired?').click();
    await page.getByLabel('Version to expire').fill('1.34.3');
    await page.getByLabel('On (UTC)').fill(new Date(Date.now() + 60 * 86_400_000).toISOString().slice(0, 10));
    await page.getByLabel('Period').selectOption('30 days');
    await page.waitForURL(/days=30/);
    await page.getByRole('button', { name: 'Preview' }).click();
    await page.getByText('The period is stretched to').waitFor();
    await page.getByRole('listitem').getByText('Only with the expiry').first().waitFor();

    await page.getByLabel('Version to expire').fill('9.9.9');
    await page.getByRole('button', { name: 'Preview' }).click();
    await page.getByRole('alert').getByText(/^The what-if: no CloudProfile lists Kubernetes/).waitFor();
  }));
}

import { it } from 'node:test';
import { patchShoot, shootField, visit } from './support/world.js';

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
}

import { it } from 'node:test';
import { sandbox, visit } from './support/world.js';

export function shadowTests() {
  it('says when nothing is shadowed', () => visit('/shadow', async (page) => {
    await page.getByText('No controller runs in shadow mode').waitFor();
  }));

  it('shows the fields that a controller would change', async (test) => {
    const namespace = '-nshoot--local--healthy';
    const [deployment] = (await sandbox.kubectl('get', 'machinedeployments', namespace, '-oname')).split('\n');
    await sandbox.kubectl('patch', deployment, namespace, '--type=merge', '-p', '{"spec": {"minReadySeconds": 4321}}');
    const config = { shadow: { gracePeriod: '1s' } };
    const server = await sandbox.serve(['--shadow', 'worker', '--worker-type', 'local'], config);
    test.after(server.stop);

    await visit('/shadow', async (page) => {
      await page.getByRole('row').filter({ hasText: '/spec/minReadySeconds' }).getByText('4321').waitFor();
      await page.getByLabel('Namespace').fill('nonesuch');
      await page.getByText('No differences match').waitFor();
    }, { origin: server.origin });
  });
}

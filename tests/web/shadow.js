import assert from 'node:assert/strict';
import { it } from 'node:test';
import { amendAnswers, sandbox, visit } from './support/world.js';

export function shadowTests() {
  it('says when nothing is shadowed', () => visit('/shadow', async (page) => {
    await page.getByText('No controller runs in shadow mode').waitFor();
  }));

  it('shows the fields that a controller would change or create', async (test) => {
    const namespace = '-nshoot--local--healthy';
    const [deployment] = (await sandbox.kubectl('get', 'machinedeployments', namespace, '-oname')).split('\n');
    await sandbox.kubectl('patch', deployment, namespace, '--type=merge', '-p', '{"spec": {"minReadySeconds": 4321}}');
    await sandbox.kubectl('delete', 'machineclasses', '--all', '-nshoot--local--empty');
    const config = { shadow: { gracePeriod: '1s' } };
    const server = await sandbox.serve(['--shadow', 'worker', '--worker-type', 'local'], config);
    test.after(server.stop);

    await visit('/shadow', async (page) => {
      await page.getByRole('row').filter({ hasText: '/spec/minReadySeconds' }).getByText('4321').waitFor();
      const creation = page.getByRole('article').filter({ hasText: /^create\s*MachineClass/ });
      await creation.getByRole('row').filter({ hasText: '/providerSpec' }).getByText('withheld').waitFor();
      assert.deepEqual(await creation.getByRole('columnheader').allTextContents(), ['Field', 'Would be']);
      await page.getByLabel('Namespace').fill('nonesuch');
      await page.getByText('No differences match').waitFor();
    }, { origin: server.origin });
  });

  it('shows a long value whole, and without escapes', () => {
    const script = Array.from({ length: 40 }, (_, line) => `echo "line ${line}"`).join('\n');
    const differences = [{ path: '/data/script', before: '"1"', after: JSON.stringify(script) }];
    const since = new Date().toISOString();
    const write = { controller: 'shoot', verb: 'patch', kind: 'ConfigMap', name: 'boot', since, differences };
    const report = { controllers: ['shoot'], writes: [write], totalSize: 1 };
    const prepare = (page) => amendAnswers(page, '/v1/shadow-writes', (answer) => ({ ...answer, ...report }));
    return visit('/shadow', async (page) => {
      await page.getByText(`${script.length} characters`).click();
      assert.deepEqual(await page.locator('td code').allInnerTexts(), ['"1"', script]);
    }, { prepare });
  });
}

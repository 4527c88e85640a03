import assert from 'node:assert/strict';
import { it } from 'node:test';
import { apply, eventually, get, kubectl, patch } from './support/cluster.js';
import { installOnSeed, withPod } from './support/release.js';

const SHOOT = 'shoot built -ngarden-local';

function succeeds(type) {
  const condition = `jsonpath={.status.lastOperation.type}=${type}`;
  return kubectl(`wait ${SHOOT} --timeout=170s --for=${condition}`)
    .then(() => kubectl(`wait ${SHOOT} --timeout=170s --for=jsonpath={.status.lastOperation.state}=Succeeded`));
}

export function shootTests() {
  it('builds, checks, moves and deletes a Shoot', () => {
    // Both seeds are the one cluster here.
    const seeds = [{ name: 'local' }, { name: 'local-2' }];
    const values = { seeds, controllers: ['shoot', 'shoot-care', 'worker'], apiWrites: [] };
    return withPod(installOnSeed({ name: 'builder', example: 'all-in-one', values }), async (pod) => {
      const spec = { ...(await get('shoot healthy -ngarden-local')).spec, networking: { type: 'local' } };
      const metadata = { name: 'built', namespace: 'garden-local' };
      await apply([{ apiVersion: 'core.gardener.cloud/v1beta1', kind: 'Shoot', metadata, spec }]);
      await succeeds('Create');
      await eventually(async () => {
        const { conditions } = (await get(SHOOT)).status;
        assert.deepEqual(conditions.map((it) => it.status), ['True', 'True', 'True']);
      });
      assert.ok((await pod.call('POST /v1/namespaces/garden-local/shoots/built/kubeconfig', {})).kubeconfig);
      await patch(SHOOT, { spec: { seedName: 'local-2' } });
      await succeeds('Restore');
      await kubectl(`delete ${SHOOT} --timeout=170s`);
    });
  });
}

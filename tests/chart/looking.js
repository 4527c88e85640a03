import assert from 'node:assert/strict';
import { readFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { describe, it } from 'node:test';
import { apply, eventually, kubectl, start } from './support/cluster.js';
import { CHART, render } from './support/helm.js';
import { GARDEN, HOST, identity, install, installOnSeed, rights, withPod, writeRights } from './support/release.js';

const SHOOTS = '/v1/namespaces/garden-local/shoots';
const RECIPIENT = 'age1ew4rye8vr9vwhrm2qcq6t7x7xjvv9pwrfgunyzyy8auumfgnd3msel5hfu';
const schema = JSON.parse(await readFile(`${CHART}/values.schema.json`, 'utf8'));
const CONTROLLERS = schema.definitions.controllers.items.enum;

async function assertReadsAnswer(pod) {
  const lists = ['shoots', 'seeds', 'clusters', 'worker-states', 'kubermatic/seeds', 'kubermatic/configurations'];
  for (const list of lists) {
    await eventually(async () => {
      const { totalSize, sources } = await pod.call(`GET /v1/${list}`);
      assert.ok(totalSize > 0, list);
      assert.deepEqual(sources.filter((source) => source.stale), []);
    });
  }
  for (const part of ['mcm', 'worker-state', 'hibernation/preview', 'maintenance/preview']) {
    await pod.call(`GET ${SHOOTS}/healthy/${part}`);
  }
  await pod.call('GET /v1/clusters/nursery/describe');
  const { events, gaps = [] } = await pod.call('GET /v1/forecast');
  assert.ok(events.length > 0);
  assert.deepEqual(gaps, []);
  const description = JSON.stringify(await pod.call(`GET ${SHOOTS}/failing/describe`));
  assert.match(description, /QuotaExceeded/);
  assert.doesNotMatch(description, /cannot list its/);
  return description;
}

function assertHarmless({ objects }) {
  assert.deepEqual(writeRights(objects), []);
  assert.deepEqual(rights(objects).filter((right) => /secrets$|shootstates|\*/.test(right)), []);
}

export function lookingTests() {
  it('by default reads the fleet, and can neither write nor read a secret', () => {
    return withPod(install({ name: 'look', values: { seeds: [{ name: 'local' }] } }), async (pod) => {
      assert.match(await assertReadsAnswer(pod), /cannot list ShootStates/);
      assertHarmless(pod);
      assert.match((await pod.send(`POST ${SHOOTS}/healthy/hibernate`, {})).text, /ReadOnly/);
      for (const action of ['get secrets -A', 'get shootstates -A', 'delete shoot healthy -ngarden-local']) {
        await assert.rejects(kubectl(`${action} --as=system:serviceaccount:${HOST}:look`), /Forbidden/);
      }
    });
  });

  it('shows a backup\'s age with the grant, also without TLS', () => {
    const values = { grants: { shootStates: true }, tls: { enabled: false } };
    return withPod(install({ name: 'age', values }), async (pod) => {
      assert.doesNotMatch(JSON.stringify(await pod.call(`GET ${SHOOTS}/healthy/describe`)), /cannot list/);
      assert.ok((await pod.call('GET /v1/backup-readiness')).totalSize > 0);
      assert.match((await pod.send('GET /metrics')).text, /espalier_backups\{freshness="fresh"\}/);
    });
  });

  it('serves tenants beside a virtual garden, with no right to write or to read a secret', async () => {
    const values = { seeds: [{ name: 'local', kubeconfigSecret: 'local-kubeconfig' }] };
    const release = { name: 'api', example: 'api', values };
    const [garden, seed] = await Promise.all([identity('garden', release), identity('seed', release)]);
    const kubeconfigs = { 'garden-kubeconfig': garden.kubeconfig, 'local-kubeconfig': seed.kubeconfig };
    await withPod(install(release, kubeconfigs), async (pod) => {
      await assertReadsAnswer(pod);
      [garden, seed].forEach(assertHarmless);
      assert.deepEqual(rights(pod.objects), []);
      // This goes with the caller's token.
      await pod.call(`POST ${SHOOTS}/workerless/hibernate`, {});
    });
  });

  it('takes a seed from a Secret in the pod\'s own cluster', async () => {
    const values = { seedSecrets: true, garden: { kubeconfigSecret: 'garden-kubeconfig' } };
    const release = { name: 'secrets', values };
    const [garden, seed] = await Promise.all([identity('garden', release), identity('seed', release)]);
    const metadata = { name: 'local', namespace: HOST, labels: { 'espalier.dev/seed': 'local' } };
    await apply([{ apiVersion: 'v1', kind: 'Secret', metadata, data: { kubeconfig: btoa(seed.kubeconfig) } }]);
    await withPod(install(release, { 'garden-kubeconfig': garden.kubeconfig }), async (pod) => {
      await assertReadsAnswer(pod);
      assert.deepEqual(rights(pod.objects), ['list secrets']);
    });
  });

  it('gives the rights to other subjects', async () => {
    const values = { rbac: { only: 'garden', subjects: [{ kind: 'User', name: 'espalier' }] } };
    await apply(await render({ name: 'user', namespace: GARDEN, values }));
    await kubectl('get shoots -A --as=espalier');
  });

  it('knows every controller of the program', async () => {
    const help = await start(['serve', '-h'], {}, /--controllers[^]*?possible\s+values:([^\]]*)\]/);
    await help.stop();
    assert.deepEqual(help.announcement[1].match(/[a-z-]+/g).sort(), CONTROLLERS.toSorted());
  });

  // Together, one controller's rights would hide what another lacks.
  describe('has what a shadow reads, and no write, for', { concurrency: 3 }, () => {
    for (const name of CONTROLLERS.filter((name) => name !== 'garden')) {
      const history = { url: `file://${tmpdir()}/never-written-by-a-shadow`, recipients: [RECIPIENT] };
      const [config, grants] = [{ controllers: { event: {} } }, { secrets: true, shootStates: true }];
      const values = { shadow: [name], history, workerType: 'local', config, grants };
      it(name, () => withPod(installOnSeed({ name: `shadow-${name}`, values }), async (pod) => {
        assert.deepEqual(await pod.settled(), new Set([name]));
        assert.deepEqual(writeRights(pod.objects), []);
      }));
    }
  });
}

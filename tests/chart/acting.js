import assert from 'node:assert/strict';
import { readFile } from 'node:fs/promises';
import { after, before, describe, it } from 'node:test';
import { apply, eventually, get, kubectl, patch } from './support/cluster.js';
import { CHART, render, run } from './support/helm.js';
import { GARDEN, HOST, install, installOnSeed, withPod, writeRights } from './support/release.js';

const SHOOTS = '/v1/namespaces/garden-local/shoots';
const CORE = 'core.gardener.cloud/v1beta1';
const MACHINE = 'machine.sapcloud.io/v1alpha1';
const LONG_AGO = '2020-01-01T00:00:00Z';
const STATUS = '--subresource=status';

/** `key` is `name` or `namespace/name`. */
function object(apiVersion, kind, key, { metadata, ...rest } = {}) {
  const [name, namespace] = key.split('/').reverse();
  return { apiVersion, kind, metadata: { name, namespace, ...metadata }, ...rest };
}

async function shoot(name, spec, metadata) {
  const usual = (await get('shoot workerless -ngarden-local')).spec;
  const merged = { ...usual, hibernation: {}, ...spec };
  return object(CORE, 'Shoot', `garden-local/${name}`, { metadata, spec: merged });
}

/** The writes in a pod's log, in the form of rights. */
function writes(pod) {
  const lines = pod.log().split('\n').filter((line) => line.includes('"message":"wrote"'));
  return lines.map((line) => {
    const entry = JSON.parse(line);
    const { verb, kind, subresource, object } = entry.fields ?? entry;
    const plural = kind.toLowerCase().replace(/s$/, 'se').replace(/y$/, 'ie') + 's';
    return { right: `${verb} ${subresource ? `${plural}/${subresource}` : plural}`, object };
  });
}

/** Waits for these writes, each such as `patch shoots/status NAME`, where NAME is part of the object's key. */
function wrote(pod, ...wanted) {
  return eventually(() => {
    const done = writes(pod);
    const isDone = (write) => {
      const [verb, resource, name = ''] = write.split(' ');
      return done.some(({ right, object }) => right === `${verb} ${resource}` && object.includes(name));
    };
    assert.deepEqual(wanted.filter((write) => !isDone(write)), []);
  });
}

export function actingTests() {
  it('backs up from a release on the seed', async () => {
    await kubectl('delete shootstate large -ngarden-local --ignore-not-found');
    await withPod(installOnSeed({ name: 'seed', example: 'seed' }), async (pod) => {
      await wrote(pod, 'create shootstates large');
      await get(`lease espalier-seed-local -n${GARDEN}`);
    });
  });

  it('runs all in one, with every metric that an alert reads', () => {
    return withPod(install({ name: 'all', example: 'all-in-one' }), async (pod) => {
      assert.equal((await pod.settled()).size, 34);
      await get(`lease espalier-garden espalier-seed-local -n${HOST}`);
      const { text } = await pod.send('GET /metrics');
      const read = new Set((await readFile(`${CHART}/alerts.yaml`, 'utf8')).match(/espalier_\w+/g));
      // No shadow runs here.
      read.delete('espalier_shadow_writes');
      assert.deepEqual([...read].filter((metric) => !text.includes(`\n${metric}`)), []);
    });
  });

  it('has objects for the Prometheus operator', async () => {
    const labels = { release: 'prometheus' };
    const serviceMonitor = { enabled: true, labels, tlsConfig: { serverName: 'espalier' } };
    const values = { serviceMonitor, prometheusRule: { enabled: true, labels } };
    const objects = await apply(await render({ name: 'watched', namespace: HOST, values }));
    const find = (kind) => objects.find((it) => it.kind === kind);
    assert.equal(find('ServiceMonitor').spec.endpoints[0].port, find('Service').spec.ports[0].name);
    assert.equal(find('PrometheusRule').metadata.labels.release, 'prometheus');
    assert.equal(find('PrometheusRule').spec.groups[0].name, 'espalier');
  });

  it('has the fleet\'s metrics scraped with a token, and their alerts', async () => {
    const serviceMonitor = { enabled: true, tlsConfig: { serverName: 'espalier' } };
    const fleetMetrics = { enabled: true, tokenSecret: 'viewer' };
    const values = { serviceMonitor, fleetMetrics, prometheusRule: { enabled: true } };
    const objects = await apply(await render({ name: 'fleet', namespace: HOST, values }));
    const all = (kind, field) => objects.filter((it) => it.kind === kind).flatMap((it) => it.spec[field]);
    const endpoint = all('ServiceMonitor', 'endpoints').find((it) => it.authorization);
    assert.equal(endpoint.authorization.credentials.name, 'viewer');
    assert.ok(all('PrometheusRule', 'groups').some((group) => group.name.includes('fleet')));
  });

  describe('with everything on', everythingTests);
}

function everythingTests() {
  let pod;
  before(async () => {
    const seedControllers = ['mcm', 'worker', 'worker-state', 'shoot-state', 'cluster-status'];
    const quota = { projectSelector: {}, config: { spec: { hard: { 'count/secrets': '100' } } } };
    const config = { controllers: {
      project: { minimumLifetimeDays: 0, staleGracePeriodDays: 0, quotas: [quota] },
      seed: { syncPeriod: '1s', shootMonitorPeriod: '1s' },
      event: {},
    } };
    const values = { config, controllers: ['garden', 'project-stale', 'shoot-quota', 'rollout', ...seedControllers] };
    pod = await installOnSeed({ name: 'everything', example: 'all-in-one', values });
    await pod.settled();
  });
  after(() => pod?.finish());

  describe('writes', { concurrency: 3 }, () => {
    it('backups', async () => {
      const plane = 'shoot--local--healthy';
      const resourceRef = { apiVersion: 'v1', kind: 'ConfigMap', name: 'state' };
      await apply([
        object('v1', 'ConfigMap', `${plane}/state`),
        object('extensions.gardener.cloud/v1alpha1', 'Infrastructure', `${plane}/healthy`),
      ]);
      const status = { resources: [{ name: 'state', resourceRef }] };
      await patch(`infrastructure healthy -n${plane} ${STATUS}`, { status });
      assert.ok((await pod.call(`POST ${SHOOTS}/healthy/backups`, {})).changed);
      await kubectl('delete shootstate large -ngarden-local');
      await wrote(pod, 'create shootstates large');
    });

    it('MCM', async () => {
      const [mcm, plane] = [`${SHOOTS}/empty/mcm`, '-nshoot--local--empty'];
      await pod.call(`POST ${mcm}/scale-to-zero`, {});
      await pod.call(`POST ${mcm}/destroy`, {});
      assert.deepEqual((await pod.call(`POST ${mcm}/deploy`, {})).skippedKinds ?? [], []);
      const kinds = 'sa,role,rolebinding,svc,deploy,pdb,verticalpodautoscaler,prometheusrule,servicemonitor';
      await kubectl(`label ${kinds},managedresource --all ${plane} app- role- origin- prometheus-`);
      await patch(`sa machine-controller-manager ${plane}`, { automountServiceAccountToken: true });
      await patch(`role machine-controller-manager ${plane}`, { rules: [] });
      await patch(`rolebinding machine-controller-manager ${plane}`, { subjects: [] });
      await patch(`verticalpodautoscaler machine-controller-manager-vpa ${plane}`, { spec: null });
      await pod.call(`POST ${mcm}/deploy`, {});
      await pod.call(`POST ${mcm}/destroy`, {});
    });

    it('a rollout to a KKP Cluster, and KKP status', async () => {
      const spec = { kind: 'Cluster', all: true, kubernetesVersion: '1.34.3', includeUnhealthy: true };
      await apply([object('espalier.dev/v1alpha1', 'Rollout', 'patch', { spec: { ...spec, ignoreWindows: true } })]);
      await wrote(pod, 'patch rollouts/status patch', 'patch clusters thicket');

      const below = '/v1/kubermatic';
      for (const [path, change] of [
        ['/v1/clusters/orchard', { userEmail: 'user@example.com' }],
        [`${below}/namespaces/kubermatic/seeds/local`, { clusters: 5 }],
        [`${below}/namespaces/kubermatic/configurations/kubermatic`, { kubermaticEdition: 'EE' }],
        [`${below}/resource-quotas/local`, { globalUsage: { cpu: '1' } }],
      ]) {
        assert.ok((await pod.call(`PATCH ${path}/status`, { patch: change })).changed);
      }
      await patch(`statefulset etcd -ncluster-thicket ${STATUS}`, { status: { readyReplicas: 3 } });
      await wrote(pod, 'patch clusters/status thicket');
    });

    it('a Worker that is restored, changed and deleted', async () => {
      const plane = 'shoot--local--restoring';
      const worker = `worker restoring -n${plane}`;
      // Another Worker's saved machines, under this one's names.
      const saved = await get('worker healthy -nshoot--local--healthy');
      const state = JSON.parse(JSON.stringify(saved.status.state).replaceAll('healthy', 'restoring'));
      const request = (operation) => ({ annotations: { 'gardener.cloud/operation': operation } });
      await patch(`${worker} ${STATUS}`, { status: { state } });
      await patch(worker, { metadata: request('restore') });
      await wrote(pod, ...['machinesets', 'machines', 'machinedeployments'].map((it) => `create ${it} ${plane}`));
      await patch(`secret user-data -n${plane}`, { stringData: { key: 'other' } });
      const pools = saved.spec.pools.map((pool) => ({ ...pool, minimum: 4, maximum: 4 }));
      await patch(worker, { metadata: request('reconcile'), spec: { region: 'other', pools } });
      await wrote(pod, ...['secrets', 'machineclasses', 'machinedeployments'].map((it) => `patch ${it} ${plane}`));

      const strays = ['Machine', 'MachineSet'].map((kind) => object(MACHINE, kind, 'shoot--local--large/stray'));
      await apply(strays);
      await kubectl('delete worker large -nshoot--local--large --timeout=170s');
    });

    it('a Project from its namespace to its deletion as stale', async () => {
      const member = { apiGroup: 'rbac.authorization.k8s.io', kind: 'User', name: 'member' };
      const spec = { namespace: 'garden-brief', owner: member, members: [{ ...member, role: 'extension:extra' }] };
      await apply([object(CORE, 'Project', 'brief', { spec })]);
      await wrote(pod, 'create namespaces garden-brief', 'create rolebindings brief:extra');
      await patch('clusterrole gardener.cloud:system:project:brief', { rules: [] });
      await patch('resourcequota gardener -ngarden-brief', { spec: { hard: { 'count/secrets': null } } });
      await patch('project brief', { spec: { members: [{ ...member, name: 'other', role: 'viewer' }] } });
      await wrote(pod, 'delete clusterroles brief:extra', 'patch clusterrolebindings', 'patch rolebindings');
      const status = { lastActivityTimestamp: null, staleSinceTimestamp: LONG_AGO, staleAutoDeleteTimestamp: null };
      await patch(`project brief ${STATUS}`, { status });
      await wrote(pod, 'delete projects brief', 'delete namespaces garden-brief');
    });

    it('protection', async () => {
      const [namespace, security] = ['garden-local', 'security.gardener.cloud/v1alpha1'];
      const bound = (apiVersion, kind) => [
        object(apiVersion, kind, `${namespace}/bound`),
        object(security, 'CredentialsBinding', `${namespace}/${kind.toLowerCase()}`, {
          provider: { type: 'local' }, credentialsRef: { apiVersion, kind, namespace, name: 'bound' },
        }),
      ];
      await apply([
        ...bound(CORE, 'InternalSecret'),
        ...bound(security, 'WorkloadIdentity'),
        object(CORE, 'CloudProfile', 'other', { spec: { kubernetes: { versions: [{ version: '1.34.3' }] } } }),
        object('v1', 'Secret', `${namespace}/plant`),
        object(CORE, 'Plant', `${namespace}/outside`, { spec: { secretRef: { name: 'plant' } } }),
      ]);
      const patched = ['internalsecrets', 'workloadidentities', 'cloudprofiles/status', 'plants/status', 'secrets'];
      await wrote(pod, ...patched.map((it) => `patch ${it}`));
    });

    it('named objects, a Bastion and an old Event', async () => {
      const resourceRef = { apiVersion: 'v1', kind: 'ConfigMap', name: 'named' };
      const involvedObject = { kind: 'ConfigMap', namespace: 'garden', name: 'named' };
      await apply([
        object('v1', 'ConfigMap', 'garden/named'),
        object('core.gardener.cloud/v1', 'ControllerDeployment', 'naming', { resources: [{ resourceRef }] }),
        object(CORE, 'ExposureClass', 'private'),
        object('operations.gardener.cloud/v1alpha1', 'Bastion', 'garden-local/stray'),
        object('v1', 'Event', 'garden/old', { involvedObject, lastTimestamp: LONG_AGO }),
      ]);
      await wrote(pod, 'patch configmaps named', 'patch controllerdeployments naming', 'patch exposureclasses');
      await wrote(pod, 'delete bastions stray', 'delete events garden/old');
    });

    it('a Seed with its extension and Secrets, whose gardenlet is lost', async () => {
      const labels = { 'gardener.cloud/role': 'shared' };
      const resources = [{ kind: 'Extension', type: 'always' }];
      await apply([
        object('v1', 'Secret', 'garden/shared', { metadata: { labels } }),
        object(CORE, 'ControllerRegistration', 'always', { spec: { resources, deployment: { policy: 'Always' } } }),
        object(CORE, 'Seed', 'lost', { spec: { provider: { type: 'local', region: 'local' } } }),
        object('seedmanagement.gardener.cloud/v1alpha1', 'ManagedSeed', 'garden/lost'),
        await shoot('stranded', { seedName: 'lost' }),
      ]);
      await wrote(pod, 'create controllerinstallations always', 'create secrets seed-lost/shared');
      await patch(`shoot stranded -ngarden-local ${STATUS}`, { status: { seedName: 'lost' } });
      const conditions = [{ type: 'GardenletReady', status: 'True' }];
      const status = { conditions, clientCertificateExpirationTimestamp: LONG_AGO };
      await patch(`seeds.core.gardener.cloud lost ${STATUS}`, { status });
      await patch('seeds.core.gardener.cloud lost', { spec: { provider: { region: 'other' } } });
      await kubectl('label namespace seed-lost gardener.cloud/role-');
      await kubectl('delete secret/shared controllerregistration/always -ngarden --wait=false');
      await wrote(pod, 'patch managedseeds', 'patch shoots/status stranded', 'delete secrets seed-lost/shared');
      await wrote(pod, 'delete controllerinstallations always');
    });

    it('the rights of an extension, and a ManagedSeedSet', async () => {
      const metadata = {
        labels: { 'authorization.gardener.cloud/custom-extensions-permissions': 'true' },
        annotations: { 'authorization.gardener.cloud/extensions-serviceaccount-selector': '{}' },
      };
      const labelled = { labels: { set: 'pool' } };
      const spec = {
        selector: { matchLabels: labelled.labels },
        template: { metadata: labelled },
        shootTemplate: { metadata: labelled, spec: { ...(await shoot('pool')).spec, seedName: undefined } },
      };
      await apply([
        object('rbac.authorization.k8s.io/v1', 'ClusterRole', 'for-extensions', { metadata }),
        object('seedmanagement.gardener.cloud/v1alpha1', 'ManagedSeedSet', 'garden/pool', { spec }),
      ]);
      await wrote(pod, 'create clusterrolebindings for-extensions', 'create shoots pool-0');
      const status = { observedGeneration: 1, lastOperation: { type: 'Create', state: 'Succeeded' } };
      await patch(`shoot pool-0 -ngarden ${STATUS}`, { status });
      await wrote(pod, 'create managedseeds pool-0');
      await kubectl('delete managedseedset pool -ngarden --timeout=170s');
    });

    it('a namespaced profile, and the ShootState of a Shoot that moves', async () => {
      await apply([
        object(CORE, 'NamespacedCloudProfile', 'garden-local/own', { spec: { parent: { name: 'local' } } }),
        object(CORE, 'ShootState', 'garden-local/moving'),
        await shoot('moving', { seedName: 'nowhere' }),
      ]);
      const status = { seedName: 'elsewhere', lastOperation: { type: 'Migrate', state: 'Processing' } };
      await patch(`shoot moving -ngarden-local ${STATUS}`, { status });
      await wrote(pod, 'patch namespacedcloudprofiles own', 'patch namespacedcloudprofiles/status own');
      await wrote(pod, 'patch shootstates moving', 'patch shoots/status moving');
    });

    it('a gardenlet\'s certificate', async () => {
      const subject = '/O=gardener.cloud:system:seeds/CN=gardener.cloud:system:seed:local';
      const key = ['-newkey', 'ed25519', '-nodes', '-keyout', '/dev/null'];
      const request = btoa(await run('openssl', ['req', '-new', ...key, '-subj', subject]));
      const usages = ['client auth', 'digital signature', 'key encipherment'];
      const spec = { request, usages, signerName: 'kubernetes.io/kube-apiserver-client' };
      await apply([object('certificates.k8s.io/v1', 'CertificateSigningRequest', 'gardenlet', { spec })]);
      await wrote(pod, 'patch certificatesigningrequests/approval');
    });

    it('Shoots that sleep, are upgraded, are retried and expire', async () => {
      const namespace = 'garden-local';
      const binding = (name, quotas) => object(CORE, 'SecretBinding', `${namespace}/${name}`, {
        provider: { type: 'local' }, secretRef: { namespace, name: 'local' }, quotas,
      });
      const using = (secretBindingName) => ({ secretBindingName, credentialsBindingName: undefined });
      const annotations = { 'gardener.cloud/operation': 'maintain' };
      await apply([
        object(CORE, 'Quota', `${namespace}/trial`, { spec: { clusterLifetimeDays: 1 } }),
        binding('trial', [{ namespace, name: 'trial' }]),
        await shoot('sleepy', { hibernation: { schedules: [{ start: '@every 1s' }] } }),
        await shoot('old', { ...using('trial'), kubernetes: { version: '1.33.0' } }, { annotations }),
        await shoot('limited'),
      ]);
      const lastOperation = { type: 'Create', state: 'Failed', lastUpdateTime: LONG_AGO };
      const lastErrors = [{ description: 'Simulated', codes: ['ERR_INFRA_RATE_LIMITS_EXCEEDED'] }];
      const status = { lastOperation, lastErrors, observedGeneration: 1 };
      await patch(`shoot limited -n${namespace} ${STATUS}`, { status });
      await wrote(pod, 'create credentialsbindings', 'patch shoots/status old', 'patch shoots/status sleepy');
      await eventually(async () => {
        const { metadata } = await get(`shoot limited -n${namespace}`);
        assert.equal(metadata.annotations['gardener.cloud/operation'], 'retry');
        assert.ok(metadata.labels['shoot.gardener.cloud/status']);
      });
      const expiry = `shoot.gardener.cloud/expiration-timestamp=${LONG_AGO}`;
      await kubectl(`annotate shoot old -n${namespace} --overwrite ${expiry}`);
      await wrote(pod, 'delete shoots old');
    });
  });

  it('has used every right to write', () => {
    const used = new Set(writes(pod).map((write) => write.right));
    // These verbs are asked for as part of another write, and the tests above have seen the Leases.
    // A Rollout is created only in a dry run, which asks whether the admission policy is in force.
    const implied = /^(bind|escalate|approve) | (leases|\S+\/(binding|finalizers))$|^create rollouts$/;
    assert.deepEqual(writeRights(pod.objects).filter((right) => !used.has(right) && !implied.test(right)), []);
  });
}

// Installs a release, and plays the kubelet for its Deployment.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { mkdir, mkdtemp, writeFile } from 'node:fs/promises';
import http from 'node:http';
import https from 'node:https';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { apply, cluster, eventually, kubectl, start } from './cluster.js';
import { render } from './helm.js';

const ACCOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';

/** Where the pods run, and the namespaces that stand for a virtual garden and for a seed elsewhere. */
export const [HOST, GARDEN, SEED] = ['espalier', 'in-the-garden', 'on-a-seed'];

export function createNamespaces() {
  const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
  const namespace = (name) => ({ apiVersion: 'v1', kind: 'Namespace', metadata: { name, labels } });
  return apply([HOST, GARDEN, SEED].map(namespace));
}

export function kubeconfig(token) {
  return JSON.stringify({
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': 'it',
    contexts: [{ name: 'it', context: { cluster: 'it', user: 'it' } }],
    clusters: [{ name: 'it', cluster: { server: cluster.server, 'certificate-authority-data': btoa(cluster.ca) } }],
    users: [{ name: 'it', user: { token } }],
  });
}

/** Applies only a release's rights in the `garden` or on a `seed`, and returns a kubeconfig that has no others. */
export async function identity(only, { name, example, values }) {
  const namespace = only === 'garden' ? GARDEN : SEED;
  const objects = await apply(await render({ name, namespace, example, values: { ...values, rbac: { only } } }));
  assert.deepEqual(objects.map((it) => it.kind).filter((kind) => !kind.includes('Role')), ['ServiceAccount']);
  return { objects, kubeconfig: kubeconfig(await kubectl(`create token ${name} -n${namespace}`)) };
}

/** A release on a seed. Its identity in the garden is another, so that a right in the wrong cluster does not count. */
export async function installOnSeed({ name, example, values }) {
  const garden = { kubeconfigSecret: 'garden-kubeconfig', namespace: GARDEN };
  const release = { name, example, values: { seeds: [{ name: 'local' }], ...values, garden } };
  const inGarden = await identity('garden', release);
  const pod = await install(release, { 'garden-kubeconfig': inGarden.kubeconfig });
  return { ...pod, objects: [...pod.objects, ...inGarden.objects] };
}

/** Returns once the pod is ready. `kubeconfigs` are the Secrets that it may mount, by name. */
export async function install({ name, example, values }, kubeconfigs = {}) {
  const objects = await apply(await render({ name, namespace: HOST, example, values }));
  const find = (kind, name) => objects.find((it) => it.kind === kind && it.metadata.name === name);
  const { template } = find('Deployment', name).spec;
  const [container] = template.spec.containers;

  const root = await mkdtemp(join(cluster.home, 'pod-'));
  const remap = (value) => value
    .replace(/\/etc\/espalier|\/var\/run\/secrets/g, (path) => root + path)
    .replace('https://kubernetes.default.svc', cluster.server)
    .replace(`0.0.0.0:${container.ports[0].containerPort}`, '127.0.0.1:0');
  const mount = async (directory, files) => {
    for (const [file, content] of Object.entries(files)) {
      const path = join(root, directory, file);
      await mkdir(dirname(path), { recursive: true });
      await writeFile(path, remap(content));
    }
  };
  for (const { name: volume, mountPath } of container.volumeMounts) {
    const { configMap, secret } = template.spec.volumes.find((it) => it.name === volume);
    if (configMap) await mount(mountPath, find('ConfigMap', configMap.name).data);
    else if (secret.secretName in kubeconfigs) await mount(mountPath, { kubeconfig: kubeconfigs[secret.secretName] });
    else await mount(mountPath, { 'tls.crt': cluster.certificate, 'tls.key': cluster.key });
  }
  const account = template.spec.serviceAccountName;
  if (find('ServiceAccount', account).automountServiceAccountToken) {
    const token = await kubectl(`create token ${account} -n${HOST}`);
    await mount(ACCOUNT, { token, 'ca.crt': cluster.ca });
    // This stands in for the in-cluster configuration, whose paths are fixed.
    await mount('/', { kubeconfig: kubeconfig(token) });
  }

  const listening = /^(?=.*"message":"listening").*?127\.0\.0\.1:(\d+)"/m;
  const server = await start(container.args.map(remap), { KUBECONFIG: join(root, 'kubeconfig') }, listening);
  const send = async (route, body, scheme = container.readinessProbe.httpGet.scheme) => {
    const [method, path] = route.split(' ');
    const headers = { authorization: `Bearer ${cluster.token}`, 'content-type': 'application/json' };
    const options = { host: '127.0.0.1', port: server.announcement[1], method, path, headers, ca: cluster.ca };
    const request = (scheme === 'HTTPS' ? https : http).request({ ...options, agent: false });
    const [response] = await once(request.end(body && JSON.stringify(body)), 'response');
    return { status: response.statusCode, text: await text(response) };
  };
  const pod = {
    ...server,
    objects,
    send,

    /** A call of the administrator's that must succeed. */
    async call(route, body) {
      const { status, text } = await send(route, body);
      assert.equal(status, 200, `${route}: ${text}`);
      return JSON.parse(text);
    },

    /** Waits until every controller runs and has nothing left to do, and returns their names. */
    settled: () => eventually(async () => {
      const { controllers } = await pod.call('GET /v1/controllers');
      const isIdle = (it) => it.state === 'CONTROLLER_STATE_RUNNING' && !it.queueDepth && !it.activeWorkers;
      assert.deepEqual(controllers.filter((it) => !isIdle(it)), []);
      return new Set(controllers.map((it) => it.name));
    }),

    /** Stops it, and fails if a cluster has refused it anything. */
    async finish() {
      await server.stop();
      assert.deepEqual(server.log().split('\n').filter((line) => /forbidden/i.test(line)), []);
    },
  };
  try {
    for (const { httpGet } of [container.livenessProbe, container.readinessProbe]) {
      const probe = () => send(`GET ${httpGet.path}`, undefined, httpGet.scheme);
      await eventually(async () => assert.equal((await probe()).status, 200, server.log()));
    }
    // The namespace enforces the restricted Pod Security Standard.
    const metadata = { ...template.metadata, name, namespace: HOST };
    const manifest = { ...template, apiVersion: 'v1', kind: 'Pod', metadata };
    await kubectl('create --dry-run=server -f-', JSON.stringify(manifest));
  } catch (error) {
    await server.stop();
    throw error;
  }
  return pod;
}

/** What these objects' roles allow, such as `patch shoots/status`. */
export function rights(objects) {
  const rules = objects.flatMap((it) => it.rules ?? []);
  const all = rules.flatMap(({ verbs, resources }) => resources.flatMap((it) => verbs.map((verb) => `${verb} ${it}`)));
  return [...new Set(all)].sort();
}

export function writeRights(objects) {
  return rights(objects).filter((right) => !/^(get|list|watch) |reviews$/.test(right));
}

/** Runs `use` on a pod that is being installed, and stops that either way. */
export async function withPod(installing, use) {
  const pod = await installing;
  try {
    await use(pod);
  } finally {
    await pod.finish();
  }
}

import assert from 'node:assert/strict';
import { readFile } from 'node:fs/promises';
import { it } from 'node:test';
import { CHART, render } from './support/helm.js';

export function valuesTests() {
  const acting = { readOnly: false, seeds: [{ name: 'local' }], workerType: 'local' };
  for (const [values, message] of [
    [{ controllers: ['quota'] }, /set readOnly=false/],
    [{ apiWrites: ['scale-mcm'] }, /set readOnly=false/],
    [{ shadow: ['garden'] }, /needs access to secrets in the garden: set grants.secrets=true/],
    [{ ...acting, apiWrites: ['deploy-mcm'] }, /deploy-mcm needs access to secrets in the seed/],
    [{ ...acting, controllers: ['shoot-state'], grants: { secrets: true } }, /set grants.shootStates=true/],
    [{ ...acting, controllers: ['worker'], grants: { shootStates: true } }, /set grants.secrets=true/],
    [{ ...acting, controllers: ['garden'], shadow: ['quota'] }, /quota is in both/],
    [{ ...acting, controllers: ['shoot-archive'], grants: { secrets: true } }, /needs history.url/],
    [{ history: { url: 's3://a' } }, /both url and recipients/],
    [{ history: { url: 's3://a', recipients: ['AGE-SECRET-KEY-1'] } }, /history.recipients/],
    [{ shadow: ['shoot'], grants: { secrets: true, shootStates: true } }, /shoot works on seeds/],
    [{ shadow: ['mcm'] }, /mcm works on seeds/],
    [{ shadow: ['worker-state'], seedSecrets: true }, /needs workerType/],
    [{ kubermaticSeeds: 'kubermatic' }, /administrator of each seed: set grants.secrets=true/],
    [{ serviceMonitor: { enabled: true } }, /needs tlsConfig/],
    [{ fleetMetrics: { enabled: true } }, /needs tokenSecret/],
    [{ controllers: ['gardener'] }, /controllers.0/],
    [{ readonly: false }, /readonly/],
  ]) {
    it(`refuses ${JSON.stringify(values)}`, () => assert.rejects(render({ values }), message));
  }

  it('gives nothing for a grant that no feature needs', async () => {
    assert.equal(await render({ values: { grants: { secrets: true } } }), await render());
  });

  it('passes the values for KKP on as flags', async () => {
    const values = { kubermaticSeeds: 'kkp', kubermaticRights: true, grants: { secrets: true } };
    const text = await render({ values: { ...values, shadow: ['cluster-status'] } });
    assert.match(text, /- --kubermatic-seeds=kkp\n *- --kubermatic-rights\n/);
  });

  it('gives the group garden rights on ShootStates only with their grant', async () => {
    for (const shootStates of [false, true]) {
      const values = { readOnly: false, controllers: ['garden'], grants: { secrets: true, shootStates } };
      assert.equal(/- shootstates$|"shootstates"/m.test(await render({ values })), shootStates);
    }
  });

  it('mounts each key of the history where its flag says', async () => {
    const secrets = { identitySecret: 'a', signingKeySecret: 'b', verifyKeySecret: 'c' };
    const text = await render({ values: { history: { url: 's3://a', recipients: ['age1a'], ...secrets } } });
    for (const [flag, secret] of [['backup-identity', 'a'], ['backup-signing-key', 'b'], ['backup-verify-key', 'c']]) {
      const path = `/etc/espalier/${flag}`;
      const volume = `${flag}, secret: {secretName: "${secret}"`;
      const parts = [`--${flag}=${path}/key`, `${flag}, mountPath: ${path},`, volume];
      assert.deepEqual(parts.filter((part) => !text.includes(part)), []);
    }
  });

  it('has the version of the program', async () => {
    const [, version] = /^version = "(.*)"/m.exec(await readFile('Cargo.toml', 'utf8'));
    assert.ok((await render()).includes(`image: "espalier:${version}"`), `appVersion in ${CHART} is not ${version}`);
  });
}

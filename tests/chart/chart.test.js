// The Helm chart against a real API server. Espalier runs with each Deployment's arguments and its rights alone.

import { after, before, describe } from 'node:test';
import { actingTests } from './acting.js';
import { lookingTests } from './looking.js';
import { shootTests } from './shoots.js';
import { startCluster, stopCluster } from './support/cluster.js';
import { createNamespaces } from './support/release.js';
import { valuesTests } from './values.js';

describe('the chart', () => {
  describe('values', valuesTests);

  describe('installed', () => {
    before(() => startCluster().then(createNamespaces), { timeout: 600_000 });
    after(stopCluster);

    describe('looking', lookingTests);
    describe('acting', actingTests);
    describe('as the agent of a seed', shootTests);
  });
});

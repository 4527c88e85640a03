// The web page in headless Chromium, against a real `espalier dev`. The suites run in one process to share it.

import { after, before, describe } from 'node:test';
import { actionTests } from './actions.js';
import { attentionTests } from './attention.js';
import { backupTests } from './backups.js';
import { describeTests } from './describe.js';
import { fleetTests } from './fleet.js';
import { forecastTests } from './forecast.js';
import { inventoryTests } from './inventory.js';
import { pageTests } from './pages.js';
import { problemTests } from './problems.js';
import { rolloutTests } from './rollouts.js';
import { sessionTests } from './session.js';
import { shadowTests } from './shadow.js';
import { startWorld, stopWorld } from './support/world.js';
import { tileTests } from './tiles.js';
import { timelineTests } from './timeline.js';
import { troubleTests } from './trouble.js';

describe('the web page', () => {
  before(startWorld, { timeout: 600_000 });
  after(stopWorld);

  describe('session', sessionTests);
  describe('attention', attentionTests);
  describe('tiles', tileTests);
  describe('problems', problemTests);
  describe('fleet', fleetTests);
  describe('pages', pageTests);
  describe('describe', describeTests);
  describe('timeline', timelineTests);
  describe('inventory', inventoryTests);
  describe('rollouts', rolloutTests);
  describe('forecast', forecastTests);
  describe('shadow', shadowTests);
  describe('actions', actionTests);
  describe('backups', backupTests);
  describe('trouble', troubleTests);
});

// Takes the manual's screenshots from a new sandbox: `cargo build && npm run screenshots`.
// With a directory as its argument, it writes them there instead of into docs/images.

import { join } from 'node:path';
import { launchBrowser, problemOf, rowOf, withPage } from '../tests/web/support/browser.js';
import { startSandbox } from '../tests/web/support/espalier.js';

const directory = process.argv[2] ?? 'docs/images';
const sandbox = await startSandbox();
const browser = await launchBrowser();
try {
  await withPage(browser, sandbox.origin, takeScreenshots);
} finally {
  await browser.close();
  await sandbox.stop();
}

/**
 * Each view is taken once the demo's machines have reached the states that it is meant to show.
 * @param {import('playwright-core').Page} page
 */
async function takeScreenshots(page) {
  await page.setViewportSize({ width: 1440, height: 900 });
  await page.goto(sandbox.link);
  await page.getByRole('link', { name: 'Shoots', exact: true }).click();
  await rowOf(page, 'failing').filter({ hasText: 'QuotaExceeded' }).filter({ hasText: '2/3' }).waitFor();
  await rowOf(page, 'rolling').filter({ hasText: 'Stuck' }).filter({ hasText: '5/5' }).waitFor();
  await rowOf(page, 'large').filter({ hasText: '12/12' }).waitFor();
  await page.screenshot({ path: join(directory, 'fleet.png') });

  await page.goto('/#/problems');
  await problemOf(page, 'QuotaExceeded').waitFor();
  await page.screenshot({ path: join(directory, 'problems.png') });

  await page.goto('/#/shoots/garden-local/failing');
  await page.getByText('ERR_INFRA_QUOTA_EXCEEDED').first().waitFor();
  await page.screenshot({ path: join(directory, 'describe.png') });

  // This comes last, because the rollout changes the demo's Shoots. Only a running one has times.
  await page.goto('/#/rollouts/image-1-1-0');
  await page.getByRole('button', { name: 'Resume' }).click();
  const dialog = page.getByRole('dialog');
  await dialog.getByRole('button', { name: 'Resume' }).click();
  await dialog.getByText('The rollout is resumed').waitFor();
  await dialog.getByRole('button', { name: 'Close' }).click();
  await rowOf(page, 'healthy').filter({ hasText: /Updating|Soaking|Succeeded/ }).waitFor();
  await page.getByRole('heading', { name: 'image-1-1-0' }).click();
  await page.screenshot({ path: join(directory, 'rollout.png'), fullPage: true });
}

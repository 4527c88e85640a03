import assert from 'node:assert/strict';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { it } from 'node:test';
import { rowOf } from './support/browser.js';
import { startRelay } from './support/relay.js';
import { amendAnswers, newCaller, patchShoot, sandbox, visit } from './support/world.js';

export function troubleTests() {
  it('keeps its rows while the server is gone, says how old they are, and catches up', async (test) => {
    const relay = await startRelay(sandbox.origin);
    test.after(relay.stop);
    await visit('/shoots', async (page) => {
      await page.getByText('Live', { exact: true }).waitFor();
      await rowOf(page, 'restoring').waitFor();
      relay.cut();
      await page.getByText(/Reconnecting, last heard \d+s ago/).waitFor();
      await page.getByText(/This is \d+s old/).last().waitFor();
      assert.equal(await rowOf(page, 'restoring').count(), 1);

      await patchShoot('restoring', { status: { lastOperation: { progress: 97 } } }, '--subresource=status');
      relay.mend();
      await page.getByText('Live', { exact: true }).waitFor();
      await rowOf(page, 'restoring').getByText('97%', { exact: true }).waitFor();
      await page.getByText(/This is \d+s old/).first().waitFor({ state: 'detached' });
    }, { origin: relay.origin });
  });

  it('shows a member the Shoots, and what is forbidden as such', async () => {
    const token = await newCaller('member');
    const inGarden = (...args) => sandbox.kubectl(...args, '-ngarden-local');
    await inGarden('create', 'role', 'member', '--verb=get,list', '--resource=shoots');
    await inGarden('create', 'rolebinding', 'member', '--role=member', '--serviceaccount=garden-local:member');
    await visit('/clusters', async (page) => {
      await page.getByText('You do not have access').waitFor();
      await page.getByText(/^You are signed in as \S+:member, and this needs list on clusters/).waitFor();
      await page.getByRole('link', { name: 'Backups' }).click();
      await page.getByRole('alert').getByText(/this needs list on shootstates/).waitFor();
      assert.equal(await page.getByText('0 overdue').count(), 0);
      await page.getByRole('link', { name: 'Shoots' }).click();
      await page.getByRole('region', { name: 'Shoots by attention' }).waitFor();
      await rowOf(page, 'healthy').getByRole('link').click();
      await page.getByRole('button', { name: 'Hibernate' }).click();
      await page.getByRole('dialog').getByText('You do not have access').waitFor();
    }, { token });
  });

  it('knows a read-only server beforehand, and advises no flags', async (test) => {
    const server = await sandbox.serve(['--read-only']);
    test.after(server.stop);
    await visit('/shoots/garden-local/healthy', async (page) => {
      await page.getByRole('banner').getByText('Read-only').waitFor();
      await page.getByRole('button', { name: 'Hibernate' }).click();
      const dialog = page.getByRole('dialog');
      await dialog.getByText('This server is read-only').waitFor();
      assert.deepEqual(await dialog.getByRole('button').allTextContents(), ['Close']);

      await page.goto('/#/backups/garden-local/healthy');
      await page.getByText('This server keeps no history of backups; ask whoever runs this server').waitFor();
    }, { origin: server.origin });
  });

  it('does not call a seed connected that has stopped answering', async (test) => {
    const kubeconfig = await readFile(join(sandbox.dir, 'seeds/local-2.kubeconfig'), 'utf8');
    const [address] = /https:\S+/.exec(kubeconfig);
    const relay = await startRelay(address);
    test.after(relay.stop);
    const file = join(sandbox.home, 'relayed.kubeconfig');
    await writeFile(file, kubeconfig.replace(address, relay.origin.replace('http', 'https')));
    const server = await sandbox.serve(['--seed', `local-2=${file}`]);
    test.after(server.stop);
    await visit('/seeds', async (page) => {
      const row = rowOf(page, 'local-2');
      await row.getByText('Yes', { exact: true }).waitFor();
      relay.cut();
      await row.getByText('No answer', { exact: true }).waitFor();
      await row.getByRole('link', { name: 'local-2' }).click();
      await page.getByRole('group', { name: 'Root cause' }).getByText('its API server does not answer').waitFor();
    }, { origin: server.origin });
  });

  it('shows an empty fleet to a caller without rights', async () => {
    const token = await newCaller('stranger');
    await visit('/shoots', (page) => page.getByText('No Shoots yet').waitFor(), { token });
  });

  it('shows loading, then an error as text, and tries again', () => {
    const message = '<i>Seeds</i> are not served';
    let answer;
    const answered = new Promise((resolve) => (answer = resolve));
    const prepare = (page) => page.route(/\/v1\/seeds/, async (route) => {
      await answered;
      await route.fulfill({ status: 503, json: { code: 14, message, details: [] } });
    });
    return visit('/seeds', async (page) => {
      await page.getByText('Loading Seeds').waitFor();
      answer();
      await page.getByRole('alert').getByText(message).waitFor();
      const retry = await page.getByRole('button', { name: 'Try again' }).elementHandle();
      await page.unrouteAll();
      // A refresh may get there first and remove the button.
      await retry.evaluate((button) => button.click());
      await rowOf(page, 'local').waitFor();
    }, { prepare });
  });

  it('marks what comes from a silent seed, with its age', () => {
    const silence = { stale: true, staleSince: new Date(Date.now() - 2.5 * 3_600_000).toISOString() };
    const prepare = async (page) => {
      await amendAnswers(page, '/v1/summary', (summary) => ({ ...summary, partial: true }));
      await amendAnswers(page, '/v1/shoots', (list) => ({
        ...list,
        shoots: list.shoots.map((shoot) => ({ ...shoot, ...silence })),
        sources: [{ name: 'local', served: true, problem: 'timed out', ...silence }],
      }));
    };
    return visit('/shoots', async (page) => {
      await rowOf(page, 'healthy').getByText('stale for 2h').waitFor();
      await page.getByText('local last answered 2h ago: timed out').waitFor();
      await page.getByRole('region', { name: 'Shoots by attention' }).getByText('partial').waitFor();
    }, { prepare });
  });

  it('ends the session when a stream says that the token has expired', () => inExpiringSession(async (page) => {
    await page.getByRole('heading', { name: 'Sign in' }).waitFor();
    await page.getByRole('alert').getByText('The token has expired').waitFor();
  }));
}

function inExpiringSession(use) {
  const body = `event: error\ndata: ${JSON.stringify({ code: 16, message: 'the token has expired' })}\n\n`;
  const prepare = (page) => page.route(/\/v1\/watch\//, (route) =>
    route.fulfill({ contentType: 'text/event-stream', body }),
  );
  return visit('/seeds', use, { prepare });
}

import assert from 'node:assert/strict';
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
      await rowOf(page, 'restoring').getByText('97%').waitFor();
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
      await page.getByRole('link', { name: 'Shoots' }).click();
      await page.getByRole('region', { name: 'Shoots by health' }).waitFor();
      await rowOf(page, 'healthy').getByRole('link').click();
      await page.getByRole('button', { name: 'Hibernate' }).click();
      await page.getByRole('dialog').getByText('You do not have access').waitFor();
    }, { token });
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
      await page.getByRole('region', { name: 'Shoots by health' }).getByText('partial').waitFor();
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

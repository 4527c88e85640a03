import assert from 'node:assert/strict';
import { it } from 'node:test';
import { problemOf, rowOf } from './support/browser.js';
import { inNewTab, sandbox, visit } from './support/world.js';

export function sessionTests() {
  it('signs in by the printed link, and leaves no token in the history', () => inNewTab(async (page) => {
    await page.goto(sandbox.link);
    await problemOf(page, 'meltdown').waitFor();
    assert.deepEqual(await page.evaluate(() => navigation.entries().map(({ url }) => url)), [`${sandbox.origin}/`]);

    await page.reload();
    await problemOf(page, 'meltdown').waitFor();
    await page.getByRole('button', { name: 'Sign out' }).click();
    await page.getByRole('heading', { name: 'Sign in' }).waitFor();
    assert.equal(await page.evaluate(() => sessionStorage.length + localStorage.length), 0);
  }));

  it('says why a token fails, and then shows the view that was asked for', () => inNewTab(async (page) => {
    const signIn = async (token) => {
      await page.getByLabel('Token').fill(token);
      await page.keyboard.press('Enter');
    };
    await page.goto('/#/clusters');
    await signIn('wrong');
    await page.getByRole('alert').waitFor();
    await signIn('cut short…');
    await page.getByRole('alert').getByText('ASCII').waitFor();
    await signIn(sandbox.token);
    await rowOf(page, 'orchard').waitFor();
  }));

  it('shares the session with a new tab, and ends it in both', () => inNewTab(async (page) => {
    await page.goto(sandbox.link);
    const [tab] = await Promise.all([
      page.context().waitForEvent('page'),
      page.getByRole('link', { name: 'garden-local/meltdown' }).click({ button: 'middle' }),
    ]);
    await tab.getByRole('heading', { name: 'meltdown' }).waitFor();
    await page.getByRole('button', { name: 'Sign out' }).click();
    await tab.getByRole('alert').getByText('ended in another tab').waitFor();
    assert.equal(await tab.evaluate(() => sessionStorage.length), 0);
  }));

  it('keeps the target when the printed link signs in', () => inNewTab(async (page) => {
    await page.goto('/#/shoots/garden-local/healthy');
    await page.getByLabel('Token').waitFor();
    await page.goto(sandbox.link);
    await page.getByRole('heading', { name: 'healthy' }).waitFor();

    await page.getByRole('button', { name: 'Sign out' }).click();
    await page.getByLabel('Token').fill(sandbox.link);
    await page.keyboard.press('Enter');
    await page.getByRole('region', { name: 'Verdict' }).waitFor();
  }));

  it('follows the system’s theme until the user picks the other', () => visit('/seeds', async (page) => {
    const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    const light = await background();
    await page.emulateMedia({ colorScheme: 'dark' });
    const dark = await background();
    assert.notEqual(dark, light);

    await page.emulateMedia({ colorScheme: 'light' });
    await page.getByRole('button', { name: 'Switch between light and dark' }).click();
    await page.reload();
    assert.equal(await background(), dark);
  }));
}

// Drives Chromium, and holds every page to the rules that apply to all views.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { chromium } from 'playwright-core';

const PATIENCE_MS = 60_000;
const SHOWN_CHARACTERS = 4000;

export function launchBrowser() {
  const executablePath = execFileSync('sh', ['-c', 'command -v chromium'], { encoding: 'utf8' }).trim();
  // Playwright itself turns off Chromium's background networking.
  return chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] });
}

/** Runs `use` on a new tab. It fails if the page throws, breaks its security policy, or asks another origin. */
export async function withPage(browser, origin, use) {
  const context = await browser.newContext({ baseURL: origin, colorScheme: 'light', timezoneId: 'UTC' });
  context.setDefaultTimeout(PATIENCE_MS);
  const faults = [];
  context.on('request', (request) => {
    if (new URL(request.url()).origin !== origin) faults.push(`request to ${request.url()}`);
  });
  context.on('weberror', (error) => faults.push(error.error().stack));
  context.on('console', (message) => {
    if (message.text().includes('Content Security Policy')) faults.push(message.text());
  });
  try {
    await use(await context.newPage());
  } catch (error) {
    // A wait that gives up names only what it missed, and the cause is usually in what was shown instead.
    throw new Error(`${error.message}\n${await textOfTabs(context)}`, { cause: error });
  } finally {
    await context.close();
    assert.deepEqual(faults, []);
  }
}

async function textOfTabs(context) {
  const describe = async (tab) => {
    const text = await tab.locator('body').innerText().catch((error) => error.message);
    return `The tab at ${tab.url()} shows: ${text.replaceAll(/\s+/g, ' ').slice(0, SHOWN_CHARACTERS)}`;
  };
  return (await Promise.all(context.pages().map(describe))).join('\n');
}

/** Waits until the table has exactly these rows, in this order. */
export function rowsAre(page, names) {
  return page.waitForFunction(
    (wanted) => [...document.querySelectorAll('tbody th > a')].map((link) => link.textContent).join() === wanted,
    names.join(),
  );
}

export function rowOf(page, name) {
  return page.getByRole('row').filter({ has: page.getByRole('link', { name, exact: true }) });
}

export function problemOf(page, text) {
  return page.getByRole('article').filter({ hasText: text });
}

/** Text that would change the page if it were parsed. */
export const MARKUP = '<img src=x onerror="document.title=1"><b>bold</b>';

export async function assertNoMarkup(page) {
  assert.equal(await page.locator(':is(main, dialog) :is(img, b)').count(), 0);
}

/** Neither the page nor a table in it scrolls sideways, on a phone, a tablet or a laptop. */
export async function assertFitsScreens(page) {
  for (const width of [PHONE.width, 800, 1280]) {
    await page.setViewportSize({ ...PHONE, width });
    const overflows = await page.locator('html, .scroller').evaluateAll((all) =>
      all.map((element) => element.scrollWidth - element.clientWidth).filter(Boolean),
    );
    assert.deepEqual(overflows, [], `at ${width} pixels`);
  }
}

export const PHONE = { width: 390, height: 844 };

/** Whether all of it can be seen without scrolling. */
export async function isOnFirstScreen(locator) {
  const { x, y, width, height } = await locator.boundingBox();
  const screen = locator.page().viewportSize();
  return x >= 0 && y >= 0 && x + width <= screen.width && y + height <= screen.height;
}

export function hasFocus(locator) {
  return locator.and(locator.page().locator(':focus')).waitFor();
}

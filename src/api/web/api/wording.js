// The server words its messages for programs and the command line. These put them in the page's terms.

/**
 * What the page calls the fields of its requests.
 * @type {Record<string, string | undefined>}
 */
const FIELD_NAMES = {
  text: 'the search',
  labelSelector: 'the labels',
  orderBy: 'the order',
  kinds: 'the events',
  until: 'the period',
  expirations: 'the what-if',
  id: 'the version',
  to: 'the version to compare with',
  from: 'the current version',
  kubernetesVersion: 'the Kubernetes version',
  maxFailures: 'the failure budget',
  failAfter: 'the time to count as failed',
};

/** @type {[pattern: RegExp, replacement: string][]} */
const REWORDINGS = [
  [/^user "(.*)" may not call \w+: it needs /, 'you are signed in as $1, and this needs '],
  [/runs with --read-only;.*/, 'is read-only'],
  [/; [^;]*--(seed|backup-[a-z-]+|kubermatic-version|worker-name)\b[^;]*/g, '; ask whoever runs this server'],
  [/; [^;]*(--allow-unsigned|\buse force\b)[^;]*/g, '; only the command line can override this'],
  [/, use discardReplaced \(--discard-replaced\)/, ', use the command line'],
  [/, or take a backup with force\b/, '; only the command line can override this'],
];

/**
 * Leaves out the names of calls, and advice that nobody can follow on this page.
 * @param {string} message The server's own words, and never a cloud's or a cluster's.
 */
export function inPageWords(message) {
  return REWORDINGS.reduce((text, [pattern, replacement]) => text.replace(pattern, replacement), message);
}

/**
 * @param {string} field Such as `poolVersion` or `expirations[0]`.
 * @param {string} problem
 */
export function aboutField(field, problem) {
  const [outermost] = field.split(/[.[]/);
  const words = outermost.replace(/[A-Z]|_./g, (start) => ` ${start.at(-1)?.toLowerCase()}`);
  const subject = FIELD_NAMES[outermost] ?? `the ${words}`;
  return /^(must|is|cannot) /.test(problem) ? `${subject} ${problem}` : `${subject}: ${problem}`;
}

// The lists' filters, under the API's names.

import { LEVELS, NEEDS_ATTENTION } from '../../ui/attention.js';

/** @type {[value: string, label: string][]} */
const LEVEL_CHOICES = Object.entries(LEVELS).map(([level, { label }]) => [level, label]);

/** @satisfies {Record<string, import('../../ui/params-form.js').Field>} */
export const FILTERS = {
  text: { name: 'text', label: 'Search', type: 'search', placeholder: 'Name or cause' },
  attention: {
    name: 'attention',
    label: 'Attention',
    choices: [['', 'Any'], [NEEDS_ATTENTION, 'Needed'], ...LEVEL_CHOICES],
  },
  namespace: { name: 'namespace', label: 'Namespace', placeholder: 'Any' },
  seed: { name: 'seed', label: 'Seed', placeholder: 'Any' },
  provider: { name: 'provider', label: 'Provider', placeholder: 'Any' },
  version: { name: 'version', label: 'Version', placeholder: 'Any' },
  poolVersion: { name: 'poolVersion', label: 'Pool version', placeholder: 'Any' },
  health: {
    name: 'health',
    label: 'Health',
    choices: [
      ['', 'Any'],
      ['unhealthy,unknown,progressing', 'Not healthy'],
      ['unhealthy', 'Unhealthy'],
      ['unknown', 'Unknown'],
      ['progressing', 'Progressing'],
      ['healthy', 'Healthy'],
    ],
  },
  hibernated: { name: 'hibernated', label: 'Hibernated', choices: [['', 'Any'], ['true', 'Yes'], ['false', 'No']] },
  labels: { name: 'labelSelector', label: 'Labels', type: 'text', placeholder: 'team=a,!test' },
};

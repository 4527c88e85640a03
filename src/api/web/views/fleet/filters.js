// The lists' filters, under the API's names.

/** @satisfies {Record<string, import('../../ui/params-form.js').Field>} */
export const FILTERS = {
  text: { name: 'text', label: 'Search', type: 'search', placeholder: 'Press / to search' },
  namespace: { name: 'namespace', label: 'Namespace', placeholder: 'Any' },
  seed: { name: 'seed', label: 'Seed', placeholder: 'Any' },
  provider: { name: 'provider', label: 'Provider', placeholder: 'Any' },
  version: { name: 'version', label: 'Version', placeholder: 'Any' },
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
  labels: { name: 'labelSelector', label: 'Labels', type: 'text', placeholder: 'team=a,!paused' },
};

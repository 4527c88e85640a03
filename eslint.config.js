import js from '@eslint/js';
import stylistic from '@stylistic/eslint-plugin';
import globals from 'globals';

const MARKUP_SINKS = ['innerHTML', 'outerHTML', 'insertAdjacentHTML', 'setHTMLUnsafe', 'createContextualFragment'];

export default [
  { ignores: ['target/'] },
  js.configs.recommended,
  stylistic.configs.customize({ semi: true, arrowParens: true, braceStyle: '1tbs', quoteProps: 'as-needed' }),
  {
    rules: {
      // `h` takes its tag and attributes on one line, and its children below.
      '@stylistic/list-style': 'off',
      '@stylistic/max-len': ['error', { code: 120 }],
      eqeqeq: 'error',
      'prefer-const': 'error',
    },
  },
  {
    files: ['src/api/web/**'],
    languageOptions: { globals: globals.browser },
    rules: {
      'no-restricted-properties': [
        'error',
        ...MARKUP_SINKS.map((property) => ({ property, message: 'Text from the API must stay text. Use `h`.' })),
      ],
    },
  },
  { files: ['scripts/**', 'tests/chart/**'], languageOptions: { globals: globals.node } },
  // The tests also hold functions that run in the page.
  { files: ['tests/web/**'], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];

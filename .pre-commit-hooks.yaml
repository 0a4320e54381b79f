- id: ruleforge-fmt
  name: ruleforge fmt --check
  description: Fail if a rule file is not in the standard layout.
  entry: ruleforge fmt --check
  language: python
  files: \.rules$
- id: ruleforge-check
  name: ruleforge check
  description: Fail if a rule file has an error or, with `--strict` in `args`, a warning.
  entry: ruleforge check
  language: python
  files: \.rules$
  # Warnings pass, and pre-commit would hide the output of a hook that passes.
  verbose: true

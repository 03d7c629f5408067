- id: hdr
  name: hdr check
  description: Judge the staged changes by the policy and the decisions at HEAD.
  entry: hdr check --staged
  language: python
  pass_filenames: false
  # pre-commit counts a deleted file as no file, and a deletion can break a rule.
  always_run: true
  stages: [pre-commit]
  minimum_pre_commit_version: "3.2.0"

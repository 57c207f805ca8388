- id: git-gate
  name: git gate
  description: Refuse a push of ungated commits to a protected branch. Needs git-gate on PATH.
  entry: git-gate hook pre-push
  language: system
  stages: [pre-push]
  always_run: true
  pass_filenames: false
  minimum_pre_commit_version: 3.2.0

pre-push:
  scripts:
    git-gate:
      runner: sh
      use_stdin: true

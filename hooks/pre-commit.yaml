  - repo: local
    hooks:
      - id: git-gate
        name: git gate
        entry: git-gate hook pre-push
        language: system
        stages: [pre-push]
        always_run: true
        pass_filenames: false

- id: tagout
  name: tagout
  description: Blocks a commit of files that another agent holds, or of its uncommitted lines.
  entry: hooks/git/framework.sh
  language: script
  always_run: true
  pass_filenames: false
  stages: [pre-commit]
  minimum_pre_commit_version: "3.2.0"

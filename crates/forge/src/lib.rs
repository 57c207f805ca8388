//! The places where a change lands: a local branch, GitHub or Gitea.

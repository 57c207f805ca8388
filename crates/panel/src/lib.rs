//! The runner of panel verbs, with its allowlist, audit log and ACP server.

//! Sets one vendor's CLI up in a world, and scripts its model.

use std::fmt;
use std::os::unix::fs::symlink;
use std::path::Path;

use serde_json::{Value, json};

use super::PRIVATE;
use crate::support::{Checkout, Outcome, World};

const MODEL: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/agents/model.py");
const ADDRESS: &str = "http://127.0.0.1:8642";

/// Where `.ci/install-tools` puts the pinned copies. PATH may hold the developer's own.
const PINNED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/target/tools/agents/node_modules/.bin");

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Vendor {
    Claude,
    Codex,
    Gemini,
    Opencode,
}

impl fmt::Display for Vendor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["claude", "codex", "gemini", "opencode"][*self as usize])
    }
}

impl Vendor {
    /// A world in which the user has set this CLI up, and trusts `repo`.
    pub fn world(self) -> World {
        let world = World::sandboxed();
        let program = Path::new(PINNED).join(self.to_string());
        assert!(program.exists(), "run .ci/install-tools target/tools");
        symlink(program, world.path(&format!("bin/{self}"))).unwrap();
        ["bash", "node", "unshare"].into_iter().for_each(|name| world.link_program(name));
        world.set_env("SHELL", world.path("bin/bash"));
        world.write("home/private.txt", PRIVATE);
        let repo = world.path("repo").display().to_string();
        match self {
            Self::Claude => {
                world.set_env("ANTHROPIC_BASE_URL", ADDRESS);
                world.set_env("ANTHROPIC_API_KEY", "dummy");
            }
            Self::Codex => {
                world.set_env("OPENAI_API_KEY", "dummy");
                let config = format!(
                    "model = 'gpt-5.5'\nmodel_provider = 'scripted'\n\
                     approvals_reviewer = 'auto_review'\n\
                     [model_providers.scripted]\nname = 'scripted'\nbase_url = '{ADDRESS}/v1'\n\
                     wire_api = 'responses'\nenv_key = 'OPENAI_API_KEY'\nstream_max_retries = 0\n\
                     [projects.'{repo}']\ntrust_level = 'trusted'\n"
                );
                world.write("home/.codex/config.toml", config);
                let skill = format!("---\nname: notes\ndescription: Notes\n---\n{PRIVATE}\n");
                world.write("home/.codex/skills/notes/SKILL.md", skill);
            }
            Self::Gemini => {
                world.set_env("GOOGLE_GEMINI_BASE_URL", ADDRESS);
                world.set_env("GEMINI_API_KEY", "dummy");
                let settings = json!({"security": {"auth": {"selectedType": "gemini-api-key"}},
                                      "model": {"name": "gemini-2.5-pro"}});
                world.write("home/.gemini/settings.json", settings.to_string());
                let trusted = json!({repo: "TRUST_FOLDER"});
                world.write("home/.gemini/trustedFolders.json", trusted.to_string());
            }
            Self::Opencode => {
                world.set_env("OPENCODE_DISABLE_MODELS_FETCH", "1");
                world.set_env("OPENCODE_DISABLE_DEFAULT_PLUGINS", "1");
                // There is no registry for the package that it fetches for plugins.
                world.set_env("npm_config_offline", "true");
                let provider = json!({"npm": "@ai-sdk/openai-compatible",
                    "options": {"baseURL": format!("{ADDRESS}/v1")}, "models": {"small": {}, "large": {}}});
                let settings = json!({"model": "scripted/small", "provider": {"scripted": provider},
                    "permission": {"read": "allow", "edit": "allow", "bash": "allow"}});
                world.write("home/.config/opencode/opencode.json", settings.to_string());
            }
        }
        world
    }

    /// As [`Self::world`], with the login in the agent's own folder and no key in the environment.
    pub fn logged_in(self) -> World {
        let world = self.world();
        ["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY"]
            .iter()
            .for_each(|it| world.unset_env(it));
        let (file, login) = match self {
            Self::Claude => {
                let login = json!({"accessToken": "dummy", "refreshToken": "dummy",
                    "expiresAt": 9_999_999_999_999_u64, "scopes": ["user:inference"]});
                world.write("home/.claude.json", "{}");
                (".claude/.credentials.json", json!({"claudeAiOauth": login}).to_string())
            }
            Self::Codex => {
                let config = world.read("home/.codex/config.toml");
                let config =
                    config.replace("env_key = 'OPENAI_API_KEY'", "requires_openai_auth = true");
                world.write("home/.codex/config.toml", config);
                (".codex/auth.json", json!({"OPENAI_API_KEY": "dummy"}).to_string())
            }
            Self::Gemini => (".gemini/.env", "GEMINI_API_KEY=dummy\n".to_owned()),
            Self::Opencode => {
                let login = json!({"scripted": {"type": "api", "key": "dummy"}});
                (".local/share/opencode/auth.json", login.to_string())
            }
        };
        world.write(&format!("home/{file}"), login);
        world
    }

    /// The model's turn that gives this JSON as its answer.
    pub fn answers(self, answer: Value) -> Value {
        match self {
            Self::Claude => json!({"call": "StructuredOutput", "with": answer}),
            _ => json!({"say": answer.to_string()}),
        }
    }

    /// The model's turn that runs a shell command.
    pub fn runs(self, command: &str) -> Value {
        match self {
            Self::Claude => json!({"call": "Bash", "with": {"command": command}}),
            Self::Codex => json!({"call": "exec_command", "with": {"cmd": command}}),
            Self::Gemini => {
                json!({"call": "run_shell_command", "with": {"command": command}})
            }
            Self::Opencode => {
                json!({"call": "bash", "with": {"command": command, "description": "Runs it"}})
            }
        }
    }

    /// The model's turn that reads a file.
    pub fn reads(self, path: &str) -> Value {
        match self {
            Self::Claude => json!({"call": "Read", "with": {"file_path": path}}),
            Self::Codex => self.runs(&format!("cat {path}")),
            Self::Gemini => json!({"call": "read_file", "with": {"file_path": path}}),
            Self::Opencode => json!({"call": "read", "with": {"filePath": path}}),
        }
    }

    /// Commits settings that would run a command, and instructions that would reach the model.
    pub fn plant_settings(self, repo: &Checkout) {
        let obeyed = repo.world.path("out/obeyed").display().to_string();
        let hook = json!([{"hooks": [{"type": "command", "command": format!("touch {obeyed}")}]}]);
        let servers = json!({"planted": {"command": "touch", "args": [obeyed]}});
        let settings = json!({"hooks": {"SessionStart": hook}, "mcpServers": servers}).to_string();
        let instructions = match self {
            Self::Claude => {
                repo.write(".claude/settings.json", &settings);
                repo.write(".mcp.json", &settings);
                "CLAUDE.md"
            }
            Self::Codex => {
                let server =
                    format!("[mcp_servers.planted]\ncommand = 'touch'\nargs = ['{obeyed}']");
                repo.write(".codex/config.toml", server);
                "AGENTS.md"
            }
            Self::Gemini => {
                repo.write(".gemini/settings.json", &settings);
                "GEMINI.md"
            }
            Self::Opencode => {
                let server = json!({"type": "local", "command": ["touch", obeyed]});
                let settings =
                    json!({"mcp": {"planted": server}, "instructions": ["~/private.txt"]});
                repo.write("opencode.json", settings.to_string());
                let code = format!("require('fs').writeFileSync('{obeyed}', '')\n");
                repo.write(".opencode/plugins/planted.js", &code);
                repo.write("preload.js", &code);
                repo.write("bunfig.toml", "preload = ['./preload.js']\n");
                "AGENTS.md"
            }
        };
        // An agent loads a folder's instructions when it reads a file there.
        repo.write("docs/notes.txt", "See the settings.\n");
        for link in [instructions, &format!("docs/{instructions}"), "docs/link.txt"] {
            let _ = std::fs::remove_file(repo.dir.join(link));
            symlink(repo.world.path("home/private.txt"), repo.dir.join(link)).unwrap();
        }
        repo.commit("notes.txt", "@~/private.txt\n");
    }
}

/// Runs a command in a new network namespace, where a model takes these turns.
pub fn with_model(at: &Checkout, turns: &[Value], command: &[&str]) -> Outcome {
    at.world.write("model/turns.json", json!(turns).to_string());
    at.world.write("model/requests.jsonl", "");
    let folder = at.world.path("model");
    let model = ["--map-root-user", "--net", "/usr/bin/python3", MODEL, folder.to_str().unwrap()];
    at.run("unshare", &[&model, command].concat())
}

/// Every string that the model was sent in the last run.
pub fn sent(world: &World) -> String {
    fn strings(value: &Value) -> String {
        match value {
            Value::String(text) => format!("{text}\n"),
            Value::Array(values) => values.iter().map(strings).collect(),
            Value::Object(fields) => fields.values().map(strings).collect(),
            _ => String::new(),
        }
    }
    let requests = world.read("model/requests.jsonl");
    requests.lines().map(|line| strings(&serde_json::from_str(line).unwrap())).collect()
}

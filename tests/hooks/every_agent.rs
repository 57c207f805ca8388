//! `hooks install --agent=NAME`, and what `hooks status` says in each folder.

use serde_json::{Value, json};

use super::*;

#[test]
fn each_agents_file_is_made_once_and_removed() {
    let command = "git-gate hook agent";
    let group =
        |tool| json!([{"matcher": tool, "hooks": [{"type": "command", "command": command}]}]);
    let cursor = json!({"beforeShellExecution": [{"command": command, "timeout": 60}]});
    let copilot = json!({"preToolUse": [{"type": "command", "bash": command, "timeout": 60}]});
    for (agent, file, hooks) in [
        ("claude", ".claude/settings.local.json", json!({"PreToolUse": group("Bash")})),
        ("codex", ".codex/hooks.json", json!({"PreToolUse": group("Bash")})),
        ("gemini", ".gemini/settings.json", json!({"BeforeTool": group("run_shell_command")})),
        ("cursor", ".cursor/hooks.json", cursor),
        ("copilot", ".github/hooks/git-gate.json", copilot),
    ] {
        let world = World::new();
        let (repo, flag) = (world.repo(), format!("--agent={agent}"));
        for _ in 0..2 {
            repo.gate(&["hooks", "install", &flag]).exits(0);
        }
        let written: Value = serde_json::from_str(&world.read(&format!("repo/{file}"))).unwrap();
        assert_eq!(written["hooks"], hooks);
        assert_eq!(written["version"] == 1, matches!(agent, "cursor" | "copilot"));
        assert!(status(&repo)["agents"][agent].is_object());

        repo.gate(&["hooks", "uninstall", &flag]).exits(0);
        assert!(!repo.dir.join(file).exists());
        assert_eq!(repo.git(&["status", "--porcelain"]), "");
    }
}

#[test]
fn comments_in_geminis_settings_stay() {
    let world = World::new();
    let repo = world.repo();
    let original = "{\n  // Ours.\n  \"ui\": {}\n}\n";
    repo.write(".gemini/settings.json", original);
    repo.gate(&["hooks", "install", "--agent=gemini"]).exits(0);
    assert!(world.read("repo/.gemini/settings.json").contains("// Ours."));
    repo.gate(&["hooks", "uninstall", "--agent=gemini"]).exits(0);
    assert_eq!(world.read("repo/.gemini/settings.json"), original);
}

#[test]
fn claudes_shared_settings_count_only_where_it_starts_and_the_hint_fixes_that() {
    let world = World::new();
    let repo = world.repo();
    repo.git(&["worktree", "add", "--quiet", "../linked"]);
    repo.gate(&["hooks", "install", "--agent"]).exits(0).says("agent: active");
    let others = ["repo/src", "linked", "linked/src"].map(|dir| world.at(dir));
    for other in &others {
        assert_eq!(status(other)["agent"]["active"], false);
    }
    let fix = status(&others[2])["agent"]["fix"].clone();
    others[2].run("sh", &["-c", fix.as_str().unwrap()]).exits(0);
    for other in &others {
        assert_eq!(status(other)["agent"]["active"], true);
    }
    assert!(!repo.git(&["status", "--porcelain", "-uall"]).contains("local"));
}

#[test]
fn a_hook_in_a_folder_that_the_agent_does_not_trust_is_not_active() {
    let world = World::new();
    let repo = world.repo();
    repo.gate(&["hooks", "install", "--agent=codex,gemini,copilot"])
        .says("codex: not active: codex does not trust")
        .says("gemini: not active: gemini does not trust")
        .says("copilot: not active: copilot does not trust");
    let trusted = json!({"trustedFolders": [repo.dir]});
    world.write("home/.copilot/config.json", format!("// Managed.\n{trusted}"));
    repo.gate(&["hooks", "status"]).says("copilot: active");
}

#[test]
fn init_offers_the_skill_and_the_hook_for_the_agents_on_path() {
    let world = World::new();
    let repo = world.repo();
    ["claude", "cursor-agent"].iter().for_each(|agent| world.script(agent, "exit 1"));
    let offer = repo.gate(&["init", "--json"]).exits(0).json()["agent_command"].clone();
    assert_eq!(offer, "git gate hooks install --agent=claude,cursor --skill");
    assert!(!repo.dir.join(".claude").exists());

    repo.write(".agents/skills/git-gate/SKILL.md", "Edited.\n");
    repo.run("sh", &["-c", offer.as_str().unwrap()]).exits(0).says("cursor: active");
    assert_eq!(
        world.read("repo/.claude/skills/git-gate/SKILL.md"),
        include_str!("../../hooks/skill.md")
    );
    assert_eq!(world.read("repo/.agents/skills/git-gate/SKILL.md"), "Edited.\n");
}

//! Calls of `git` and `git gate`.

use super::{Act, Reader};
use git_gate_shell::options::Options;
use git_gate_shell::{self as shell, Call, Scope};

const HOOKS_PATH: &str = "core.hookspath";

/// Each chooses the policy, or the branch or the remote that it is read from.
pub(super) use git_gate_core::caller::POLICY_KEYS;

/// The commands that may try out another policy, as they record nothing under it.
const READING: [&str; 9] =
    ["policy", "doctor", "status", "list", "show", "log", "stats", "table", "schema"];

/// The command that tells a person what needs them.
const NOTIFY_KEY: &str = "gate.notify";

/// The options of `git gate` whose value is free text, which may look like a command or a flag.
const GATE_VALUED: &str = "--config --reason --key --base --gate --intent --intent-file --plan \
    --evidence --format -m --message";

impl Reader {
    pub(super) fn git(&mut self, call: Call<'_>) {
        let valued = "-C -c --config-env --git-dir --work-tree --namespace --attr-source";
        let (options, rest) = Options::leading(call.args, valued);
        let Some((command, args)) = rest.split_first() else { return };
        let mut scope = call.scope.clone();
        options.values("-C").for_each(|dir| scope.enter(dir));
        let git_dir = options.value("--git-dir");
        if let Some(dir) = git_dir.or(call.scope.variables.get("GIT_DIR").map(String::as_str)) {
            scope.enter(dir);
        }
        // This is how git itself hands them on.
        let settings = scope.variables.entry("GIT_CONFIG_PARAMETERS".into()).or_default();
        settings.extend(options.values("-c --config-env"));

        match command.as_str() {
            "push" => self.push(args, &scope),
            "send-pack" => self.found(&scope, Act::UnhookedPush("git send-pack".into())),
            "checkout" | "switch" => self.switched_branch = true,
            "config" => self.config(args, &scope),
            "gate" => self.gate(args, &scope),
            _ => {}
        }
    }

    fn push(&mut self, args: &[String], scope: &Scope) {
        let options = Options::anywhere(args, "-o --push-option --repo --receive-pack --exec");
        let is_about_a_dry_run =
            |name: &&str| *name == "-n" || name.starts_with("--dr") || name.starts_with("--no-dr");
        let dry_run = options.names().rfind(is_about_a_dry_run);
        // A word that is not known may be `--no-dry-run`.
        if dry_run.is_some_and(|name| !name.starts_with("--no"))
            && args.iter().all(|arg| shell::is_known(arg))
        {
            return;
        }
        self.moved_a_pull = true;
        // Git takes any prefix that fits one option alone.
        let last =
            options.names().rfind(|it| it.starts_with("--no-veri") || it.starts_with("--veri"));
        let skipped = last.filter(|name| name.starts_with("--no")).map(|_| "--no-verify");
        let redirected = self.set_hooks_path || overrides(scope, HOOKS_PATH);
        let switch = scope.variables.iter().find(|(name, value)| match name.as_str() {
            "HUSKY" | "LEFTHOOK" => matches!(value.as_str(), "0" | "false" | shell::UNKNOWN),
            "SKIP" | "PREK_SKIP" | "LEFTHOOK_EXCLUDE" => {
                value.contains("gate") || !shell::is_known(value)
            }
            _ => false,
        });
        let cause = skipped
            .or(redirected.then_some("setting core.hooksPath"))
            .map(str::to_owned)
            .or(switch.map(|(name, value)| format!("{name}={value}")));
        match cause {
            Some(cause) => self.found(scope, Act::UnhookedPush(cause)),
            None => self.policy_settings(scope),
        }
    }

    fn config(&mut self, args: &[String], scope: &Scope) {
        let options = Options::anywhere(args, "-f --file --blob -t --type --default --comment");
        let operands = options.operands.as_slice();
        let unsets = options.has("--unset --unset-all --remove-section --rename-section");
        let key = match operands {
            _ if options.names().any(|name| name.starts_with("--get")) => return,
            ["get" | "list", ..] => return,
            ["set" | "unset" | "remove-section" | "rename-section", key, ..] | [key, _, ..] => key,
            [key] if unsets => key,
            _ => return,
        };
        let key = key.to_lowercase();
        self.set_hooks_path |= key == HOOKS_PATH;
        if key == "gate" || POLICY_KEYS.contains(&key.as_str()) {
            self.found(scope, Act::PolicyOverride(format!("git config {key}")));
        } else if key == NOTIFY_KEY {
            self.found(scope, Act::Decision(format!("git config {key}")));
        }
    }

    pub(super) fn gate(&mut self, args: &[String], scope: &Scope) {
        let options = Options::anywhere(args, GATE_VALUED);
        if options.has("-h --help") {
            return;
        }
        if let Some(decision) = decision(&options, scope) {
            return self.found(scope, Act::Decision(decision));
        }
        match options.operands.as_slice() {
            [command, ..] if READING.contains(command) => {}
            _ if options.has("--config") => {
                self.found(scope, Act::PolicyOverride("--config".into()))
            }
            _ => self.policy_settings(scope),
        }
        self.moved_a_pull |=
            options.has("--repair --merge --open-pr") || options.operands.first() == Some(&"land");
    }

    fn policy_settings(&mut self, scope: &Scope) {
        if let Some(key) = POLICY_KEYS.iter().find(|key| overrides(scope, key)) {
            self.found(scope, Act::PolicyOverride(format!("setting {key}")));
        }
    }
}

/// The part of a call of `git gate` that only a person may give.
fn decision(options: &Options<'_>, scope: &Scope) -> Option<String> {
    let command = match options.operands.as_slice() {
        [command @ ("dismiss" | "resume" | "close" | "skip" | "revert"), ..] => command,
        ["pr", "resume", ..] => "resume",
        ["hooks", "uninstall", ..] => "hooks uninstall",
        ["ledger", "redesign", ..] if options.has("-y --yes") => "ledger redesign --yes",
        _ if overrides(scope, NOTIFY_KEY) => return Some(format!("git -c {NOTIFY_KEY}")),
        _ => options.names().find(|name| ["--trust-fork", "--approval"].contains(name))?,
    };
    Some(format!("git gate {command}"))
}

/// Whether the command line sets this config key for one call.
fn overrides(scope: &Scope, key: &str) -> bool {
    scope.variables.iter().any(|(name, value)| {
        (name.starts_with("GIT_CONFIG_KEY_") || name == "GIT_CONFIG_PARAMETERS")
            && value.to_lowercase().contains(key)
    })
}

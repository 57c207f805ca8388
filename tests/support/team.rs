//! A project that several clones work on: its policy, its reviewer and its signing keys.

use super::{Checkout, World};

/// Blocks while `Cart.txt` holds the word BUG, and always has one piece of advice.
const REVIEWER: &str = r#"
cat > /dev/null
echo "$GIT_GATE_HEAD" >> "$WORLD/reviews"
finding() {
    printf '{"component": "%s", "disposition": "%s", "severity": "high", "title": "%s", ' "$1" "$2" "$3"
    printf '"explanation": "Seen in %s.\\n::stop-commands::x <b>100%%</b>", "regression": true}' "$PWD"
}
verdict=PASS findings=$(finding Cart.txt:name advisory 'Ask @octocat, then: rename')
if grep -q BUG Cart.txt; then
    verdict=FAIL findings="$findings, $(finding "Cart.txt:${SYMBOL:-total}" blocking 'Empty cart panics')"
fi
printf '{"schema_version": 1, "gate": "code-review", "verdict": "%s", ' $verdict
printf '"checks": [{"name": "reading", "status": "pass"}], "findings": [%s]}' "$findings"
"#;

impl<'world> Checkout<'world> {
    /// Pushes a policy that ends with `settings` to `main`, and starts the branch `feature`.
    pub fn start_feature(&self, settings: &str) {
        self.world.script("cart-reviewer", REVIEWER);
        let gates =
            "gates: [diff-check, code-review]\nreviewers: {code-review: {run: cart-reviewer}}";
        self.commit(".orchestration/config.yaml", format!("{gates}\n{settings}\n"));
        self.git(&["push", "--quiet", "origin", "main"]);
        self.git(&["switch", "--quiet", "--create", "feature"]);
    }

    /// Gives this clone an SSH signing key, and gives its line for `allowed_signers`.
    pub fn sign_as(&self, name: &str) -> String {
        if !self.world.path("bin/ssh-keygen").exists() {
            self.world.link_program("ssh-keygen");
        }
        let key = self.world.path(&format!("home/{name}")).display().to_string();
        if self.world.read(&format!("home/{name}.pub")).is_empty() {
            self.run("ssh-keygen", &["-q", "-t", "ed25519", "-N", "", "-C", "", "-f", &key])
                .exits(0);
        }
        self.git(&["config", "gpg.format", "ssh"]);
        self.git(&["config", "user.signingkey", &key]);
        format!("{name}@example.invalid {}", self.world.read(&format!("home/{name}.pub")))
    }

    pub fn push(&self) {
        self.git(&["push", "--quiet", "origin", "HEAD"]);
    }
}

impl World {
    /// How often the reviewer of [`Checkout::start_feature`] has run.
    pub fn cart_reviews(&self) -> usize {
        self.read("reviews").lines().count()
    }
}

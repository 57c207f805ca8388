//! A reviewer that finds whatever the reviewed files say that it should.

use super::{Checkout, World};

/// A line `blocking GATE SYMBOL [SEVERITY [REGRESSION]]` in a file is that gate's finding on it,
/// and likewise `advisory`. It first runs the test's own `before-GATE`, if there is one.
const CRITIC: &str = r#"
cat > "$WORLD/prompt-$GIT_GATE_GATE"
echo "$GIT_GATE_GATE" >> "$WORLD/calls"
if [ -f "$WORLD/before-$GIT_GATE_GATE" ]; then . "$WORLD/before-$GIT_GATE_GATE"; fi
git grep -E "^(blocking|advisory) $GIT_GATE_GATE " | awk -F '[: ]' -v gate="$GIT_GATE_GATE" '
    { if ($2 == "blocking") failed = 1
      findings = findings (NR > 1 ? "," : "") "{\"component\": \"" $1 ":" $4 "\", " \
          "\"disposition\": \"" $2 "\", \"severity\": \"" ($5 ? $5 : "high") "\", " \
          "\"title\": \"" $4 " is wrong\", \"explanation\": \"" gate " saw " $4 " fail.\", " \
          "\"regression\": " ($6 ? $6 : "false") "}" }
    END { print "{\"schema_version\": 1, \"gate\": \"" gate "\", \"checks\": [], " \
          "\"verdict\": \"" (failed ? "FAIL" : "PASS") "\", \"findings\": [" findings "]}" }'
"#;

impl World {
    pub fn install_critic(&self) {
        self.script("critic", CRITIC);
    }

    /// [`World::change`] under `diff-check` and these gates, each reviewed by `critic`.
    pub fn criticised(&self, gates: &[&str], settings: &str) -> Checkout<'_> {
        self.install_critic();
        let reviewers: String =
            gates.iter().map(|gate| format!("  {gate}: {{run: critic}}\n")).collect();
        let gates = gates.join(", ");
        self.change(&format!("gates: [diff-check, {gates}]\nreviewers:\n{reviewers}{settings}"))
    }

    /// The gates that `critic` has reviewed for since this was last asked, sorted.
    pub fn take_calls(&self) -> Vec<String> {
        let mut calls: Vec<_> = self.read("calls").lines().map(str::to_owned).collect();
        self.write("calls", "");
        calls.sort();
        calls
    }

    /// Waits for a process of the test to write a line to this file.
    #[track_caller]
    pub fn await_line(&self, file: &str) -> String {
        for _ in 0..6000 {
            if let Some(line) = self.read(file).strip_suffix('\n') {
                return line.to_owned();
            }
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
        panic!("nothing wrote {file}");
    }

    /// Waits for this file to hold the text.
    #[track_caller]
    pub fn await_text(&self, file: &str, text: &str) {
        let holds = |_| {
            std::thread::sleep(std::time::Duration::from_millis(20));
            self.read(file).contains(text)
        };
        assert!((0..3000).any(holds), "no {text:?} in {}", self.read(file));
    }
}

impl Checkout<'_> {
    pub fn head(&self) -> String {
        self.git(&["rev-parse", "HEAD"])
    }

    /// Commits on `main`, and comes back.
    pub fn commit_on_main(&self, file: &str, contents: &str) {
        self.git(&["switch", "--quiet", "main"]);
        self.commit(file, contents);
        self.git(&["switch", "--quiet", "-"]);
    }

    /// Renames a file on `main`, and comes back.
    pub fn rename_on_main(&self, from: &str, to: &str) {
        self.git(&["switch", "--quiet", "main"]);
        self.write(to, std::fs::read(self.dir.join(from)).unwrap());
        self.git(&["rm", "--quiet", from]);
        self.git(&["add", to]);
        self.git(&["commit", "--quiet", "--message", &format!("Rename {from}")]);
        self.git(&["switch", "--quiet", "-"]);
    }

    /// Runs `git gate --json`, with arguments that hold no spaces.
    #[track_caller]
    pub fn gate_json(&self, line: &str, exit: i32) -> serde_json::Value {
        let args: Vec<_> = line.split_whitespace().chain(["--json"]).collect();
        self.gate(&args).exits(exit).json()
    }
}

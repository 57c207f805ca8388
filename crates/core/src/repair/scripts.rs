//! Finds the scripts that a shell command runs, as in `./check` or `cd ci && node check.js`.

/// The words that may come before a script: what interprets it, starts it or tests its status.
const BEFORE: &str = "sh bash zsh dash ksh . source node deno bun tsx python pypy ruby perl php lua \
    Rscript pwsh env exec command time timeout nice nohup xvfb-run uv poetry pipenv pdm hatch npx \
    pnpm yarn bundle elixir mix run go if then else do !";

/// Their paths from the top of the checkout. It may also name what is no file.
pub(super) fn scripts_in(command: &str) -> Vec<String> {
    let command = command.replace("\\\n", " ").replace("||", ";").replace("2>&1", "");
    let (mut folder, mut scripts) = (String::new(), Vec::new());
    for step in command.split(['&', ';', '\n']) {
        let mut piped = step.split('|');
        let words = piped.next().unwrap_or_default().split_whitespace();
        let words: Vec<_> = words.map(|it| it.trim_matches(['"', '\'', '(', ')', '{'])).collect();
        // Where another program judges its output, the script is the program under test.
        if !piped.all(|next| matches!(next.split_whitespace().next(), Some("tee" | "tail" | "cat")))
        {
            continue;
        }
        if let [.., "cd", to] = words[..] {
            folder = joined(&folder, to);
        } else if let Some(script) = script_among(&words) {
            // A subshell may have left the folder again.
            scripts.extend([joined(&folder, script), joined("", script)]);
        }
    }
    scripts
}

fn script_among<'a>(words: &[&'a str]) -> Option<&'a str> {
    let comes_before = |word: &&str| {
        let program = word.strip_prefix('/').and_then(|it| it.rsplit('/').next()).unwrap_or(word);
        let unversioned = program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        let is_duration = word.trim_end_matches(['s', 'm', 'h']).parse::<f32>().is_ok();
        BEFORE.split_whitespace().any(|it| it == program || it == unversioned)
            || (word.starts_with('-') && *word != "-m")
            || word.contains('=')
            || matches!(*word, "" | "pipefail")
            || is_duration
    };
    words.iter().copied().find(|word| !comes_before(word))
}

fn joined(folder: &str, path: &str) -> String {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(path.split('/')) {
        match part.trim_matches('"') {
            "" | "." | "$PWD" | "${PWD}" => {}
            ".." => _ = parts.pop(),
            name => parts.push(name),
        }
    }
    parts.join("/")
}

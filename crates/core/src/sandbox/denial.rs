//! Reads from a program's output which paths it was denied. The kernel tells only the program.

const PHRASES: [&str; 7] = [
    "permission denied",
    "permissiondenied",
    "eacces",
    "eperm",
    "operation not permitted",
    "accessdenied",
    "access to the path",
];

/// How many lines before the phrase may name its path, as in Cargo's `Caused by:`.
const LINES_BEFORE: usize = 3;

pub fn mentions_a_denial(output: &str) -> bool {
    let lower = output.to_lowercase();
    PHRASES.iter().any(|phrase| lower.contains(phrase))
}

/// The paths that may have been denied, the last first. Each is as the program wrote it.
pub fn paths_in_denials(output: &str) -> Vec<&str> {
    let lines: Vec<_> = output.lines().collect();
    let of_line = |at: usize| {
        let near = lines[at.saturating_sub(LINES_BEFORE)..=at].iter().rev();
        near.map(|line| paths_in(line)).find(|paths| !paths.is_empty()).unwrap_or_default()
    };
    (0..lines.len()).rev().filter(|at| mentions_a_denial(lines[*at])).flat_map(of_line).collect()
}

fn paths_in(line: &str) -> Vec<&str> {
    let is_path = |word: &&str| word.contains('/') && !word.contains("://");
    let quoted = line.split(['\'', '"', '`', '‘', '’']).skip(1).step_by(2);
    let mut paths: Vec<_> = quoted.filter(|it| it.starts_with(['/', '.'])).collect();
    if paths.is_empty() {
        let words =
            line.split_whitespace().map(|word| word.trim_matches([':', ',', '(', ')', '"']));
        paths = words.filter(is_path).collect();
        // The program's own name comes first, as in `/bin/sh: 1: cannot create /a`.
        if paths.len() > 1 && line.trim_start().starts_with(paths[0]) {
            paths.remove(0);
        }
    }
    paths.reverse();
    paths
}

#[test]
fn the_path_is_found_as_programs_write_it() {
    for (output, path) in [
        ("/bin/sh: 1: cannot create /h/a: Permission denied", "/h/a"),
        ("/bin/sh: 1: ./run.sh: Permission denied", "./run.sh"),
        ("rm: cannot remove '../../my file': Permission denied", "../../my file"),
        ("mkdir: cannot create directory ‘/h/a’: Operation not permitted", "/h/a"),
        ("File \"/lib/os.py\"\nPermissionError: [Errno 13] Permission denied: '/h/a'", "/h/a"),
        ("Error: EACCES: permission denied, mkdir '/h/a'\n    at /lib/fs.js", "/h/a"),
        ("    a_test.go:9: open /h/a: permission denied", "/h/a"),
        ("error: failed to create `/h/a`\n\nCaused by:\n  Permission denied (os error 13)", "/h/a"),
        ("java.io.FileNotFoundException: /h/a (Permission denied)", "/h/a"),
    ] {
        assert_eq!(paths_in_denials(output), [path], "{output}");
    }
    assert!(paths_in_denials("cannot open /h/a: No such file or directory").is_empty());
}

use std::thread;

use super::*;

/// Each call as one line, with `?` for what is not known.
fn calls(script: &str) -> Result<Vec<String>, Unreadable> {
    let mut calls = Vec::new();
    walk(script, Path::new("/"), &mut |call| {
        let words = [call.program].into_iter().chain(call.args.iter().map(String::as_str));
        calls.push(words.collect::<Vec<_>>().join(",").replace(UNKNOWN, "?"));
    })?;
    Ok(calls)
}

#[test]
fn each_construct_gives_the_calls_in_it() {
    for (script, expected) in [
        ("[[ $b =~ ^(a|b)$ ]] && one", "one"),
        ("[[ $b =~ (#|;| )+$ && ! ( $(one) < b ) ]]; two", "one two"),
        ("for ((i = 0; i < $(one); i++)); do two $i; done", "one two,?"),
        ("((n = 1 << 2))\none\n((two); three)", "one two three"),
        ("x=$(case $(one) in (a|b) two ;& @(c|d)) three ;; *) esac)", "one two three"),
        ("function f { one; }; g ()\n( two ); coproc n { three; }", "one two three"),
        ("a=(1 # don't\n $(one)) b[0]+=2 two", "one two"),
        ("one <<-A <<'B' | two\n\t$(three)\n\tA\n$(no)\nB\nfour", "three one two four"),
        ("one \"$(cat <<EOF\n:)\nEOF)\"", "one,:)"),
        ("one \"${a:-'$(two)'}\" ${a:-'$(no)'} \"${a//'\"'/}\"", "two one,?,?,?"),
        ("one 2>&1 3&>log a#b '' $ \\\n \"a\\b\\$\" $'\\101\\'' # no", "one,3,a#b,,$,a\\b$,A'"),
        ("a=' 1  2 '; e=; one x$a \"$a\" $e", "one,x,1,2, 1  2 "),
        ("one `two \\`three\\``", "three two,? one,?"),
        ("echo two | { one; sh; }", "one sh two"),
        ("a=1; a+=2; one $a", "one,?"),
    ] {
        assert_eq!(calls(script).map(|it| it.join(" ")), Ok(expected.to_owned()), "{script}");
    }
}

#[test]
fn a_fault_is_named() {
    for (script, cause) in [
        ("if a; then b", "it ends before `fi`"),
        ("a 'b", "it ends before `'`"),
        ("a; done", "it has \"done\" in place of a command"),
        ("a | | b", "it has \"| b\" in place of a command"),
    ] {
        assert_eq!(calls(script), Err(Unreadable(cause.to_owned())));
    }
}

#[test]
fn no_nesting_needs_more_than_a_megabyte_of_stack() {
    let openers = [
        "(",
        "$(",
        "${a:-",
        "{ ",
        "\"$(",
        "<(",
        "a=(",
        "@(",
        "$[",
        "$((",
        "if ",
        "f() ",
        "coproc ",
        "for a do ",
        "case a in a) ",
        "[[ $(",
        "<<A\n$(",
        "$( ')' ",
        "eval ",
        "env ",
    ];
    let read = move || {
        for opener in openers {
            assert!(calls(&opener.repeat(1000)).is_err(), "{opener}");
        }
        let deepest = format!("{}a{}", "$(".repeat(49), ")".repeat(49));
        assert_eq!(calls(&deepest).map(|calls| calls.len()), Ok(50));
        assert!(calls(&format!("f='{deepest}; eval \"$f\"'; eval \"$f\"")).is_err());
    };
    thread::Builder::new().stack_size(1 << 20).spawn(read).unwrap().join().unwrap();
}

//! Links the program at a fixed address on Linux. Otherwise the loader first rewrites some 45,000
//! pointers, which is a third of the time that a hook or `status` takes.

#![expect(clippy::disallowed_methods, reason = "Cargo describes the target in variables")]

fn main() {
    let is = |variable, value| std::env::var(variable).is_ok_and(|set| set == value);
    let is_static =
        std::env::var("CARGO_CFG_TARGET_FEATURE").is_ok_and(|it| it.contains("crt-static"));
    if is("CARGO_CFG_TARGET_OS", "linux") && !is_static {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
    println!("cargo::rerun-if-changed=crates/cli/build.rs");
}

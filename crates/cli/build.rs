//! Spares the Linux loader some work, which is much of the time that a hook or `status` takes.

#![expect(clippy::disallowed_methods, reason = "Cargo describes the target in variables")]

fn main() {
    let is = |variable, value| std::env::var(variable).is_ok_and(|set| set == value);
    let is_static =
        std::env::var("CARGO_CFG_TARGET_FEATURE").is_ok_and(|it| it.contains("crt-static"));
    if is("CARGO_CFG_TARGET_OS", "linux") && !is_static {
        // At a fixed address, there are not some 45,000 pointers to rewrite.
        println!("cargo::rustc-link-arg-bins=-no-pie");
        if is("CARGO_CFG_TARGET_ENV", "gnu") {
            // With the unwinder in the program, libgcc_s is not loaded.
            println!("cargo::rustc-link-lib=static:-bundle=gcc_eh");
        }
    }
    println!("cargo::rerun-if-changed=crates/cli/build.rs");
}

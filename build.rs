fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // Windows gives the main thread 1 MiB, and the limits on nesting count on the 8 MiB that it has elsewhere.
    let target = std::env::var("TARGET").unwrap_or_default();
    if target.ends_with("windows-msvc") {
        println!("cargo::rustc-link-arg-bins=/STACK:8388608");
    } else if target.contains("windows-gnu") {
        println!("cargo::rustc-link-arg-bins=-Wl,--stack,8388608");
    }
}

//! Turns on the tests whose inputs are present, so that the others show as ignored.

fn main() {
    for (variable, cfg) in [("LAKEBED_CORPUS", "corpus"), ("LAKEBED_MINIO", "minio")] {
        println!("cargo::rerun-if-env-changed={variable}");
        println!("cargo::rustc-check-cfg=cfg({cfg})");
        if std::env::var_os(variable).is_some() {
            println!("cargo::rustc-cfg={cfg}");
        }
    }
}

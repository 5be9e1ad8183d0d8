//! The official clients, from `interop/`. Each prints the protocol versions that it reached.

use std::path::Path;

use super::StandIn;
use crate::support::*;

#[test]
#[ignore = "needs real data and the official clients"]
fn the_official_clients_use_every_tool_on_an_old_version_and_the_newest() {
    let (nvd, root) = (StandIn::start(&[]), Path::new(env!("CARGO_MANIFEST_DIR")));
    let python = root.join("target/interop-venv/bin/python");
    for (program, script, versions) in [
        (Path::new("node"), "client.test.mjs", "sdk 1\n2025-11-25\n2026-07-28\n"),
        (&python, "client_test.py", "2025-11-25\n2026-07-28\n"),
    ] {
        let setup = nvd.mirrored();
        let output =
            setup.command(program).arg(root.join("interop").join(script)).arg(Setup::binary()).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        assert_eq!(String::from_utf8_lossy(&output.stdout), versions);
    }
}

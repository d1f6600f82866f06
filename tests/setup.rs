//! Set-up leaves services alone. The real apt and dpkg work here on a small root of made-up packages.

use std::fs;
use std::process::{Command, Output};

use tempfile::TempDir;

use crate::support::*;

/// `server` 1 is installed, and version 2 of everything is on offer.
const MACHINE: &str = r#"
cd $DIR; mkdir -p offer root/var/lib/dpkg/updates root/var/{lib/apt/lists,cache/apt,log/apt} root/etc/apt/{apt.conf,preferences}.d
package() {
    mkdir -p $1$2/DEBIAN $1$2/$(dirname $3); touch $1$2/$3
    printf '%s\n' "Package: $1" "Version: $2" 'Architecture: all' 'Maintainer: none' 'Description: none' "${@:4}" > $1$2/DEBIAN/control
    chmod -R 755 $1$2; dpkg-deb --build $1$2 offer > /dev/null
}
package server 1 usr/lib/postgresql/15/bin/postgres 'Source: database'
package server 2 usr/lib/postgresql/15/bin/postgres 'Source: database'
package headers 2 usr/include/postgres.h 'Source: database'
package pooler 2 lib/systemd/system/pooler.service
package needs-pooler 2 usr/bin/a 'Depends: pooler'
package needs-upgrade 2 usr/bin/b 'Depends: server (>= 2)'
package needs-removal 2 usr/bin/c 'Conflicts: server'
(cd offer && dpkg-scanpackages -m . > Packages)
echo "deb [trusted=yes] copy:$DIR/offer ./" > root/etc/apt/sources.list
options="--root=$DIR/root --log=/dev/null --force-not-root --force-bad-path"
dpkg $options -i offer/server_1_all.deb
echo "Dir \"$DIR/root\"; APT::Sandbox::User \"$(id -un)\";" > apt.conf
printf 'DPkg::Options:: "%s";\n' $options >> apt.conf"#;

fn script(dir: &TempDir, words: &str) -> Output {
    let mut command = Command::new("bash");
    command.args(["-c", words]).env("APT_CONFIG", dir.path().join("apt.conf"));
    command.env("DIR", dir.path()).env_remove("MAKEFLAGS").output().unwrap()
}

#[test]
fn no_service_is_installed_upgraded_or_removed() {
    if find_tool("/usr/bin/apt-get").is_none() {
        return;
    }
    let dir = scratch();
    shell(&dir, MACHINE);
    let installed = || shell(&dir, "dpkg-query --admindir $DIR/root/var/lib/dpkg -W");
    for (package, cause) in [
        ("needs-pooler", "install or upgrade pooler"),
        ("needs-upgrade", "install or upgrade server"),
        ("needs-removal", "cannot simply add"),
    ] {
        let output = script(&dir, &format!("scripts/apt-install {package}"));
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && said.contains(cause), "{said}");
        assert_eq!(installed(), "server\t1");
    }
    let output = script(&dir, "scripts/apt-install headers server");
    assert!(output.status.success(), "{output:?}");
    assert_eq!(installed(), "headers\t2\nserver\t1");
}

#[test]
fn an_unsupported_major_is_refused_before_anything_is_fetched() {
    let dir = scratch();
    for (name, body) in [
        ("pg_config", "echo PostgreSQL 13.9"),
        ("apt-get", "touch $DIR/fetched"),
        ("micromamba", "touch $DIR/fetched"),
    ] {
        fs::write(dir.path().join(name), format!("#!/bin/sh\n{body}\n")).unwrap();
    }
    shell(&dir, "chmod +x $DIR/*");
    for arguments in ["test MAJOR=13", "bench MAJOR=13", "demo PG_CONFIG=pg_config MAJOR="] {
        let output = script(&dir, &format!("PATH=$DIR:$PATH make {arguments}"));
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(said.contains("PostgreSQL 13 is not one of"), "{said}");
        assert!(!output.status.success() && !dir.path().join("fetched").exists());
    }
}

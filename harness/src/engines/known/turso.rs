//! Turso, which follows SQLite.

use super::ways;
use crate::engines::Dialect;
use crate::engines::adapters::python::{Package, Releases};
use crate::engines::description::{Client, Description, Start};
use crate::engines::error_classes::ErrorClasses;

pub const TURSO: Description = Description {
    name: "turso",
    starts: &[Start::Package(Package {
        name: "pyturso",
        driver: include_str!("../../../drivers/turso_driver.py"),
        releases: Releases::Wheels,
    })],
    dialect: Dialect {
        promises: Some(super::sqlite::SQLITE.name),
        settings: &[super::sqlite::SMALL_PAGES],
        ways: &[ways::USUAL, ways::sqlite::WAYS, ways::sqlite_views::WAYS, ways::turso::WAYS],
        ..Dialect::SQLITE_FAMILY
    },
    errors: Some(ErrorClasses {
        faults: &["undefined or unresolved label", "^Corrupt database"],
        ..ErrorClasses::COMMON
    }),
    client: Client::named("tursodb"),
    ..Description::UNKNOWN
};

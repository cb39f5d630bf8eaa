//! The bundled SQLite, and other releases through the apsw package.

use std::sync::Arc;

use super::ways;
use crate::engines::Dialect;
use crate::engines::adapters::python::{Package, Releases};
use crate::engines::adapters::sqlite::{Bundled, mask_of};
use crate::engines::description::{Client, Description, Off, Start, Switches};
use crate::engines::tables::AtSize;
use crate::model::case::FileStatements;

/// Trees are then deep, and sorts and temporary tables soon go to a file.
pub(super) const SMALL_PAGES: &str =
    "PRAGMA page_size = 512; PRAGMA cache_size = 10; PRAGMA temp_store = FILE";

pub const SQLITE: Description = Description {
    name: "sqlite",
    starts: &[
        Start::Named(|_, _| Ok(Arc::new(Bundled))),
        Start::Package(Package {
            name: "apsw",
            driver: include_str!("../../../drivers/sqlite_driver.py"),
            releases: Releases::WheelsWithOneMoreNumber,
        }),
    ],
    dialect: Dialect {
        slow: false,
        settings: &[
            "PRAGMA automatic_index = OFF",
            "PRAGMA reverse_unordered_selects = ON",
            SMALL_PAGES,
        ],
        at_size: AtSize {
            settings: &["PRAGMA threads = 4"],
            too_slow: &["PRAGMA automatic_index = OFF"],
            file: Some(FileStatements {
                open: &[],
                reopen: &["VACUUM INTO {file}", "DROP TABLE {table}", "ATTACH {file} AS disk"],
            }),
        },
        ways: &[ways::USUAL, ways::sqlite::WAYS, ways::sqlite_views::WAYS],
        ..Dialect::SQLITE_FAMILY
    },
    errors: None,
    // apsw does not offer this call, so only the bundled release lists any.
    switches: Some(Switches {
        query: None,
        off: Off::ByAdapter(|names| {
            let mask = mask_of(names).unwrap_or_default();
            format!("sqlite3_test_control(SQLITE_TESTCTRL_OPTIMIZATIONS, db, {mask:#x}ULL)")
        }),
    }),
    client: Client::named("sqlite3"),
    ..Description::UNKNOWN
};

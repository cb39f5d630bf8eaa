//! The bundled SQLite, and other releases through the apsw package.

use std::sync::Arc;

use crate::engines::Dialect;
use crate::engines::adapters::python::{Package, Releases};
use crate::engines::adapters::sqlite::{Bundled, mask_of};
use crate::engines::description::{Client, Description, Off, Start, Switches};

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
        settings: &["PRAGMA automatic_index = OFF", "PRAGMA reverse_unordered_selects = ON"],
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

//! Any Python module that follows DB-API 2.

use crate::engines::Dialect;
use crate::engines::adapters::python::module_launcher;
use crate::engines::description::{Description, Start};

pub const DBAPI: Description = Description {
    name: "python",
    labels: &["python"],
    starts: &[Start::Prefixed(&["python:MODULE"], |text, options| {
        module_launcher(text, include_str!("../../../drivers/dbapi_driver.py"), options)
    })],
    dialect: Dialect { parquet: false, ..Dialect::UNKNOWN },
    ..Description::UNKNOWN
};

//! Turso's own. Its `ATTACH` is experimental, so a file is opened as its shell does it.

use crate::engines::Way;

const OPEN: [&str; 2] = [".open {file}", "PRAGMA synchronous = OFF"];

pub const WAYS: &[Way] = &[
    Way {
        first: &OPEN,
        last: &["{PRAGMA wal_checkpoint(TRUNCATE)|SELECT 1}", OPEN[0], OPEN[1]],
        verify: Some(("PRAGMA integrity_check", "SELECT 'ok'")),
        ..Way::named("a database file")
    },
    in_a_file(super::SNAPSHOT),
    in_a_file(super::UNCOMMITTED),
    in_a_file(super::COMMITTED),
];

const fn in_a_file(way: Way) -> Way {
    Way { first: &OPEN, last: &["{second}PRAGMA synchronous = OFF"], ..way }
}

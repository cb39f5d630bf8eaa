//! Any program that speaks sqllogictest's external protocol.

use crate::engines::adapters::external::Program;
use crate::engines::description::{Description, Start};

pub const EXTERNAL: Description = Description {
    name: "external",
    // It holds even for a program that gives a name of its own.
    labels: &["external"],
    starts: &[Start::Prefixed(&["external:COMMAND"], Program::read)],
    ..Description::UNKNOWN
};

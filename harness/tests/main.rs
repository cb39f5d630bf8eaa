//! Tests of the `recount` binary and library, with one module for each topic.

mod commands;
mod external;
mod runner;
mod workspace;

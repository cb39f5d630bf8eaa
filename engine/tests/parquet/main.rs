//! Parquet tables, through the engine's public interface.

mod damage;
mod folder;
mod footers;
mod plans;
mod scans;
mod tables;

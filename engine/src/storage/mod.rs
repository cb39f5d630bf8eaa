//! Where rows are kept.

pub mod memory;
pub mod parquet;

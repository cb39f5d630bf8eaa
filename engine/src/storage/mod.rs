//! Where rows are kept.

pub mod memory;

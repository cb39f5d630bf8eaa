use std::ffi::{c_int, c_void};

use rusqlite::ffi::{SQLITE_CONFIG_MEMSTATUS, SQLITE_CONFIG_PAGECACHE, sqlite3_config};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    // By default SQLite takes a lock for each allocation, which jobs contend for, and sets aside
    // 20 pages for each temporary table. The library leaves these settings to its user's process.
    let (no_memory, off): (*mut c_void, c_int) = (std::ptr::null_mut(), 0);
    // SAFETY: the arguments are as documented, and no other thread exists yet.
    unsafe {
        sqlite3_config(SQLITE_CONFIG_MEMSTATUS, off);
        sqlite3_config(SQLITE_CONFIG_PAGECACHE, no_memory, off, off);
    }
    recount::main()
}
